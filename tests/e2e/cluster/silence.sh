#!/usr/bin/env bash
# Over ssh no signal reaches a node, and a dead node sends none back.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl k
printf '#!/bin/sh\nexec setsid --fork --wait "$@"\n' >node
chmod +x node
export SYCLINK_EXECUTOR=./node SYCLINK_EXECUTOR_MIN_MS=0
fake_tool ocloc <<END
$find_daemon
! grep -q -- --node /proc/\$daemon/cmdline || { echo \$\$ \$daemon >$PWD/pids; sleep 60; }
cp image.spv "\$out"
END

syclink link k.bc -arch=dg2 -o app.img &
eventually test -s pids
read -r tool node <pids
kill $!
expect_status 143 wait $!
eventually is_gone "$tool"
eventually is_gone "$node"
is_empty "$TMPDIR"
rm pids

syclink link k.bc -arch=dg2 -o app.img 2>errors &
eventually test -s pids
read -r tool node <pids
kill -STOP "$node"
wait $!
kill -CONT "$node"
expect_in errors 'it was silent for 15 s'
expect_counts aot_built=1 cluster_fallbacks=1
eventually is_gone "$tool"
