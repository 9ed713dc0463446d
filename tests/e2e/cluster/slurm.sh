#!/usr/bin/env bash
# AOT jobs on a Slurm cluster of two nodes.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need slurmd
start_slurm
are_idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }
queue_is_empty() { [ -z "$(squeue -h -t pending,running)" ]; }
eventually are_idle
export SYCLINK_EXECUTOR='srun -n1' SYCLINK_EXECUTOR_MIN_MS=0
syclink doctor >findings
expect_in findings 'the executor reaches n'

kernels_file k 4
SYCLINK_EXECUTOR='' SYCLINK_DISABLE=1 aot_link k expected >/dev/null
aot_link k >/dev/null
cmp expected.img k.img
expect_counts aot_built=4 cluster_jobs=4 cluster_fallbacks=0
syclink explain >explanation
for node in n1 n2; do
    expect_in explanation ", on $node"
    grep -E "Name=syclink JobState=COMPLETED .*NodeList=$node .*mem=[0-9]{3}M" "$work/slurm/finished"
done

aot=(-O1 '-fsycl-targets=spir64_x86_64,spir64')
write_program "${aot[@]}"
same_as_plain "${aot[@]}" main.o second.o callee.o
expect_prints ./app
expect_counts aot_built=2 cluster_jobs=2

# Megabytes of arbitrary bytes cross srun's streams in both directions.
head -c 5000000 /dev/urandom >large.spv
fake_tool ocloc <<<"cp image.spv \"\$out\""
SYCLINK_EXECUTOR='srun --mem=500M' "$shims/ocloc" -output large.bin -file large.spv -output_no_suffix -spirv_input -device dg2 2>errors
cmp large.spv large.bin
expect_empty_file errors
expect_counts cluster_jobs=1

# On a node, this ocloc notes its process and then waits for ./go.
fake_tool ocloc <<END
$find_daemon
node=\$(tr '\0' '\n' </proc/\$daemon/environ | sed -n 's/^SLURMD_NODENAME=//p')
[ -z "\$node" ] || { echo \$\$ >$PWD/on-\$node; until [ -e $PWD/go ]; do sleep 0.05; done; }
cp image.spv "\$out"
END
SYCLINK_EXECUTOR='' SYCLINK_DISABLE=1 aot_link k expected
both_are_busy() { [ -s on-n1 ] && [ -s on-n2 ]; }

syclink link --module-split-mode=kernel -arch=dg2 k.bc -o k.img &
eventually both_are_busy
syclink status >listing
expect_in listing cluster
kill $!
expect_status 143 wait $!
eventually queue_is_empty
for node in n1 n2; do eventually is_gone "$(<on-$node)"; done
eventually is_empty "$TMPDIR"
expect_counts aot_built=0 cluster_fallbacks=0
rm on-n?

eventually are_idle
srun -N2 -n2 sleep 100 2>/dev/null &
blocker=$!
is_full() { [ "$(sinfo -h -t alloc -o %D)" = 2 ]; }
eventually is_full
SYCLINK_EXECUTOR_QUEUE_TIMEOUT=1 aot_link k
cmp expected.img k.img
expect_counts aot_built=4 cluster_jobs=0 cluster_fallbacks=4
syclink explain >explanation
expect_in explanation 'no node started the job in 1 s'
kill "$blocker"
eventually queue_is_empty
eventually are_idle

# A node dies with all its processes: its tool, our two programs, its step and its slurmd.
syclink clean >/dev/null
aot_link k 2>errors &
link=$!
eventually both_are_busy
doomed=("$(<on-n2)")
for _ in 1 2 3; do doomed=("$(ps -o ppid= -p "${doomed[0]}" | tr -d ' ')" "${doomed[@]}"); done
expect_equal "$(ps -o comm= -p "${doomed[0]}")" slurmstepd
kill -KILL "${slurmd_pids[n2]}" "${doomed[@]}" || true
touch go
wait $link
cmp expected.img k.img
expect_in errors 'an AOT job runs locally: node n2'
expect_counts aot_built=4 cluster_jobs=3 cluster_fallbacks=1
