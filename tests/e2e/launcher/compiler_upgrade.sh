#!/usr/bin/env bash
# However ccache and our links are ordered, it caches, and it notices when the compiler changes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export CCACHE_DIR=$PWD/ccache
ours=$build/libexec/syclink/compilers
theirs=$PWD/theirs
mkdir theirs old new
ln -s "$(command -v ccache)" theirs/icpx
echo 'int value;' >host.c
touch -d 2020-01-01 host.c

# install FOLDER RELEASE: a compiler whose objects name its release, though its preprocessor does not.
install() {
    # shellcheck disable=SC2016 # The script's own text.
    printf '#!/bin/sh\nexec %s -Wa,--defsym,%s=1 "$@"\n' "$(command -v cc)" "$2" >"$1/icpx"
    chmod +x "$1/icpx"
}

hits() { ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { sum += $2 } END { print sum }'; }

# expect_fresh FOLDERS COMMAND...: after an upgrade in place, and after one to another directory.
expect_fresh() {
    local step
    ccache --clear --zero-stats >/dev/null
    for step in old/first old/second_release new/the_third_release; do
        install "${step%/*}" "${step#*/}"
        for _ in 1 2; do
            PATH=$1:$PWD/${step%/*}:$PATH timeout 20 "${@:2}" -MD -c host.c -o host.o
            expect_in host.o "${step#*/}"
        done
    done
    expect_equal "$(hits)" 3
}

expect_fresh "$ours:$theirs" icpx
expect_fresh "$theirs:$ours" icpx
expect_fresh "$theirs:$ours:$theirs" icpx
expect_fresh "$ours" ccache icpx
expect_fresh "$ours" syclink ccache "$ours/icpx"
expect_fresh "$PWD/none" ccache syclink icpx
CCACHE_DEPEND=1 expect_fresh "$theirs:$ours" icpx
CCACHE_PREFIX=$build/bin/syclink expect_fresh "$theirs:$ours" icpx
CCACHE_COMPILER=$ours/icpx expect_fresh "$theirs:$ours" icpx
SYCLINK_DISABLE=on expect_fresh "$theirs:$ours" icpx
SYCLINK_COMPILER_LAUNCHER=ccache expect_fresh "$ours:$theirs" icpx
expect_equal "$(find "$SYCLINK_DIR" -name 'ccache-*' | wc -l)" 0

# A ccache that always preprocesses through syclink compiles without its cache, and one that is off stays off.
export PATH=$theirs:$ours:$PWD/old:$PATH
ccache --zero-stats >/dev/null
for setting in "CCACHE_PREFIX_CPP=$build/bin/syclink" CCACHE_DISABLE=1; do
    for _ in 1 2; do timeout 20 env "$setting" "CCACHE_PREFIX=$build/bin/syclink" icpx -c host.c -o host.o; done
    expect_in host.o second_release
    rm host.o
done
expect_equal "$(hits)" 0
echo 'int wrong = ;' >host.c
expect_status 1 icpx -c host.c -o host.o
expect_in errors 'expected expression'
