#!/usr/bin/env bash
# An edit rebuilds the images that draw on the edited file, and no others.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
shared='[[gnu::noinline]] inline int shared(int x) { return x * 3; } [[clang::sycl_external]] int lib(int);'
write() { { echo "$shared" && kernel "$2" "shared(id) + $3"; } | sycl "$1"; }
library() { sycl library <<<"[[clang::sycl_external]] int lib(int x) { return x + $1; }"; }
write a A 1
write b B 'twice(id)'
write c C 'twice(id) + lib(id)'
write d D 4
sycl twice <<<'int twice(int x) { return 2 * x; }'
library 1000

relink() {
    local args=(a.bc b.bc c.bc d.bc twice.bc --device-libs=library.bc --library-path=.)
    syclink link "${args[@]}" -o app.img
    expect_counts "$@"
    SYCLINK_DISABLE=1 syclink link "${args[@]}" -o clean.img
    cmp app.img clean.img
}

relink link_misses=1 images_built=4
relink link_hits=1 link_misses=0 images_built=0
write d D 5
relink link_misses=1 images_built=1 images_reused=3
# The first file holds the prevailing copy of the inline function that all of them use.
write a A 2
relink images_built=1 images_reused=3
sycl twice <<<'int twice(int x) { return 20 * x; }'
relink images_built=2 images_reused=2
library 2000
relink images_built=1 images_reused=3
expect_run app.img _ZTS1C '2000 2024 2048 2072'
