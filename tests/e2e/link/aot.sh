#!/usr/bin/env bash
# AOT is cached for each image by its SPIR-V, with the real ocloc and opencl-aot.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need_dpcpp
write() {
    {
        echo 'struct S { int a, b; }; static const int table[] = { 5, 6, 7, 8 };'
        echo '[[gnu::noinline]] static int helper(S s) { return s.a * s.b; }'
        echo "$2"
        kernel A "$1"
        kernel B 'helper(S{ id, 2 }) + table[id]'
        kernel C 'helper(S{ 3, id })'
    } | sycl k
}
link() { syclink link k.bc --module-split-mode=kernel "$@" >/dev/null; }

write 'id + 1' ''
link -arch=graniterapids -o cpu.img
expect_counts images_built=3 aot_built=3
expect_run cpu.img _ZTS1B '5 8 11 14'

# A new type, table and helper in front must not disturb the other kernels' bytes.
write 'other(T{ id, 2 }) + first[id]' 'struct T { int a, b; }; static const int first[] = { 1, 2, 3, 4 };
    [[gnu::noinline]] static int other(T t) { return t.a - t.b; }'
link -arch=graniterapids -o cpu.img
expect_counts images_built=1 aot_built=1
SYCLINK_DISABLE=1 link -arch=graniterapids -o clean.img
cmp clean.img cpu.img
expect_run cpu.img _ZTS1A '-1 1 3 5'

link -arch=dg2 -o gpu.img
expect_counts images_built=0 aot_built=3
link -arch=intel_gpu_12_55_8,avx2 -o both.img
expect_counts images_built=0 aot_built=6
expect_equal "$(images_of both.img)" 'A B C A B C'

# The image is just what the tool makes of the SPIR-V, also for a name that only the tool knows.
link --output-format=spirv -o image.spv
link --output-format=spirv -arch=ats-m150 '--ocloc-options=-options "-cl-mad-enable -cl-no-signed-zeros"' -o ours
ocloc -q -output_no_suffix -spirv_input -device ats-m150 -options '-cl-mad-enable -cl-no-signed-zeros' \
    -output theirs.out -file image.spv
cmp ours theirs.out
expect_error "unknown architecture 'pentium'" k.bc -arch=pentium
