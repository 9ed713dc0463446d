#!/usr/bin/env bash
# The footer names specialization constants by a prefix that is new for each compile.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"

# run_with MORE_CONSTANTS EXPRESSION
run_with() {
    cat >k.cpp <<END
#include "spec_constant.hpp"
constexpr sycl::specialization_id<int> factor(3) $1;
int main() {
    sycl::queue q;
    show_constants(q, [](sycl::handler &h) { h.set_specialization_constant<factor>(5); },
        [](sycl::kernel_handler k) { return k.get_specialization_constant<factor>() $2; });
}
END
    syclink icpx -fsycl -I"$root/tests/programs" -c k.cpp
    icpx -fsycl k.o -o app
    run_dpcpp ./app >printed
}

run_with '' ''
run_with '' '+ 1'
expect_in printed 6.00
expect_counts guesses_kept=1 guesses_dropped=0
run_with ', offset(100)' '+ k.get_specialization_constant<offset>()'
expect_in printed 105.00
expect_counts guesses_kept=0 guesses_dropped=1

# The old driver runs a second target's pass after the host pass, whose stored names it must take.
for _ in 1 2; do
    syclink icpx -fsycl -fsycl-targets=spir64,spir64_x86_64 -I"$root/tests/programs" k.cpp -o app >/dev/null
    run_dpcpp ./app >printed
    expect_in printed 105.00
done
expect_counts compile_hits=2
