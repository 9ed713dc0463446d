#!/usr/bin/env bash
# A compiled wrapper with the driver's name is asked for the jobs, and what it sets reaches them.
# One that does more runs as it is.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
objects=(main.o callee.o)
same_as_plain "${objects[@]}"

wrap_compiler_in_program <<<'LD_RUN_PATH=/site/lib; export LD_RUN_PATH; "$real" "$@"'
syclink stats --zero >/dev/null
expect_new_bytes "${objects[@]}"
same_as_plain "${objects[@]}"
expect_counts link_hits=2 passthrough=0

expect_left_alone() {
    same_as_plain "${objects[@]}"
    expect_counts passthrough_wrapper=1
    syclink explain app >explanation
    expect_in explanation "$1"
}
wrap_compiler_in_program <<<'"$real" "$@" || exit; [ ! -e app ] || strip app'
expect_left_alone 'goes on after the driver'
wrap_compiler_in_program <<<'umask 077; exec "$real" "$@"'
expect_left_alone 'umask or limits'
expect_equal "$(stat -c %a app)" 700

# Asking it for the job list has no effect of its own.
wrap_compiler_in_program <<<'echo linked >>site.log; exec "$real" "$@"'
expect_left_alone 'writes site.log'
expect_equal "$(wc -l <site.log)" 2
SYCLINK_IGNORED_PATHS=site.log:$PWD/site.log same_as_plain "${objects[@]}"
expect_counts passthrough=0

# One that waits for the driver may act on its messages, or on its failure.
wrap_compiler_in_program <<<'said=$("$real" "$@" 2>&1) || exit; echo "$said" >&2'
expect_left_alone 'streams'
wrap_compiler_in_program <<<'"$real" "$@" -lnot-installed || "$real" "$@"'
expect_left_alone 'may act on that'

# It is asked with a TMPDIR of ours, which must not make a difference.
wrap_compiler_in_program <<<'[ ! -e "$TMPDIR/site/strip" ] || set -- -s "$@"; exec "$real" "$@"'
expect_left_alone 'uses site in TMPDIR'
wrap_compiler_in_program <<<'for file in "$TMPDIR"/*.flags; do :; done; exec "$real" "$@"'
expect_left_alone 'uses the list of files in TMPDIR'
wrap_compiler_in_program <<<'export LD_RUN_PATH=$TMPDIR/lib; exec "$real" "$@"'
expect_left_alone 'makes LD_RUN_PATH from TMPDIR'
wrap_compiler_in_program <<<'exec "$real" "$@" "-Wl,-rpath,$TMPDIR"'
expect_left_alone 'makes a flag from TMPDIR'

# Its flags may come from the home folder, or from variables that it finds by their start.
mkdir home other-home
touch home/flags
echo -s >other-home/flags
wrap_compiler_in_program <<<'exec "$real" "$@" $(cat ~/flags)'
HOME=$PWD/home same_as_plain "${objects[@]}"
HOME=$PWD/other-home expect_new_bytes "${objects[@]}"
wrap_compiler_in_program <<<'name=CI_; eval "flag=\$${name}FLAG"; exec "$real" "$@" $flag'
same_as_plain "${objects[@]}"
CI_FLAG=-s expect_new_bytes "${objects[@]}"

# One that runs a program that we do not know is asked every time.
wrap_compiler_in_program <<<'exec "$real" "$@" -Wl,--defsym=stamp=$(date +%N | tr -d 0)'
for output in first second; do syclink icpx -fsycl "${objects[@]}" -o $output; done
expect_different first second

# A static program's variables cannot be watched.
cc -static -xc - -DREAL="\"$real_icpx\"" -o site/icpx <<'END'
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **given) {
    char *words[64] = { REAL };
    for (int i = 1; i < count; i++)
        words[i] = given[i];
    words[count] = getenv("CI_STRIP");
    return execv(REAL, words);
}
END
same_as_plain "${objects[@]}"
CI_STRIP=-s expect_new_bytes "${objects[@]}"

# ccache under the compiler's name hands a link on unchanged.
ln -sf "$(command -v ccache)" site/icpx
export CCACHE_DIR=$PWD/ccache
same_as_plain "${objects[@]}"
syclink stats --zero >/dev/null
same_as_plain "${objects[@]}"
expect_counts link_hits=1 passthrough=0
