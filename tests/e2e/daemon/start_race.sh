#!/usr/bin/env bash
# 64 clients at once: one daemon, 64 good links, and each image built once.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
SYCLINK_DISABLE=1 syclink link a.bc b.bc twice.bc -o expected.img
expect_absent "$SYCLINK_DIR"
seq 64 | xargs -P 64 -I{} syclink link a.bc b.bc twice.bc -o {}.img 2>errors
expect_empty_file errors
for client in $(seq 64); do cmp expected.img "$client.img"; done
expect_equal "$(($(counter link_hits) + $(counter link_misses)))" 64
expect_counts images_built=2 passthrough=0
for daemon in $(pgrep -x syclinkd); do
    ! grep -qsxzF "SYCLINK_DIR=$SYCLINK_DIR" "/proc/$daemon/environ" || echo "$daemon"
done >daemons
expect_equal "$(<daemons)" "$(daemon_pid)"
