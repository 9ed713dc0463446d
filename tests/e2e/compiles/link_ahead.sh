#!/usr/bin/env bash
# A link's device work is done while the host pass of its edited file still runs.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
aot=(-fsycl -fPIC -w -O1 -fsycl-targets=spir64_x86_64)
write() { echo "$submit void run(int *p) { submit<class K>([=] { *p = $1; }); }"; }
has_built() { [ "$(counter aot_built)" = 1 ] && ! has_job step; }

# check MODE LINK_INPUT...
constant=1
check() {
    export SYCLINK_MODE=$1
    local link=(syclink icpx "${aot[@]}" -shared "${@:2}")
    write $((constant++)) >k.cpp
    icpx "${aot[@]}" -c k.cpp
    ar rc libk.a k.o
    "${link[@]}" -o lib.so >/dev/null
    cp k.o before.o
    syclink stats --zero >/dev/null

    { hold host && write $((constant++)); } >k.cpp
    syclink icpx "${aot[@]}" -c "$PWD/k.cpp" -o "$PWD/k.o" 2>&1 | cat &
    eventually has_built
    cmp k.o before.o
    syclink stats --zero >/dev/null
    release host
    wait $!
    ar rc libk.a k.o
    "${link[@]}" -o lib.so >/dev/null
    expect_counts aot_built=0
    SYCLINK_DIR=$work/clean "${link[@]}" -o clean.so >/dev/null
    cmp clean.so lib.so
    syclink clean >/dev/null
}

check exact k.o
check native k.o
check exact -Wl,--whole-archive libk.a -Wl,--no-whole-archive

# ends_with_no_room COMMAND...: the store has never seen the old object, so to read it takes a job.
# That job must not wait for the room that the compile itself holds.
ends_with_no_room() {
    write $((constant++)) >k.cpp
    icpx "${aot[@]}" -c k.cpp
    syclink icpx "${aot[@]}" -shared k.o -o lib.so >/dev/null
    write $((constant++)) >k.cpp
    icpx "${aot[@]}" -c k.cpp
    syclink stats --zero >/dev/null
    "$@" timeout 60 syclink icpx "${aot[@]}" -c k.cpp
    expect_counts compiles_run=1
}

mkfifo tokens
exec 7<>tokens
ends_with_no_room env MAKEFLAGS=--jobserver-auth=7,7
syclink stop
SYCLINK_MAX_MEMORY=10M syclink start
ends_with_no_room env
