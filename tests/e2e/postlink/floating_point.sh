#!/usr/bin/env bash
# Under each floating-point model, the arithmetic and its permissions are those of DPC++'s image.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"

for model in -fp-model={fast,fast=2,precise,strict} -ffp-contract=off; do
    echo "checking $model"
    objects=(values.o)
    dpcpp_compile values.o -O2 -w "$model" <"$root/tests/programs/postlink/special_values.cpp"
    plain_link
    native_table spir64
    validate ours.table
    expect_same_spirv
    wrap_and_run spir64 >printed
    expect_equal "$(<printed)" "$(run_dpcpp ./plain)"
    [ "$model" = -fp-model=fast=2 ] || expect_in printed 'nan 3f800000'
done

# Without the extension, the permission that needs it is dropped, and never widened.
native_table spir64 --spirv-ext=-SPV_INTEL_fp_fast_math_mode
validate ours.table
expect_equal "$(spirv_by_kernel ours_0.spv | sed -n 's/.* FPFastMathMode //p' | sort -u)" 'NSZ|AllowRecip'
