#!/usr/bin/env bash
# The store keeps to its limit by dropping what was used longest ago.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
on_disk() { du -s --block-size=1 "$SYCLINK_DIR/store" | cut -f1; }
# Each of these is 40 KB that does not compress.
for number in $(seq 10); do
    awk -v seed="$number" 'BEGIN {
        srand(seed); printf "constant int table[] = {"
        for (i = 0; i < 10000; i++) printf "%d,", rand() * 2^31
        print "}; kernel void k(global int *p) { *p = table[*p]; }" }' | opencl "k$number"
done
syclink link k1.bc -o expected.img
limit=$(($(counter store_content_bytes) * 4 + 200000))
syclink stop
export SYCLINK_MAX_SIZE=$limit

for number in $(seq 2 10); do
    syclink link "k$number.bc" -o app.img
    syclink stats --zero >/dev/null
    syclink link k1.bc -o app.img
    expect_counts link_hits=1
    [ "$(counter store_bytes)" -le "$limit" ]
done
syclink link k2.bc -o app.img
expect_counts link_misses=1
syclink stop
[ "$(on_disk)" -le "$limit" ]

# Entries that seem to come from the future, as after the clock was set back, still make way.
sqlite3 "$SYCLINK_DIR/store/index.db" 'UPDATE entries SET used = used + 4000000000000000000'
for _ in 1 2; do
    for number in 3 4; do syclink link "k$number.bc" -o app.img; done
done
expect_counts link_misses=2 link_hits=2

# The limit covers the notes that links with many inputs leave, and the log.
echo 'target triple = "spirv64-unknown-unknown"' | llvm-as -o empty.bc
seq -f 'an_input_with_a_name_as_long_as_a_real_one_%g.cpp.bc' 300 >inputs
xargs -a inputs sh -c 'tee "$@" <empty.bc' - >/dev/null
seq -f 'syclinkd: message %g' 50000 >>"$SYCLINK_DIR/store/daemon.log"
for number in $(seq 20); do syclink link k1.bc @inputs -o "out$number"; done
expect_counts link_hits=19
reported=$(counter store_bytes)
syclink stop
[[ $(on_disk) -le $reported && $reported -le $limit ]] || fail "$(on_disk) on disk, $reported reported"
expect_equal "$(tail -n 1 "$SYCLINK_DIR/store/daemon.log")" 'syclinkd: message 50000'

syclink clean
expect_counts store_content_bytes=0 store_entries=0
expect_absent "$SYCLINK_DIR/store/blobs"

# Even a limit that nothing fits in gives good links.
syclink stop
SYCLINK_MAX_SIZE=1 syclink link k1.bc -o app.img
cmp expected.img app.img
expect_counts store_entries=0 passthrough=0
SYCLINK_MAX_SIZE=1 expect_status 1 syclink doctor >report
expect_in report 'leaves no room for any result'
