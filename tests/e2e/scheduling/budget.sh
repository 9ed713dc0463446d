#!/usr/bin/env bash
# One budget of jobs and memory over all clients; the longest job first; fair turns.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
for name in a b c; do kernels_file "$name" 4; done
export SYCLINK_JOBS=3
counting_tool "$(in_company 3)"
aot_link a &
first=$!
aot_link b &
second=$!
aot_link c
wait "$first"
wait "$second"
expect_equal "$(most_at_once)" 3

# Each job is known to need about 150 MB, so 250 MB admits one at a time.
hungry='dd if=/dev/zero of=/dev/null bs=150M count=1 status=none'
counting_tool "$hungry; $(in_company 3)"
aot_link a
expect_equal "$(most_at_once)" 3
syclink stop
export SYCLINK_MAX_MEMORY=250M
counting_tool "$hungry; $(in_company 1)"
aot_link a
expect_equal "$(most_at_once)" 1

syclink stop
export SYCLINK_JOBS=1 SYCLINK_MAX_MEMORY=0
# This sleep is the cost that the daemon measures.
slow_third='! grep -qa _ZTS2a3 image.spv || sleep 0.5'
first_job() { syclink explain --trace trace.json >/dev/null && jq -r '[.traceEvents[] | select(.cat == "aot")][:2][].name' trace.json; }
counting_tool "$slow_third"
aot_link a
counting_tool "$slow_third # another version"
aot_link a
first_job >first
expect_in first a3

# Neither a hit nor a small link waits for all of a large one.
kernels_file large 40
kernels_file small 1
syclink link b.bc -o hit.img
counting_tool "if grep -qa large image.spv; then $(after_go); else wc -l <$PWD/overlap >$PWD/turn; fi"
aot_link large &
large=$!
eventually test -s overlap
syclink link b.bc -o hit.img
aot_link small &
small_is_queued() { syclink status --json | jq -e 'any(.jobs[]; .output | endswith("small.img"))'; }
eventually small_is_queued
touch go
wait $!
[ "$(<turn)" -lt 30 ]
wait "$large"
