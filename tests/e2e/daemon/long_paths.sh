#!/usr/bin/env bash
# The socket works under any store directory, and both are private.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
long=$(printf 'a long folder name/%.0s' {1..20})
mkdir -p "$work/$long"
export SYCLINK_DIR=$work/$long/cache TMPDIR=$work/$long
umask 000
syclink link a.bc -o app.img
syclink link a.bc -o app.img
expect_counts link_misses=1 link_hits=1 passthrough=0
expect_silent find "$SYCLINK_DIR" -perm /077
[ -S "$SYCLINK_DIR/store/socket" ]
