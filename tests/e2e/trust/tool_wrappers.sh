#!/usr/bin/env bash
# A tool's wrapper runs as it would without us, each time, and the AOT compiler beneath it is cached.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program -fsycl-targets=spir64_gen
gpu=(main.o callee.o -w "${for_gpu[@]}")
same_as_plain "${gpu[@]}"
syclink stats --zero >/dev/null

# unoptimised_if CONDITION: the wrapper changes the code when this shell command succeeds.
unoptimised_if() { wrap_ocloc <<<"$1"' && set -- "$@" -options -cl-opt-disable; exec "$real" "$@"'; }

unoptimised_if '[ "$(umask)" = 0002 ]'
same_as_plain "${gpu[@]}"
expect_counts passthrough_wrapper=1 link_hits=0 link_misses=0
syclink explain app >explanation
expect_in explanation "$PWD/site/ocloc is a wrapper"
(umask 002 && expect_new_bytes "${gpu[@]}")
expect_counts aot_built=1
(umask 002 && same_as_plain "${gpu[@]}")
expect_counts aot_built=0 aot_reused=1
SYCLINK_REQUIRE=on expect_status 1 syclink icpx -fsycl "${gpu[@]}" -o refused
expect_in errors 'vouch for a tool'\''s wrapper in ignored_paths'
cp app unoptimised

# The driver names its temporary files after the first object.
for condition in '[ "$TMPDIR" = '"$TMPDIR"' ]' 'echo "$*" | grep -q /main-'; do
    unoptimised_if "$condition"
    syclink icpx -fsycl "${gpu[@]}" -o app >/dev/null
    cmp unoptimised app
done

# It sees the whole list of devices, once.
wrap_ocloc <<<'echo "$*" >>calls; exec "$real" "$@"'
same_as_plain main.o callee.o -w -fsycl-targets=spir64_gen -Xs '-device tgllp,dg1'
expect_equal "$(grep -c tgllp,dg1 calls) $(wc -l <calls)" '2 2'

# A compiled one goes by a resource limit.
cc -xc - -DREAL="\"$real_ocloc\"" -o site/ocloc <<'END'
#include <sys/resource.h>
#include <unistd.h>
int main(int count, char **given) {
    char *words[64] = { REAL };
    for (int i = 1; i < count; i++)
        words[i] = given[i];
    struct rlimit limit;
    getrlimit(RLIMIT_MSGQUEUE, &limit);
    words[count] = limit.rlim_cur == 1234 ? "-options" : NULL;
    words[count + 1] = "-cl-opt-disable";
    return execv(REAL, words);
}
END
same_as_plain "${gpu[@]}"
syclink stats --zero >/dev/null
(ulimit -q 1234 && expect_new_bytes "${gpu[@]}")
expect_counts aot_built=0 aot_reused=1 link_hits=0

# A shim finds the wrapper, and the compiler beneath that.
unoptimised_if true
PATH=$shims:$PATH icpx -fsycl "${gpu[@]}" -o app >/dev/null
cmp unoptimised app
expect_counts aot_built=0 aot_reused=1

# We do the work of file-table-tform ourselves, unless it has a wrapper.
install_wrapper file-table-tform "$DPCPP_ROOT/bin/compiler/file-table-tform" <<<'echo ran >>tform.log; exec "$real" "$@"'
rm site/ocloc
syclink icpx -fsycl main.o callee.o -w "${for_gpu[@]}" -B site -o app >/dev/null
expect_in tform.log ran
rm site/file-table-tform

# The standalone linker has no plain command to run, so there a wrapper runs uncached.
kernel A id | sycl k
wrap_ocloc <<<'exec "$real" "$@"'
syclink stats --zero >/dev/null
for _ in 1 2; do syclink link k.bc -arch=dg2 -o k.img >/dev/null 2>errors; done
expect_in errors 'ocloc runs uncached, because it is a wrapper'
expect_counts aot_built=2 jobs_uncached=2

# One for which the user vouches counts as the tool.
vouch_for site/ocloc
for _ in 1 2; do same_as_plain "${gpu[@]}"; done
expect_counts link_misses=1 link_hits=1 passthrough=0
