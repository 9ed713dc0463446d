#!/usr/bin/env bash
# ocloc compiles optimised DPC++ code once its built-in variables are rewritten.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
for name in range unused_arguments local_memory; do
    compile "$name"
    native_table spir64 -arch=dg2
    readelf -SW ours_0.bin >sections
    expect_in sections 'Intel(R) OpenCL Device Binary'
done
