#!/usr/bin/env bash
# On NFS, and on a file system that we do not know, each host has a store of its own without a write-ahead log.
# Digests are remembered on NFS, whatever the server's clock says, and never on the others.
# shellcheck source=tests/stamps.sh
. "$(dirname "$0")/../../stamps.sh"
write_versions
export SYCLINK_SOCKET=$work/socket
fuse=0x65735546
wekafs=0x18031977

for type in 0x6969 "$fuse" "$wekafs"; do
    export SYCLINK_DIR=$work/cache-$type
    restart_under pretending "PRETEND_TYPE=$type"
    for _ in 1 2; do expect_version 1 version1.bc; done
    expect_counts link_hits=1
    syclink doctor >report
    expect_in report 'network file system'
    syclink stop
    wait $!
    expect_equal "$(sqlite3 "$SYCLINK_DIR/store-$(hostname)/index.db" 'PRAGMA journal_mode; PRAGMA integrity_check' | xargs)" 'delete ok'
done

# NFS gives no lease, and yet a hit reads no file again.
restart_under pretending PRETEND_OLD_KERNEL=1
eventually has_quick_hit

# The file looks years old by our clock, while it changes within one tick of the server's.
restart_under pretending PRETEND_CTIME=1000000000
rewrite 1 a.bc
expect_version 1 a.bc
rewrite 2 a.bc
expect_version 2 a.bc

# A FUSE server may never move the times at all.
restart_under pretending PRETEND_CTIME=1000000000 "PRETEND_TYPE=$fuse"
expect_version 2 a.bc
sleep 2.1 # On NFS, the tick would now be over.
expect_version 2 a.bc
rewrite 1 a.bc
expect_version 1 a.bc
