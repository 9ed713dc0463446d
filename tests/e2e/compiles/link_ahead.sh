#!/usr/bin/env bash
# A link's device work is done while the host pass of its edited file still runs.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
aot=(-fsycl -fPIC -w -O1 -fsycl-targets=spir64_x86_64)
write() { echo "$submit void run(int *p) { submit<class K>([=] { *p = $1; }); }"; }
has_built() { [ "$(counter aot_built)" = 1 ] && ! has_job step; }

constant=1
for mode in exact native; do
    export SYCLINK_MODE=$mode
    write $((constant++)) >k.cpp
    icpx "${aot[@]}" -c k.cpp
    syclink icpx "${aot[@]}" -shared k.o -o lib.so >/dev/null
    cp k.o before.o
    syclink stats --zero >/dev/null

    { hold host && write $((constant++)); } >k.cpp
    syclink icpx "${aot[@]}" -c "$PWD/k.cpp" -o "$PWD/k.o" 2>&1 | cat &
    eventually has_built
    cmp k.o before.o
    syclink stats --zero >/dev/null
    release host
    wait $!
    syclink icpx "${aot[@]}" -shared k.o -o lib.so >/dev/null
    expect_counts aot_built=0
    SYCLINK_DIR=$work/clean syclink icpx "${aot[@]}" -shared k.o -o clean.so >/dev/null
    cmp clean.so lib.so
    syclink clean >/dev/null
done
