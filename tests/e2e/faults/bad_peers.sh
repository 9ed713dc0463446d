#!/usr/bin/env bash
# A stalled client or daemon harms nobody, and limits are refused at once.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernels_file a 2
SYCLINK_DISABLE=1 syclink link a.bc -o expected.img
syclink start
daemon=$(daemon_pid)
socket=$SYCLINK_DIR/store/socket

# Half a header, and a request whose files are never opened.
printf SYL | raw-client "$socket" >turned-away &
silent=$!
u32() { printf '%b' "$(printf '\\x%02x\\x00\\x00\\x00' "$1")"; }
echo "build_id: $(syclink status --json | jq .build) command: 'link' args: 'a.bc' cwd: '/'" |
    protoc -I"$root" --encode=Request proto/messages.proto >payload
{ printf 'SYLK\3\0\1\0' && u32 "$(stat -c %s payload)" && u32 0 && cat payload; } | raw-client "$socket" >/dev/null &
stalled=$!
head -c 1000000 /dev/urandom >garbage
raw-client "$socket" <garbage >/dev/null
syclink link a.bc -o app.img
cmp expected.img app.img

truncate -s 5G huge.bc
expect_error 'huge.bc: an input may have 4.0 GiB' huge.bc
yes a.bc | head -n 500001 >many.rsp || true
expect_error 'may have 500000 arguments' @many.rsp
truncate -s 33M large.rsp
expect_error 'may hold 32 MiB' @large.rsp

kill -STOP "$daemon"
resume() { kill -CONT "$daemon"; }
cleanups+=(resume)
syclink link a.bc -o app.img 2>errors
cmp expected.img app.img
expect_in errors 'has not answered for 10 s'
resume
wait "$silent"
expect_counts passthrough_no_daemon=1

# Nor does the stalled client keep the daemon from stopping.
timeout 20 syclink stop
wait "$stalled"
