# shellcheck shell=bash
# The releases, built from the history, for the tests of their stores.
# shellcheck disable=SC2154,SC2034 # $root is the tests', and they use what is set here.

# By the format of the store that each one writes.
released_commits=([1]=46d1338 [2]=03ea960)

has_history() { git -C "$root" cat-file -e "${released_commits[1]}" 2>/dev/null; }

# build_released COMMIT: sets $released to its client. It is built once, unoptimised and without the
# engine, so it links only through the launcher, in exact mode.
build_released() {
    local folder=$root/build/released-$1
    released=$folder/build/bin/syclink
    [ ! -e "$folder/is-built" ] || return 0
    mkdir -p "$folder"
    git -C "$root" archive "$1" | tar -x -C "$folder"
    "$folder/scripts/build" build -DSYCLINK_ENGINE=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-w -pipe'
    touch "$folder/is-built"
}
