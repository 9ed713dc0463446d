#!/usr/bin/env bash
# -g keeps names and debug info, and the image still runs.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A 'twice(id)' | sycl a -g -O0
sycl twice -g <<<'int twice(int x) { return 2 * x; }'
syclink link a.bc twice.bc --output-format=spirv -o app.spv 2>errors
expect_empty_file errors
spirv-dis app.spv >text
expect_in text DebugCompilationUnit
expect_in text a.cpp
expect_in text _Z5twicei
expect_run app.spv _ZTS1A '0 2 4 6'
syclink link a.bc twice.bc -arch=dg2 -o gpu.img
