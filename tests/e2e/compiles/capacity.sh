#!/usr/bin/env bash
# A second pass needs an idle slot, a token and a quiet machine, and every compile needs memory.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
in_mount_namespace
# runnable COUNT: what the kernel says of the tasks that can run at this moment.
runnable() { echo "0.00 0.00 0.00 $1/100 1000" >loadavg; }
runnable 1
mount --bind loadavg /proc/loadavg
unset SYCLINK_MAX_LOAD
echo 'int x;' >k.cpp
syclink icpx -fsycl -c k.cpp

edits=0
# expect_guesses COUNT COMMAND...
expect_guesses() {
    syclink stats --zero >/dev/null
    echo "int x = $((++edits));" >k.cpp
    "${@:2}" syclink icpx -fsycl -c k.cpp
    expect_counts compiles_run=1 "guesses_kept=$1" guesses_dropped=0
}
# The daemon's own thread is one of those tasks.
cpus=$(getconf _NPROCESSORS_ONLN)
runnable "$cpus"
expect_guesses 1 env
runnable $((cpus + 1))
expect_guesses 0 env
explains 'The passes ran one after another'
expect_guesses 1 env SYCLINK_MAX_LOAD=$((cpus + 1))
runnable 1

mkfifo tokens
exec 7<>tokens
expect_guesses 0 env MAKEFLAGS=--jobserver-auth=7,7
{ hold device && hold host; } >k.cpp
MAKEFLAGS=--jobserver-auth=7,7 syclink icpx -fsycl -c k.cpp &
eventually has_job compile
printf + >&7
eventually has_job 'extra pass'
release device
release host
wait $!
expect_counts guesses_kept=1
read -r -t 5 -n 1 -u 7 token
expect_equal "$token" +

echo 'int x;' >k.cpp
syclink stop
SYCLINK_JOBS=1 syclink start
expect_guesses 0 env

# The remembered peak of one compile leaves no memory for another.
syclink stop
SYCLINK_MAX_MEMORY=10M syclink start
cp k.cpp other.cpp
hold device >k.cpp
syclink icpx -fsycl -c k.cpp &
first=$!
eventually has_job compile
syclink icpx -fsycl -c other.cpp &
eventually has_job compile queued
release device
wait $first
wait $!
expect_counts compiles_run=2 guesses_kept=0

# Nothing is known of a new file's memory, so it has one pass at a time.
syclink stop
printf '#ifdef __SYCL_TARGET_INTEL_X86_64__\n%s\n#endif\n' "$(hold device)" >new.cpp
syclink icpx -fsycl -fsycl-targets=spir64_x86_64,spir64 -c new.cpp &
eventually has_job compile
release device
wait $!
syclink explain new.o --json >explanation
expect_equal "$(jq '[.critical_path[] | select(.kind == "compile")] | length' explanation)" 3
