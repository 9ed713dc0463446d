#!/usr/bin/env bash
# Device libraries, asserts, and exported and imported symbols.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check assert failed_assert device_library exported
device_libraries+=("$DPCPP_ROOT"/lib/libsycl-{,fallback-}imf{,-fp64,-bf16}.bc)
check intel_maths

# Without the fallback libraries, the mask asks the runtime for them.
device_libraries=("${libraries[@]}" "$DPCPP_ROOT/lib/libsycl-fallback-complex.bc")
for name in assert device_library; do
    compile "$name"
    vendor_table spir64 native -emit-only-kernels-as-entry-points
    native_table spir64
    expect_same_properties
    expect_not_in ours.json '"DeviceLibReqMask": 0'
done

symbols() { syclink inspect "$1" --json | jq -c "[.images[].properties[\"SYCL/$2 symbols\"] // {} | keys[]]"; }
compile exported
vendor_table spir64 native -allow-device-image-dependencies
native_table spir64 -u _Z7offeredi
expect_equal "$(symbols ours.table exported)" '["_Z7offeredi"]'
expect_equal "$(symbols theirs.table exported)" '["_Z7offeredi"]'

compile external
objects=(external.o)
vendor_table spir64 native -allow-device-image-dependencies
native_table spir64 --allow-undefined
expect_equal "$(symbols ours.table imported)" '["_Z6triplei"]'
expect_same_properties
