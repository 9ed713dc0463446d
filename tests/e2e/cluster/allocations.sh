#!/usr/bin/env bash
# Inside a Slurm allocation AOT jobs run side by side, whatever srun is told about its streams, and
# the nodes get no variable that they do not need.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need slurmd

# Steps compete only on a node with several CPUs, and Slurm must restart to see those.
start_slurm
for pid in "${slurmd_pids[@]}" "$(<"$work/slurm/controller.pid")"; do stop_server "$pid"; done
sed -i 's/CPUs=1/CPUs=2/' "$SLURM_CONF"
serve "$(sed -n 's/^SlurmctldPort=//p' "$SLURM_CONF")" slurmctld -D -c
for node in n1 n2; do serve "${node_ports[$node]}" slurmd -D -N $node; done
are_idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }
eventually are_idle

kernels_file k 6
fake_tool ocloc <<<"cp image.spv \"\$out\""
SYCLINK_DISABLE=1 aot_link k expected
export SYCLINK_EXECUTOR=srun SYCLINK_EXECUTOR_MIN_MS=0 SYCLINK_JOBS=1
# Slurm would end a daemon that a job had started.
syclink stats --zero >/dev/null
link=(timeout 30 syclink link --module-split-mode=kernel -arch=dg2 k.bc -o k.img)
printf '#!/bin/sh\nexec "$@"\n' >job
# shellcheck disable=SC2016 # This is the script's own text.
printf '#!/bin/sh\n[ "$SLURM_PROCID" != 0 ] || exec "$@"\n' >first-task
printf '#!/bin/sh\nexec srun "$@"\n' >site-srun
chmod +x job first-task site-srun

# expect_at_once COUNT COMMAND...: under COMMAND, the nodes run all jobs, that many at a time. Each
# job leaves its node's environment in ./environments.
expect_at_once() {
    rm -f k.img environments
    counting_tool "$find_daemon; tr '\0' '\n' </proc/\$daemon/environ >>$PWD/environments; $(in_company "$1")"
    syclink clean >/dev/null
    "${@:2}" "${link[@]}" 2>errors || fail "the link failed under ${*:2}: $(cat errors)"
    cmp expected.img k.img
    expect_counts cluster_jobs=6 cluster_fallbacks=0
    expect_equal "$(most_at_once)" "$1"
}

expect_at_once 4 salloc -Q --nodes=2 --ntasks-per-node=2 --mem-per-cpu=1000
expect_empty_file errors
SRUN_CPUS_PER_TASK=2 expect_at_once 2 sbatch -Q --wait -c2 --mem=2000 --output=log ./job
expect_empty_file log

# The build's own step holds all of the allocation.
expect_at_once 4 srun -Q --nodes=2 --ntasks=2 -c2 --mem=2000 --label --unbuffered ./first-task
expect_empty_file errors
expect_equal "$(grep SLURMD_NODENAME environments | sort -u | xargs)" 'SLURMD_NODENAME=n1 SLURMD_NODENAME=n2'
megabytes=$(sed -n 's/^SYCLINK_JOB_MEMORY_MB=//p' environments | sort -n | tail -n 1)
SYCLINK_EXECUTOR=./site-srun expect_at_once 2 salloc -Q -c2 --mem=2000
SYCLINK_EXECUTOR=./site-srun expect_at_once 6 srun -Q -c2 --mem=2000

expect_at_once 1 salloc -Q -c2 --mem=$((megabytes * 3 / 2)) srun -n1
expect_in errors 'has too little memory for two'
expect_equal "$(wc -l <errors)" 1

# The warning does not wait for the link's end.
fake_tool ocloc <<<"$(after_go); cp image.spv \"\$out\""
salloc -Q --mem=2000 "${link[@]}" 2>errors &
eventually grep -q 'AOT jobs run one at a time: Slurm allocation [0-9]* has one CPU' errors
touch go
wait $!
expect_counts cluster_jobs=6

export GREETING=sesame SLURM_JWT=sesame SYCLINK_REMOTE_TOKEN=sesame FLAVOUR=plain SLURM_EXPORT_ENV=ALL,FLAVOUR
export SLURM_LABELIO=1 SLURM_UNBUFFEREDIO=1 SLURM_STDINMODE=none SLURM_STDOUTMODE=stolen
for prefix in 'srun -lQu --lab --pty -i none --output stolen -ostolen -n2 --export=ALL,FLAVOUR env -u HOME' './site-srun --mem=500'; do
    SYCLINK_EXECUTOR=$prefix expect_at_once 4 env
    expect_in environments FLAVOUR=plain
    expect_not_in environments sesame
    expect_absent stolen
done
