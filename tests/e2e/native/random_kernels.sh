#!/usr/bin/env bash
# Generated kernels compute in native mode what they do after a plain link. bench/random-kernels takes more seeds.
# shellcheck source=tests/random_kernels.sh
. "$(dirname "$0")/../../random_kernels.sh"
compare_kernels 1 6 -O0
compare_kernels 1 6 -O2
expect_equal "$(wc -l <compared)" 12
expect_empty_file wrong-in-native
expect_empty_file wrong-in-plain
[ "$(wc -l <refusals)" -le 4 ] || fail "the engine took too few kernels: $(cat refusals)"
