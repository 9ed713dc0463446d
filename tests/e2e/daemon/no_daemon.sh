#!/usr/bin/env bash
# With no usable daemon the link still happens, and the cause is shown and counted.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
syclink link a.bc -o expected.img

SYCLINK_DIR=$PWD/a.bc/cache syclink link a.bc -o app.img 2>errors
cmp expected.img app.img
expect_in errors 'linking without the cache'
expect_in errors 'Not a directory'

syclink stop
SYCLINK_SOCKET=$PWD/absent/socket syclink link a.bc -o app.img 2>errors
cmp expected.img app.img
expect_counts passthrough=1 passthrough_no_daemon=1
is_empty "$TMPDIR"
