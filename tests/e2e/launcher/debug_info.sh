#!/usr/bin/env bash
# -g links are the plain compiler's too.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
compile_flags=(-g -O0)
write_program "${compile_flags[@]}"
cold_warm_edited -g main.o second.o callee.o
expect_counts images_built=1
expect_prints ./app
