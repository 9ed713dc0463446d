#!/usr/bin/env bash
# Each device of a list, family or range is compiled once, and the result is ocloc's own.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
varied_module
like_ocloc rkl,tgllp
expect_counts aot_built=2
like_ocloc tgllp,adl-s,rkl,rkl
expect_counts aot_built=1 aot_reused=2
like_ocloc rkl:adl-p
expect_counts aot_built=1 aot_reused=2
like_ocloc rkl,tgllp -exclude_ir
expect_counts aot_built=0 aot_reused=2
like_ocloc bmg,dg2
expect_counts aot_built=2
like_ocloc xe2 -q --format zebin
expect_counts aot_built="$(ar t k.out | grep -c '^64')" aot_reused=0

# The compiler's warnings come with their device.
module <<'END'
__attribute__((intel_reqd_sub_group_size(32))) kernel void spill(global float16 *p) {
    float16 a = p[get_global_id(0)], b = p[get_global_id(1)], c = p[get_global_id(2)];
    for (int i = 0; i < p[0].x; i++) { a = a * b; b = b * c; c = c * a; }
    p[get_global_id(0)] = a + b + c;
}
END
like_ocloc rkl,tgllp
expect_in output warning
expect_counts aot_built=2

# Only the first of these has double precision.
module <<<'kernel void scale(global double *p) { p[0] *= p[1]; }'
like_ocloc pvc,tgllp
expect_in output 'Build failed for : tgllp'
like_ocloc rkl,pentium
expect_in output 'Failed to parse'
expect_counts passthrough=0
