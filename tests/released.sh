# shellcheck shell=bash
# The first release, for the tests and benchmarks that compare with it.
# shellcheck disable=SC2154 # $root is theirs.
released_commit=46d1338

has_history() { git -C "$root" cat-file -e $released_commit 2>/dev/null; }

# build_released BUILD_TYPE: sets $released to its client. It is built once, from the history.
build_released() {
    local folder=$root/build/released-$released_commit-$1
    # shellcheck disable=SC2034 # For the tests and benchmarks.
    released=$folder/build/bin/syclink
    [ ! -e "$folder/is-built" ] || return 0
    mkdir -p "$folder"
    git -C "$root" archive $released_commit | tar -x -C "$folder"
    "$folder/scripts/build" build -DSYCLINK_TESTS=OFF -DCMAKE_BUILD_TYPE="$1"
    touch "$folder/is-built"
}
