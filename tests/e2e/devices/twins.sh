#!/usr/bin/env bash
# A device compiled alone and the same device in a list stand in for each other, in both formats.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
varied_module
for format in patchtokens zebin; do
    options=(--format "$format" -options -cl-mad-enable)
    like_ocloc skl "${options[@]}"
    expect_counts aot_built=1
    like_ocloc skl,tgllp "${options[@]}"
    expect_counts aot_built=1 aot_reused=1
    like_ocloc tgllp "${options[@]}"
    expect_counts aot_built=0 aot_reused=1
done

# With this ocloc, -exclude_ir changes the code as well. Unoptimised, two plain runs agree only on a
# simple kernel.
module <<<'kernel void simple(global int *p) { *p = 1; }'
wrap_ocloc <<'END'
case "$*" in *-exclude_ir*) set -- "$@" -options -cl-opt-disable ;; esac
exec "$real" "$@"
END
like_ocloc skl
like_ocloc skl -exclude_ir
expect_counts aot_built=2 aot_reused=0
