#!/usr/bin/env bash
# A compiled wrapper with the driver's name runs as it is, once, and never sees -###.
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

wrap_compiler_in_program <<<'echo "$*" >>site.log; case $* in *"-###"*) ;; *) set -- "$@" -s ;; esac; "$real" "$@"'
expect_new_bytes "${objects[@]}"
expect_equal "$(wc -l <site.log)" 2
expect_counts link_hits=1 passthrough=0

wrap_compiler_in_program <<<'umask 077; "$real" "$@" -lnot-installed 2>/dev/null || "$real" "$@"; strip app'
same_as_plain "${objects[@]}"
expect_equal "$(stat -c %a app)" 700

# Beside a clang it looks like a part of an installation, until it is seen to start a script.
ln -s "$DPCPP_ROOT/bin/compiler/clang" site/clang
wrap_compiler_in_program <<<'case $* in *"-###"*) ;; *) set -- "$@" -s ;; esac; exec "$real" "$@"'
syclink stats --zero >/dev/null
same_as_plain "${objects[@]}"
expect_counts passthrough_wrapper=1
syclink explain app >explanation
expect_in explanation "$PWD/site/icpx is a wrapper"
rm site/clang

# A static one escapes the exec hook, but the icpx that it starts does not.
cc -static -xc - -DREAL="\"$real_icpx\"" -o site/icpx <<'END'
#include <unistd.h>
int main(int count, char **words) { return execv(words[0] = REAL, words); }
END
same_as_plain "${objects[@]}"
expect_counts link_hits=1 passthrough=0

# ccache under the compiler's name hands a link on unchanged.
ln -sf "$(command -v ccache)" site/icpx
export CCACHE_DIR=$PWD/ccache
same_as_plain "${objects[@]}"
syclink stats --zero >/dev/null
same_as_plain "${objects[@]}"
expect_counts link_hits=1 passthrough=0
