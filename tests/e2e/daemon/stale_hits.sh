#!/usr/bin/env bash
# A file rewritten with the same size and time, or during the link, never gives a stale hit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
for version in 1 2; do
    kernel A "id + $((version + 4))" | sycl a
    mv a.bc "version$version.bc"
    SYCLINK_DISABLE=1 syclink link "version$version.bc" -o "expected$version.img"
done
expect_equal "$(stat -c %s version1.bc)" "$(stat -c %s version2.bc)"
expect_different expected1.img expected2.img

rewrite() {
    dd if="version$1.bc" of=a.bc conv=notrunc status=none
    touch -d 2020-01-01 a.bc
}
# Once when the daemon has remembered the digest, then as fast as possible.
rewrite 1
sleep 2.1 # A digest is remembered only for a file that is two seconds old.
for version in 1 2 1 2 1 2; do
    syclink link a.bc -o app.img
    cmp "expected$version.img" app.img
    rewrite $((3 - version))
done

(while [ ! -e enough ]; do
    for version in 1 2; do cp "version$version.bc" next && mv next a.bc; done
done) &
for _ in $(seq 60); do
    syclink clean >/dev/null
    syclink link a.bc -o app.img
    cmp -s expected1.img app.img || cmp expected2.img app.img
    for version in 1 2; do
        syclink link "version$version.bc" -o app.img
        cmp "expected$version.img" app.img
    done
done
touch enough
wait $!
expect_counts passthrough=0
