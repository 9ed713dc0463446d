#!/usr/bin/env bash
# Split into pieces, a large file gives several images, and an edit rebuilds one of them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export SYCLINK_PIECE_SIZE=300
# link_kernels FIRST_LINE CONSTANT: twenty kernels, of which K7 adds the constant.
link_kernels() {
    {
        echo "$1"
        for number in $(seq 20); do kernel "K$number" "id + $((number == 7 ? $2 : number))"; done
    } | sycl k
    syclink link k.bc --module-split-mode=pieces -o app.img
    SYCLINK_DISABLE=1 syclink link k.bc --module-split-mode=pieces -o clean.img
    cmp clean.img app.img
}
image_count() { images_of app.img | wc -w; }

link_kernels '' 7
pieces=$(image_count)
[ "$pieces" -gt 3 ]
[ "$pieces" -lt 15 ]
expect_equal "$(images_of app.img | tr ', ' '\n' | sort)" "$(seq -f K%g 20 | sort)"
expect_counts "images_built=$pieces"

link_kernels '' 70
expect_counts images_built=1
expect_run app.img _ZTS2K7 '70 71 72 73'
expect_run app.img _ZTS3K20 '20 21 22 23'

# The piece that takes a new kernel may have to be divided.
checksums() { extract app.img && md5sum extracted/*.spv | cut -c-32 | sort; }
checksums >before
link_kernels "$(kernel Added id)" 70
checksums >after
expect_equal "$(comm -12 before after | wc -l)" $((pieces - 1))

SYCLINK_PIECE_SIZE=off link_kernels '' 70
expect_equal "$(image_count)" 1
SYCLINK_PIECE_SIZE=auto link_kernels '' 70
[ "$(image_count)" -lt "$pieces" ]
# auto has the size 5000, but weighs what a cut costs, so the two are different links.
heavy=$(
    echo "[[gnu::noinline]] unsigned shared(unsigned x) { $(seq -f 'x += x / %g;' 3 3000) return x; }"
    for number in 1 2 3 4; do kernel "Sharer$number" "shared(id + $number)"; done
)
SYCLINK_PIECE_SIZE=auto link_kernels "$heavy" 70
mv app.img auto.img
SYCLINK_PIECE_SIZE=5000 link_kernels "$heavy" 70
expect_status 1 cmp auto.img app.img
SYCLINK_PIECE_SIZE=large expect_status 1 syclink link k.bc --module-split-mode=pieces -o app.img
expect_in errors SYCLINK_PIECE_SIZE
