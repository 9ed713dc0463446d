#!/usr/bin/env bash
# The job list is remembered only while all that decides it stays the same.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
echo 'int extra() { return 1; }' | dpcpp_compile extra.o -fno-sycl
link() {
    same_as_plain main.o second.o callee.o extra.o
    expect_counts "plans_$1=1" passthrough=0
}
link asked
MAKEFLAGS=-j9 BUILD_NUMBER=7 link reused
__INTEL_POST_CFLAGS=-fsycl-device-code-split=per_kernel link asked

# An object gains a bundle.
echo '__attribute__((sycl_device)) int extra() { return 1; }' | dpcpp_compile extra.o
link asked

export ICPXCFG=$PWD/my.cfg
echo -s >my.cfg
link asked
link reused
echo -fsycl-device-code-split=per_kernel >my.cfg
link asked
