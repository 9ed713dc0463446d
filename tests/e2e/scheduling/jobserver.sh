#!/usr/bin/env bash
# Under a jobserver, a link runs one job for each token it holds, and returns them all.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export SYCLINK_JOBS=8
kernels_file a 8

counting_tool "$(in_company 3)"
printf 'all:\n\t+syclink link --module-split-mode=kernel -arch=dg2 a.bc -o a.img\n' >Makefile
make -s -j3 2>errors
expect_equal "$(most_at_once)" 3
expect_empty_file errors

# The FIFO kind, as ninja and newer versions of make have it.
mkfifo tokens
exec 7<>tokens
printf + >&7
tokens_left() { { dd if=tokens iflag=nonblock status=none 2>/dev/null || true; } | tee /dev/fd/7 | wc -c; }
export MAKEFLAGS="-j2 --jobserver-auth=fifo:$PWD/tokens"
counting_tool "$(in_company 2)"
aot_link a
expect_equal "$(most_at_once)" 2
expect_equal "$(tokens_left)" 1

two_run() { [ "$(most_at_once)" = 2 ]; }
for signal in INT TERM HUP; do
    rm -f running/*
    counting_tool "sleep 100 # $signal"
    env --default-signal syclink link --module-split-mode=kernel -arch=dg2 a.bc -o a.img &
    eventually two_run
    expect_equal "$(tokens_left)" 0
    kill "-$signal" $!
    expect_status $((128 + $(kill -l "$signal"))) wait $!
    expect_equal "$(tokens_left)" 1
done

# make closes the descriptors for a recipe that it does not take for a sub-make.
MAKEFLAGS='-j2 --jobserver-auth=3,4' syclink link a.bc -o plain.img 3>&- 4>&-
