#!/usr/bin/env bash
# Clients find the user unit's socket with no setting, on a local home and on NFS.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
cmake --install "$build" --prefix "$PWD/prefix" >/dev/null
kernel A id | sycl a
unset SYCLINK_DIR
export XDG_CACHE_HOME=$work/home

# systemd reads the unit, and says what it would listen on and run.
XDG_RUNTIME_DIR=$PWD SYSTEMD_LOG_LEVEL=debug systemd-analyze --user verify \
    prefix/lib/systemd/user/syclink.socket >unit 2>/dev/null
socket=$(sed -n 's/^\s*ListenStream: //p' unit)
[[ $socket == "$XDG_CACHE_HOME"/* ]] || fail "no socket in $(cat unit)"

# activate [OPTION...]: does what the unit says, and sets $daemon.
activate() {
    local command
    rm -rf "$XDG_CACHE_HOME"
    systemd-socket-activate -l "$socket" -E XDG_CACHE_HOME -E SYCLINK_CONFIG -E UBSAN_OPTIONS -E TSAN_OPTIONS \
        -E "ASAN_OPTIONS=$ASAN_OPTIONS" "$@" "$build/bin/syclinkd" 2>log &
    daemon=$!
    eventually grep -q Listening log
    while read -ra command; do "${command[@]}"; done < <(sed -n 's/^\s*Command Line: //p' unit | grep -v syclinkd)
}

# expect_served CLIENT...
expect_served() {
    "$@" link a.bc -o app.img
    expect_equal "$("$@" status --json | jq .pid)" "$daemon"
    "$@" stop
    wait "$daemon"
}

activate
expect_served syclink

# The client is static, so strace gives it the type of NFS. The second socket may be another host's.
activate -E "LD_PRELOAD=$support/libpretend_nfs.so"
rm -f "$XDG_CACHE_HOME/syclink/store/socket"
expect_served env "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0" \
    strace -o /dev/null -e trace=statfs -e inject=statfs:poke_exit=@arg2=6969000000000000 syclink
[ -e "$XDG_CACHE_HOME/syclink/store-$(hostname)/index.db" ]
