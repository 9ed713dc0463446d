#!/usr/bin/env bash
# A file rewritten with the same size and time, or during the link, never gives a stale hit.
# shellcheck source=tests/stamps.sh
. "$(dirname "$0")/../../stamps.sh"
write_versions

# Once when the daemon has remembered the digest, then as fast as possible.
rewrite 1 a.bc
sleep 2.1 # A digest is remembered only for a file that is two seconds old.
for version in 1 2 1 2 1 2; do
    expect_version "$version" a.bc
    rewrite $((3 - version)) a.bc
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
