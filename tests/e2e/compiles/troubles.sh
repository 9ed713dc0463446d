#!/usr/bin/env bash
# A suspended build holds up no other, and a compile that cannot write all leaves no object.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
in_mount_namespace
echo 'int x;' >other.cpp
hold device >k.cpp

SYCLINK_MAX_MEMORY=600M syclink start
set -m
syclink icpx -fsycl -c k.cpp &
set +m
suspended=$!
eventually has_job compile
kill -STOP -- -$suspended
timeout 60 syclink icpx -fsycl -c other.cpp
expect_counts compile_misses=1
kill -CONT -- -$suspended
release device
wait $suspended
expect_counts compile_misses=1

mkdir disk
mount -t tmpfs -o size=$((($(stat -c %s other.o) + 4095) / 4096 * 4096)) none disk
unmount() { umount "$work/run/disk"; }
cleanups+=(unmount)
touch disk/other.o
expect_status 1 syclink icpx -fsycl -MD -c other.cpp -o disk/other.o
expect_in errors 'No space left'
expect_absent disk/other.o
