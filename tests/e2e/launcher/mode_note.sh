#!/usr/bin/env bash
# inspect tells which mode has made a file, whatever a release does to it afterwards.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
mode_of() { syclink inspect "$1" --json | jq -r .mode; }

write_library -O1
for mode in exact incremental native; do
    SYCLINK_MODE=$mode syclink icpx -fsycl "${link[@]}" -Wl,--gc-sections -o $mode.so
    strip -R .comment $mode.so
    expect_equal "$(mode_of $mode.so)" $mode
    expect_in <(syclink inspect $mode.so) "mode: $mode"
    expect_no_match -E 'GNU_STACK.*RWE' <(readelf -lW $mode.so)
done

# An object without its kernels' host copies makes a desk build of an exact link too.
echo '#include <sycl/sycl.hpp>' >k.cpp
SYCLINK_MODE=incremental syclink icpx -fsycl -fPIC -c k.cpp
ar rc k.a k.o
expect_equal "$(mode_of k.a)" incremental
syclink icpx -fsycl "${link[@]}" k.o -fuse-ld=lld -Wl,--gc-sections -o mixed.so
expect_equal "$(mode_of mixed.so)" incremental
