#!/usr/bin/env bash
# A daemon that runs out of threads or memory costs a link the cache, and no more.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
[ "$(id -u)" = 0 ] || skip "needs root, to act as a user who has no other processes"
kernels_file k 4
# LLVM needs tens of megabytes to read this.
{
    echo 'target triple = "spirv64-unknown-unknown"'
    seq -f '@unused%.0f = internal addrspace(1) global i32 0' 150000
} >large.ll
# shellcheck disable=SC2016 # This is the tool's own text.
fake_tool ocloc <<<'exec cp image.spv "$out"'
link=(syclink link k.bc large.ll --module-split-mode=kernel -arch=dg2 -o)
SYCLINK_DISABLE=1 "${link[@]}" expected.img
cmake --install "$build" --prefix "$work/prefix" >/dev/null
PATH=$work/prefix/bin:$PATH
chown -R 64111 "$work"
user=(setpriv --reuid 64111 --regid 64111 --clear-groups)

# link_with_daemon_under LIMIT: the daemon may also fail to start, or die.
link_with_daemon_under() {
    rm -rf app.img "$SYCLINK_DIR"
    "${user[@]}" prlimit "$1" syclinkd 2>log &
    local daemon=$!
    is_settled() { is_gone "$daemon" || grep -q listening log; }
    eventually is_settled
    "${user[@]}" "${link[@]}" app.img 2>>warnings || fail "under $1: $(<warnings)"
    cmp expected.img app.img
    "${user[@]}" syclink stop 2>/dev/null || true
    is_gone "$daemon" || kill "$daemon" 2>/dev/null || true
    wait "$daemon" || true
}

for count in 1 5 6 7 8 9 10 12; do link_with_daemon_under "--nproc=$count"; done
expect_in warnings 'linking without the cache'

# A sanitizer reserves terabytes.
if ! prlimit --as=4000000000 syclinkd --version >/dev/null 2>&1; then
    rm -f "$work"/sanitizer.*
    exit
fi
: >warnings
for megabytes in 40 100 200; do link_with_daemon_under "--as=${megabytes}000000"; done
for megabytes in 10 50 70; do link_with_daemon_under "--data=${megabytes}000000"; done
expect_in warnings 'linking without the cache'
