#!/usr/bin/env bash
# Time saved counts what an earlier link paid for, and nothing else.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
small_program

# The second link only waits for the first one's job.
counting_tool "$(after_go)"
syclink link b.bc -arch=dg2 -o first.img &
first=$!
eventually test -s overlap
syclink link b.bc -arch=dg2 -o second.img &
has_joined() { [ "$(syclink status --json | jq .jobs_joined)" = 1 ]; }
eventually has_joined
touch go
wait $!
wait "$first"
expect_counts time_saved_ms=0 aot_built=1
syclink link b.bc -arch=dg2 -o third.img
[ "$(counter time_saved_ms)" -gt 0 ]
syclink stats --zero >/dev/null
SYCLINK_RECHECK=100 syclink link b.bc -arch=dg2 -o third.img
expect_counts time_saved_ms=0

# For the new driver, a cold link runs jobs ahead and then finds them in the store.
write_program --offload-new-driver
syclink icpx -fsycl --offload-new-driver -fsycl-device-code-split=per_kernel main.o second.o callee.o -o app
expect_counts time_saved_ms=0 link_misses=1
