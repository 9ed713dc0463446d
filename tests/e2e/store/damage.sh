#!/usr/bin/env bash
# A damaged or deleted store costs a miss, never a wrong byte, and heals.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
syclink link a.bc b.bc twice.bc -o expected.img
store=$SYCLINK_DIR/store
expect_heals() {
    syclink stats --zero >/dev/null
    for outcome in link_misses link_hits; do
        syclink link a.bc b.bc twice.bc -o app.img
        cmp expected.img app.img
        expect_counts "$outcome=1" passthrough=0
    done
}

find "$store/blobs" -type f -exec truncate -s 100 {} +
expect_heals
find "$store/blobs" -type f -exec dd if=/dev/zero of={} bs=1 seek=300 count=16 conv=notrunc status=none \;
expect_heals
rm -r "$store/blobs"
expect_heals
rm "$store/index.db"
expect_heals
rm -rf "$SYCLINK_DIR"
expect_heals

syclink stop
sqlite3 "$store/index.db" 'UPDATE records SET data = (SELECT data FROM records ORDER BY id LIMIT 1) WHERE id > 1'
expect_heals
syclink stop
yes garbage | head -c 20000 >"$store/index.db" || true
expect_heals

# A store of a later format is left alone.
syclink stop
sqlite3 "$store/index.db" 'PRAGMA user_version = 99'
syclink link a.bc b.bc twice.bc -o app.img 2>errors
cmp expected.img app.img
expect_in errors 'from a newer syclink'
expect_equal "$(sqlite3 "$store/index.db" 'PRAGMA user_version')" 99
