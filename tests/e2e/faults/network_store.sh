#!/usr/bin/env bash
# On NFS each host has a store of its own, without a write-ahead log.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
export SYCLINK_SOCKET=$work/socket
ASAN_OPTIONS+=:verify_asan_link_order=0 LD_PRELOAD=$support/libpretend_nfs.so syclinkd 2>log &
eventually syclink status
syclink link a.bc -o app.img
syclink link a.bc -o app.img
expect_counts link_hits=1
syclink doctor >report
expect_in report 'network file system'
syclink stop
wait $!
expect_equal "$(sqlite3 "$SYCLINK_DIR/store-$(hostname)/index.db" 'PRAGMA journal_mode; PRAGMA integrity_check' | xargs)" 'delete ok'
