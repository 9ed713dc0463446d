#!/usr/bin/env bash
# The AOT shims cache for commands that cannot change, and never count twice.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
targets=(-O1 '-fsycl-targets=spir64_x86_64,spir64_gen')
write_program "${targets[@]}"
link=(-fsycl main.o second.o callee.o "${targets[@]}" -Xsycl-target-backend=spir64_gen '-device dg2' -fsycl-device-code-split=off)
icpx "${link[@]}" -o plain >/dev/null

icpx -B "$shims" "${link[@]}" -o app >/dev/null
cmp plain app
expect_counts aot_built=2 link_misses=0
PATH=$shims:$shims:$PATH icpx "${link[@]}" -o app >/dev/null
cmp plain app
expect_counts aot_built=0 aot_reused=1

syclink clean >/dev/null
PATH=$shims:$PATH syclink icpx -B "$shims" "${link[@]}" -o app >/dev/null
cmp plain app
expect_counts aot_built=2 aot_reused=0 passthrough=0

expect_equal "$(PATH=$shims:$PATH ocloc ids pvc)" "$(ocloc ids pvc)"
expect_counts passthrough_tool_call=1
expect_status 1 env PATH="$shims" ocloc ids pvc
expect_in errors 'cannot find the real ocloc'
