#!/usr/bin/env bash
# A build's tools run in its own confinement, whoever has started a daemon before it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
[[ $(id -u) == 0 && $(nice) == 0 && $(nproc) -gt 1 ]] || skip "needs root and two CPUs, at the usual priority"
kernel A id | sycl a

# What a process is held to. The observer adds a filter of its own, so filters are tried out.
cat >state <<END
#!/bin/bash
nice -n 1 true; ionice -c idle true; mkfifo $work/fifo && rm $work/fifo
nice; chrt -p \$\$ | cut -d: -f2; ionice; readlink /proc/self/ns/*
cat /proc/self/{cgroup,oom_score_adj}
grep -E '^(Cap|Groups|Cpus_allowed)' /proc/self/status
ulimit -Hn -Hf -Sf -Ss -St
END
chmod +x state
fake_tool ocloc <<END
$find_daemon
[ \$(</proc/\$daemon/comm) = syclinkd ] || exit 1
$PWD/state >$PWD/seen 2>&1
echo binary >"\$out"
END

# link_under COMMAND...: a link with one new job, whose state must be that of the command's child.
jobs_run=0
link_under() {
    rm -f seen
    jobs_run=$((jobs_run + 1))
    "$@" bash -c "./state >expected 2>&1; syclink link a.bc -arch=dg2 --ocloc-options=-DJOB=$jobs_run -o app.img" 2>errors
    expect_empty_file errors
    diff expected seen
}

link_under env
cp seen usual
cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
confinements=(
    "taskset -c $cpu" 'nice -n 5' 'chrt --batch 0' 'ionice -c idle' 'choom -n 900 --'
    'prlimit --nofile=500' 'prlimit --fsize=900000000:' 'prlimit --stack=4000000:'
    'unshare --net' 'unshare --mount' 'unshare --pid --fork --mount-proc'
    'setpriv --bounding-set=-sys_boot' 'setpriv --groups 64110'
    'confine setpriority' 'confine ioprio_set' # these two look the same in /proc
)
if confine mkfifo true 2>/dev/null; then
    confinements+=('confine mkfifo')
fi
for confinement in "${confinements[@]}"; do
    read -ra under <<<"$confinement"
    link_under "${under[@]}"
    expect_different usual seen
done
expect_counts aot_built="$jobs_run" images_built=1 passthrough=0

# Nor is a later build held to the limits of the first.
syclink stop
link_under nice -n 5 confine ioprio_set
link_under env
expect_equal "$(taskset -c "$cpu" syclink start --json | jq .job_limit)" 1
[ "$(syclink status --json | jq .job_limit)" -gt 1 ]

# The commands of one filtered build share a daemon. no_new_privs alone makes another.
confine setpriority bash -c 'for _ in 1 2; do syclink start --json | jq .pid; done' >daemons
expect_equal "$(uniq -c daemons | awk '{ print $1 }')" 2
daemon=$(setpriv --no-new-privs syclink start --json | jq .pid)
grep -qx 'NoNewPrivs:.1' "/proc/$daemon/status"

# A traced build has its hits, its tools are traced, and the tracer ends with it.
traced() { ASAN_OPTIONS+=:detect_leaks=0 timeout 60 strace -f -e trace=execve -o trace "$@"; }
syclink link a.bc -o app.img
syclink stats --zero >/dev/null
traced syclink link a.bc -o app.img
expect_counts link_hits=1
kernel B id | sycl b
traced syclink link b.bc -o b.img
expect_in trace /syclink-engine
expect_counts link_misses=1 passthrough=0

# One that was started on purpose keeps what it was given, and serves every client.
syclink stop
nice -n 7 syclinkd 2>log &
eventually syclink status
expect_equal "$(taskset -c "$cpu" syclink start --json | jq .pid)" $!
expect_equal "$(ps -o ni= -p $! | xargs)" 7
syclink stop
wait $!
