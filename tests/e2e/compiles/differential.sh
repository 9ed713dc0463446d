#!/usr/bin/env bash
# Random edits to a project with SYCL's headers: each compile does what plain icpx does.
# bench/compile-differential is the long form.
# shellcheck source=tests/compile_edits.sh
. "$(dirname "$0")/../../compile_edits.sh"
run_seed 1 6
report_edits
