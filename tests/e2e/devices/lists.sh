#!/usr/bin/env bash
# Each device of a list, family or range is compiled once, and the result is ocloc's own.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
varied_module
like_ocloc skl,tgllp
expect_counts aot_built=2
like_ocloc tgllp,kbl,skl,skl
expect_counts aot_built=1 aot_reused=3
like_ocloc skl:cfl
expect_counts aot_built=1 aot_reused=2
like_ocloc skl,tgllp -exclude_ir
expect_counts aot_built=0 aot_reused=2
like_ocloc gen11 -q --format zebin
expect_counts aot_built="$(ar t k.out | grep -c '^64')" aot_reused=0

# The compiler's warnings come with their device.
module <<'END'
__attribute__((intel_reqd_sub_group_size(32))) kernel void spill(global float16 *p) {
    float16 a = p[get_global_id(0)], b = p[get_global_id(1)], c = p[get_global_id(2)];
    for (int i = 0; i < p[0].x; i++) { a = a * b; b = b * c; c = c * a; }
    p[get_global_id(0)] = a + b + c;
}
END
like_ocloc skl,tgllp
expect_in output warning
expect_counts aot_built=2

# Only the first of these has double precision.
module <<<'kernel void scale(global double *p) { p[0] *= p[1]; }'
like_ocloc skl,tgllp
expect_in output 'Build failed for : tgllp'
like_ocloc skl,pentium
expect_in output 'Failed to parse'
expect_counts passthrough=0
