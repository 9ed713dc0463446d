#!/usr/bin/env bash
# A full disk, a read-only one, and a store deleted or evicted during links.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
in_mount_namespace
for name in a b; do kernels_file "$name" 8; done
link=(syclink link a.bc b.bc --module-split-mode=kernel -o)
SYCLINK_DISABLE=1 "${link[@]}" expected.img
good_link() {
    rm -f app.img
    "${link[@]}" app.img 2>errors || fail "$(cat errors)"
    cmp expected.img app.img
}

disk=$work/disk
mkdir "$disk"
mount -t tmpfs -o size=4m none "$disk"
unmount() { SYCLINK_DIR=$disk/cache syclink stop && umount -l "$disk"; }
cleanups+=(unmount)
export SYCLINK_DIR=$disk/cache
good_link
for room in 0 4 16 64; do
    syclink clean >/dev/null
    cat /dev/zero >"$disk/filler" 2>/dev/null || truncate -s "-${room}K" "$disk/filler"
    good_link
    [ "$room" != 0 ] || expect_in errors 'No space left'
    [ "$room" != 0 ] || { expect_status 1 syclink doctor >report && expect_in report 'free some space'; }
    good_link
    rm "$disk/filler"
done
good_link
syclink stats --zero >/dev/null
good_link
expect_counts link_hits=1
syclink verify

syclink stop
mount -o remount,ro "$disk"
good_link
expect_in errors 'Read-only file system'
expect_status 1 syclink doctor >report
expect_in report 'PROBLEM  there is no daemon'

export SYCLINK_DIR=$work/cache SYCLINK_MAX_SIZE=40K
(while [ ! -e enough ]; do
    sleep 0.1 # only sets the pace: a deletion may come at any moment
    rm -rf "$SYCLINK_DIR" 2>/dev/null || true
    syclink link b.bc -o other.img 2>/dev/null
done) &
for _ in $(seq 25); do good_link; done
touch enough
wait $!
