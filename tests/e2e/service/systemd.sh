#!/usr/bin/env bash
# The units are sound and sandboxed; activation, readiness, the watchdog and SIGTERM work.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
cmake --install "$build" --prefix "$PWD/prefix" >/dev/null
units=$PWD/prefix/lib/systemd
systemd-analyze verify "$units"/system/syclink.{socket,service} 2>&1 | tee complaints
XDG_RUNTIME_DIR=$PWD systemd-analyze --user verify "$units"/user/syclink.{socket,service} 2>&1 | tee -a complaints
expect_not_in complaints syclink
systemd-analyze security --offline=true --threshold=25 "$units/system/syclink.service" | tail -n 1

kernel A id | sycl a
export SYCLINK_SOCKET=$work/socket
notifications "$work/notify" >notified &
listener=$!
eventually test -S "$work/notify"
passed=()
for name in SYCLINK_{DIR,SOCKET,CONFIG} {ASAN,UBSAN,TSAN}_OPTIONS; do passed+=(-E "$name"); done
systemd-socket-activate -l "$SYCLINK_SOCKET" "${passed[@]}" -E "NOTIFY_SOCKET=$work/notify" prefix/bin/syclinkd 2>log &
daemon=$!
eventually test -S "$SYCLINK_SOCKET"
syclink link a.bc -o app.img
expect_equal "$(daemon_pid)" "$daemon"
eventually grep -q WATCHDOG=1 notified
expect_in notified READY=1

fake_tool ocloc <<<"touch $PWD/started; $(after_go); echo binary >\"\$out\""
syclink link a.bc -arch=dg2 -o aot.img 2>errors &
eventually test -e started
kill -TERM "$daemon"
eventually grep -q STOPPING=1 notified
touch go
wait $!
wait "$daemon"
expect_empty_file errors
[ -S "$SYCLINK_SOCKET" ]
kill "$listener"
