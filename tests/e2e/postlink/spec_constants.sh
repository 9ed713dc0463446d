#!/usr/bin/env bash
# Specialization constants, native and emulated.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check spec_scalar spec_padding spec_array spec_nested spec_union spec_unoptimised spec_shared
expect_error 'no buffer' "${objects[@]}" -triple=spir64-unknown-unknown --spec-const=emulation
