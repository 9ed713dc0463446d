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
overwrite() { dd if=/dev/zero of="$1" bs=1 seek=300 count=16 conv=notrunc status=none; }
cut_short() { truncate -s 100 "$1"; }
for damage in overwrite cut_short; do
    syclink stats --zero >/dev/null
    for frame in "$SYCLINK_DIR"/store/blobs/*/*.zst; do "$damage" "$frame"; done
    link first
    cmp expected app
    expect_counts link_misses=1 store_errors=1 passthrough=0
    link second
done

# Removing compressed blobs takes off the size what they took, and no more.
syclink clean >/dev/null
syclink stop
on_disk=$(du -sB1 "$SYCLINK_DIR/store" | cut -f1) counted=$(counter store_bytes)
((counted > on_disk / 2 && counted < on_disk * 2)) || fail "the store counts $counted bytes, and takes $on_disk"
