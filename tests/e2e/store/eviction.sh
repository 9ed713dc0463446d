#!/usr/bin/env bash
# The store keeps to its limit by dropping what was used longest ago.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
for number in $(seq 12); do kernel K "id + $number" | sycl "k$number"; done
syclink link k1.bc -o expected.img
limit=$(($(counter store_bytes) * 5))
syclink stop
export SYCLINK_MAX_SIZE=$limit

for number in $(seq 2 12); do
    syclink link "k$number.bc" -o app.img
    syclink stats --zero >/dev/null
    syclink link k1.bc -o app.img
    [ "$(counter store_bytes)" -le "$limit" ]
    expect_counts link_hits=1
done
[ "$(find "$SYCLINK_DIR/store/blobs" -type f -exec cat {} + | wc -c)" -le "$limit" ]
syclink link k2.bc -o app.img
expect_counts link_misses=1

# Entries that seem to come from the future, as after the clock was set back, still make way.
syclink stop
sqlite3 "$SYCLINK_DIR/store/index.db" 'UPDATE entries SET used = used + 4000000000000000000'
for _ in 1 2; do
    for number in 3 4; do syclink link "k$number.bc" -o app.img; done
done
expect_counts link_misses=2 link_hits=2

syclink clean
expect_counts store_bytes=0
expect_absent "$SYCLINK_DIR/store/blobs"

# Even a limit that nothing fits in gives good links.
syclink stop
SYCLINK_MAX_SIZE=1 syclink link k1.bc -o app.img
cmp expected.img app.img
expect_counts store_bytes=0 passthrough=0
