#!/usr/bin/env bash
# A device compiled alone and the same device in a list stand in for each other, in each format.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"

# expect_twins OPTION...
expect_twins() {
    local options=("$@" -options -cl-mad-enable)
    like_ocloc rkl "${options[@]}"
    expect_counts aot_built=1
    like_ocloc rkl,tgllp "${options[@]}"
    expect_counts aot_built=1 aot_reused=1
    like_ocloc tgllp "${options[@]}"
    expect_counts aot_built=0 aot_reused=1
}

varied_module
expect_twins
# Debian 12's ocloc lays a zebin out otherwise, and has an older format too.
real_ocloc=/usr/bin/ocloc varied_module
for format in patchtokens zebin; do PATH=/usr/bin:$PATH expect_twins --format $format; done

# With this ocloc, -exclude_ir changes the code as well. Unoptimised, two plain runs agree only on a
# simple kernel.
module <<<'kernel void simple(global int *p) { *p = 1; }'
wrap_ocloc <<'END'
case "$*" in *-exclude_ir*) set -- "$@" -options -cl-opt-disable ;; esac
exec "$real" "$@"
END
like_ocloc rkl
like_ocloc rkl -exclude_ir
expect_counts aot_built=2 aot_reused=0
