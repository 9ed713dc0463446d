#!/usr/bin/env bash
# A low limit on open files, in the daemon, the client or both, costs neither the link nor the cache.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
kernels_file k 24
mkdir host
clang -x c -c - -o host.o <<<'static int unused;'
tee host/{1..300}.o <host.o >/dev/null
counting_tool true
native=(syclink link host/*.o k.bc --module-split-mode=kernel -arch=dg2 -o)
SYCLINK_DISABLE=1 "${native[@]}" expected.img
launched=(icpx -fsycl host/*.o main.o second.o callee.o -o app)
"${launched[@]}"
mv app plain
export SYCLINK_JOBS=32

# native_under LIMIT and launcher_under LIMIT: the right bytes, and no warning.
native_under() {
    rm -f app.img
    prlimit "--nofile=$1" "${native[@]}" app.img 2>errors || fail "$(<errors)"
    expect_empty_file errors
    cmp expected.img app.img
}
launcher_under() {
    rm -f app
    prlimit "--nofile=$1" syclink "${launched[@]}" 2>errors || fail "$(<errors)"
    expect_empty_file errors
    cmp plain app
}

# start_by_hand LIMIT: unlike a client's, this daemon does not make way for a better one.
start_by_hand() {
    prlimit "--nofile=$1" syclinkd 2>log &
    daemon=$!
    eventually syclink status
    syclink clean >/dev/null
}
stop_daemon() {
    syclink stop
    wait "$daemon"
}

plenty=$(ulimit -Hn)
for limits in "64 $plenty" "$plenty 64" '256 256'; do
    start_by_hand "${limits% *}"
    native_under "${limits#* }"
    launcher_under "${limits#* }"
    expect_counts link_misses=2 passthrough=0
    stop_daemon
done
for limit in 64 256; do SYCLINK_DISABLE=1 native_under $limit; done

# Descriptors that it has inherited leave the daemon less room than its limit promises.
(
    for _ in $(seq 900); do exec {held}</dev/null; done
    echo "holding up to $held"
    SYCLINK_JOBS=2 exec prlimit --nofile=970 syclinkd 2>log
) &
daemon=$!
eventually syclink status
native_under "$plenty"
expect_counts passthrough=0
stop_daemon

# Whatever little room is left, a link is right, with the cache or without.
start_by_hand "$plenty"
native_under "$plenty"
for room in 1 2 3 4 6 8 12; do
    syclink clean >/dev/null
    open=("/proc/$daemon/fd/"*)
    prlimit --pid "$daemon" "--nofile=$((${#open[@]} + room)):"
    rm app.img
    "${native[@]}" app.img
    cmp expected.img app.img
    prlimit --pid "$daemon" "--nofile=$plenty:"
done
stop_daemon
