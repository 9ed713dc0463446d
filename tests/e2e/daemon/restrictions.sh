#!/usr/bin/env bash
# A daemon does not keep its first client's priority, CPU set or limits for everyone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
[[ $(nice) == 0 && $(nproc) -gt 1 ]] || skip "needs two CPUs, at the usual priority"
kernel A id | sycl a
SYCLINK_DISABLE=1 syclink link a.bc -o expected.img

if [ "$(nice -n -1 nice 2>/dev/null)" = -1 ]; then
    nice -n 19 chrt --idle 0 syclink start
    expect_equal "$(ps -o ni=,cls= -p "$(daemon_pid)" | xargs)" '0 TS'
    syclink stop
fi

# Root may undo more than others may, so from here on it acts as an ordinary user.
user=()
if [ "$(id -u)" = 0 ]; then
    cmake --install "$build" --prefix "$work/prefix" >/dev/null
    PATH=$work/prefix/bin:$PATH
    chown -R 64110 "$work"
    user=(setpriv --reuid 64110 --regid 64110 --clear-groups)
fi
as_user() { "${user[@]}" "$@"; }
stop_daemon() { as_user syclink stop; }
cleanups+=(stop_daemon)
current_daemon() { as_user syclink status --json | jq .pid; }

# link_under COMMAND...: a good link, by a daemon, with no warning.
link_under() {
    rm -f app.img
    as_user "$@" syclink link a.bc -o app.img 2>errors
    expect_empty_file errors
    cmp expected.img app.img
}

# state_of PID
state_of() {
    ps -o ni=,cls= -p "$1"
    ionice -p "$1"
    cat "/proc/$1/oom_score_adj"
    grep -E '^Max (open files|file size|processes|cpu time|stack size)' "/proc/$1/limits"
}

link_under env
daemon=$(current_daemon)
state_of "$daemon" >usual
stop_daemon

# What can be shed is gone at once, and is no reason for another daemon.
cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
link_under taskset -c "$cpu" chrt --batch 0 ionice -c idle choom -n 900 -- \
    prlimit --nofile=100: --fsize=10000000: --nproc=2000: --cpu=1000: --stack=1000000:
daemon=$(current_daemon)
state_of "$daemon" >shed
diff <(grep -v stack usual) <(grep -v stack shed)
grep -qE 'stack size +8388608 ' shed
[ "$(as_user syclink status --json | jq .job_limit)" -gt 1 ]
link_under env
expect_equal "$(current_daemon)" "$daemon"

# For the rest, it makes way.
for restriction in 'nice -n 19' 'chrt --idle 0' 'prlimit --'{nofile=200,fsize=100000000,nproc=2000,cpu=1000,stack=4000000}; do
    stop_daemon
    read -ra restricted <<<"$restriction"
    link_under "${restricted[@]}"
    daemon=$(current_daemon)
    link_under "${restricted[@]}"
    expect_equal "$(current_daemon)" "$daemon"
    link_under env
    state_of "$(current_daemon)" | diff usual -
    eventually is_gone "$daemon"
done

# Clients that are each freer in one thing do not take turns.
stop_daemon
link_under nice -n 19
daemon=$(current_daemon)
link_under prlimit --nofile=200
link_under nice -n 19
expect_equal "$(current_daemon)" "$daemon"

# One that is started by hand keeps what it was given.
stop_daemon
"${user[@]}" nice -n 19 taskset -c "$cpu" prlimit --fsize=10000000: syclinkd 2>log &
daemon=$!
eventually as_user syclink status
link_under env
expect_equal "$(current_daemon)" "$daemon"
expect_equal "$(ps -o ni= -p "$daemon" | xargs) $(as_user syclink status --json | jq .job_limit)" '19 1'
grep -qE 'file size +10000000 ' "/proc/$daemon/limits"
stop_daemon
wait "$daemon"
