#!/usr/bin/env bash
# Each form that the engine accepts is run on the device, and computes what it does after DPC++'s own translator.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need_dpcpp
vendor=$DPCPP_ROOT/bin/compiler
export LC_ALL=C
shopt -s extglob

list-forms | while read -r row; do eval "printf '%s\n' ${row// /\\ }"; done >listed
[ "$(wc -l <listed)" -gt 2000 ]

extensions=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_subgroups
extensions+=,+SPV_KHR_uniform_group_instructions,+SPV_KHR_expect_assume,+SPV_KHR_bit_instructions
translate() { "$vendor/llvm-spirv" "$1" "-spirv-ext=-all,$extensions,+SPV_INTEL_arbitrary_precision_integers" -o "$2"; }

# The back end needs far too long for all instructions in one module.
mkdir plain engine
grep -vE '^[^ .]+( of integers)?( on vectors)?$' listed | split -d -l 64 - part
kernels=(part??)
for part in "${kernels[@]}"; do
    awk -v kernel="$part" -f "$root/tests/support/form_kernel.awk" "$part" >"$part.ll"
    awk -v kernel="$part" -v plain=1 -f "$root/tests/support/form_kernel.awk" "$part" | "$vendor/llvm-link" - -o plain.bc
    translate plain.bc "plain/$part.spv"
done
expect_status 0 syclink link part??.ll --spirv-ext=+SPV_KHR_bit_instructions --save-temps -o engine/instructions
expect_empty_file errors
for image in engine/instructions*.bc; do list-forms "$image"; done >run

"$vendor/clang" -cl-std=clc++2021 --target=spir64 -Xclang -fdeclare-spirv-builtins -O1 -w -emit-llvm -c \
    "$root/tests/programs/builtins.clcpp" -o builtins.bc
translate builtins.bc plain/builtins.spv
syclink link builtins.bc --save-temps -o engine/builtins
list-forms engine/builtins*.bc dpcpp >>run

sort -u listed | comm -23 - <(sort -u run) >never-run
expect_empty_file never-run

for side in plain engine; do
    # Only sub-groups need the driver's vectoriser, which is slow.
    CL_CONFIG_USE_VECTORIZER=False run-image "$side"/!(builtins*).spv -- "${kernels[@]}" | sort -u >$side.results
    run-image "$side"/builtins*.spv -- alone together | sort -u >>$side.results
done
# Each check has printed its hash.
cat part?? | sort -u | comm -23 - <(sed 's/: [0-9a-f]*$//' engine.results | sort -u) >never-printed
expect_empty_file never-printed
expect_in engine.results '__spirv_ocl_sin(x) in item 3'
expect_in engine.results '__spirv_GroupAll(GROUP, k > 0) in item 3'
diff plain.results engine.results
