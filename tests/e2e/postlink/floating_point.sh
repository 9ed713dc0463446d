#!/usr/bin/env bash
# Under each floating-point model, the arithmetic and its permissions are those of DPC++'s image.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"

# The kernels that may not contract, and each set of permissions that arithmetic has.
permissions() {
    "$TOOLCHAIN/spirv/bin/spirv-dis" "$1" | awk '
        $1 == "OpEntryPoint" { name[$3] = $4 }
        $1 == "OpExecutionMode" && $3 == "ContractionOff" { print name[$2], $3 }
        $3 == "FPFastMathMode" { mode[$2] = $4 }
        $3 ~ /^OpF(Add|Sub|Mul|Div)$/ { print "arithmetic", mode[$1] }' | sort -u
}

for model in -fp-model={fast,fast=2,precise,strict} -ffp-contract=off; do
    echo "checking $model"
    objects=(values.o)
    dpcpp_compile values.o -O2 -w "$model" <"$root/tests/programs/postlink/special_values.cpp"
    rm -rf vendor && mkdir vendor
    icpx -fsycl -save-offload-code=vendor values.o -o plain
    native_table spir64
    validate ours.table
    expect_equal "$(permissions ours_0.spv)" "$(permissions vendor/*.spv)"
    wrap_and_run spir64 >printed
    expect_equal "$(<printed)" "$(run_dpcpp ./plain)"
    [ "$model" = -fp-model=fast=2 ] || expect_in printed 'nan 3f800000'
done

# Without the extension, the permission that needs it is dropped, and never widened.
native_table spir64 --spirv-ext=-SPV_INTEL_fp_fast_math_mode
validate ours.table
expect_equal "$(permissions ours_0.spv | grep arithmetic)" 'arithmetic NSZ|AllowRecip'
