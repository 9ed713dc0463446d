#!/usr/bin/env bash
# What an edit has replaced is compressed. What the latest link of an output has read is not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
fake_tool ocloc <<'END'
case " $* " in
*" noise "*) head -c 2000000 /dev/urandom ;;
*) echo "$*" && seq 300000 ;;
esac >"$out"
END
link() { syclink link a.bc -arch=dg2 --output-format=spirv --ocloc-options="$1" -o "${2:-app}"; }
# The store is tidied after a link has its answer, and `stats` waits for that.
expect_large_blobs() {
    syclink stats >/dev/null
    expect_equal "$(find "$SYCLINK_DIR/store/blobs" -size +1M -type f | wc -l)" "$1"
}

link first && cp app expected
link second other
expect_large_blobs 2
for edit in third fourth fifth sixth; do link $edit; done
expect_large_blobs 2
[ "$(counter store_content_bytes)" -gt $((6 * $(stat -c %s app))) ]
[ "$(counter store_bytes)" -lt $((3 * $(stat -c %s app))) ]
syclink stats >report
expect_in report 'before compression'
syclink verify >report
expect_in report 'removed 0 damaged and 0 orphaned'

syclink stats --zero >/dev/null
link first
cmp expected app
expect_counts link_hits=1 store_errors=0
expect_large_blobs 2
cmp expected "$(find "$SYCLINK_DIR/store/blobs" -type f -size "$(stat -c %s expected)c" -exec cmp -s expected {} \; -print)"

link noise
link second
expect_large_blobs 2
expect_equal "$(find "$SYCLINK_DIR/store/blobs" -type f -size 2000000c | wc -l)" 1

# A frame that is damaged, or cut short, costs a miss.
for damage in 'dd if=/dev/zero of={} bs=1 seek=300 count=16 conv=notrunc status=none' 'truncate -s 100 {}'; do
    syclink stats --zero >/dev/null
    # shellcheck disable=SC2086 # It is a list of words.
    find "$SYCLINK_DIR/store/blobs" -name '*.zst' -exec $damage \;
    link first
    cmp expected app
    expect_counts link_misses=1 store_errors=1 passthrough=0
    link second
done
