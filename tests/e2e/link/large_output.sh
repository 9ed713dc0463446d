#!/usr/bin/env bash
# A large output is kept in parts, of which an edit writes few. Every way of delivery joins them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# write FILE CONSTANT: eight kernels, whose long names make each image large.
long_name=$(printf 'x%.0s' {1..40000})
write() {
    local number
    for number in {1..8}; do
        echo "kernel void $1${number}_$long_name(global int *p) { *p = $number * $2; }"
    done | opencl "$1"
}
for file in a b c d e f; do write $file 1; done
echo 'kernel void last(global int *p) { p[get_global_id(0)] = 7; }' | opencl last
link=({a..f}.bc last.bc --module-split-mode=kernel)
parts() { syclink explain --json | jq ".work[\"output part\"].$1"; }

syclink link "${link[@]}" -o app.img
[ "$(parts built)" -gt 4 ]
llvm-objdump --offloading app.img >listing
expect_equal "$(grep -c 'producer *sycl' listing)" 49
syclink link "${link[@]}" -o - | cmp - app.img

# A damaged part is found only after the client has been given others.
tail -c 64 app.img >ending
for output in again.img -; do
    for blob in "$SYCLINK_DIR"/store/blobs/*/*; do
        ! tail -c 64 "$blob" | cmp -s - ending || echo damage >>"$blob"
    done
    syclink stats --zero >/dev/null
    syclink link "${link[@]}" -o $output >printed.img
    [ $output != - ] || mv printed.img again.img
    cmp again.img app.img
    expect_counts passthrough=0
    [ "$(parts built)" -ge 1 ]
done
expect_silent find . -name '.syclink-*'

echo 'kernel void first(global int *p) { *p = 1; }' | opencl first
syclink link first.bc "${link[@]}" -o app.img
[ "$(parts built)" -le 2 ]
SYCLINK_DISABLE=1 syclink link first.bc "${link[@]}" -o clean.img
cmp app.img clean.img
