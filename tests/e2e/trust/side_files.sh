#!/usr/bin/env bash
# Files that a tool writes for the user appear once for each link, and its job is not stored.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program -fsycl-targets=spir64_gen
gpu=(-fsycl main.o callee.o "${for_gpu[@]}" -fsycl-device-code-split=per_kernel)

dumps_of() {
    rm -rf "$1"
    IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$1 "${@:2}" icpx "${gpu[@]}" -o app >/dev/null 2>errors
    ls "$1"
}
for folder in dump "$work/dump"; do
    expected=$(dumps_of "$folder" env)
    mv app plain
    for _ in cold again; do
        expect_equal "$(dumps_of "$folder" syclink)" "$expected"
        cmp plain app
        expect_in errors 'ocloc runs uncached, because it writes'
    done
    expect_counts jobs_uncached=4 link_misses=2 passthrough=0
done

wrap_ocloc <<<'echo compiled >>output.log; exec "$real" "$@"'
vouch_for site/ocloc
syclink icpx "${gpu[@]}" -o app >/dev/null 2>errors
expect_equal "$(wc -l <output.log)" 2

# The standalone linker's tools are no different.
kernel A id | sycl k
syclink link k.bc -arch=dg2 -o k.img >/dev/null 2>errors
expect_equal "$(wc -l <output.log)" 3
expect_in errors 'writes output.log'
syclink stats --zero >/dev/null

# A temporary file is no reason not to cache, wherever it is.
wrap_ocloc <<<'touch scratch.$$; "$real" "$@"; rm scratch.$$'
for _ in cold again; do same_as_plain "${gpu[@]}"; done
expect_counts link_hits=1 jobs_uncached=0
