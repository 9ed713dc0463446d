#!/usr/bin/env bash
# Work ends, with its children, when its last client leaves; stuck or killed jobs are dealt with.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernels_file a 1
fake_tool ocloc <<END
sleep 100 & echo \$! >$PWD/child
while [ ! -e $PWD/go ]; do sleep 0.05; done; echo binary >"\$out"
END
link=(syclink link -arch=dg2 a.bc -o)
"${link[@]}" gone.img &
eventually test -s child

# Waiting costs no CPU, in the client or the daemon.
ticks() { awk '{ total += $14 + $15 } END { print total }' "/proc/$!/stat" "/proc/$daemon/stat"; }
daemon=$(daemon_pid)
before=$(ticks)
sleep 1 # the time over which CPU is measured
[ $(($(ticks) - before)) -lt 10 ]

kill -KILL $!
expect_status 137 wait $!
eventually is_gone "$(<child)"
eventually is_empty "$SYCLINK_DIR/store/tmp"
expect_absent gone.img

# A second client keeps the job alive, and gets its result.
rm child
"${link[@]}" first.img &
first=$!
eventually test -s child
child=$(<child)
syclink status --follow --json >events &
eventually test -s events
"${link[@]}" second.img &
eventually grep -q link_started events
has_joined() { syclink status --json | jq -e '.jobs_joined == 1'; }
eventually has_joined
kill -KILL "$first"
expect_status 137 wait "$first"
# The loop that accepts this client has then seen the first one hang up.
syclink status >/dev/null
touch go
wait $!
expect_equal "$(<child)" "$child"
expect_counts aot_built=1
eventually is_gone "$child"

fake_tool ocloc <<<'sleep 100'
SYCLINK_TOOL_TIMEOUT=1 expect_error 'ocloc was stopped after 1 s' -arch=dg2 a.bc

# The kernel kills with SIGKILL when memory runs out. Jobs last long enough for company to be seen.
kernels_file b 4
counting_tool "if mkdir $PWD/killed 2>/dev/null; then rm \$mark; cksum <image.spv >$PWD/victim; kill -KILL \$\$; fi; sleep 0.2
    [ \"\$(cksum <image.spv)\" != \"\$(cat $PWD/victim)\" ] || ls $PWD/running | wc -l >$PWD/company"
aot_link b
expect_counts memory_retries=1 aot_built=4
expect_equal "$(<company)" 1
fake_tool ocloc <<<'kill -KILL $$'
expect_status 137 syclink link -arch=dg2 a.bc -o failed.img

syclink stop
SYCLINK_ENGINE_TIMEOUT=1 SYCLINK_JOBS=1 syclink start
syclink link a.bc -o app.img
syclink clean >/dev/null
syclink link a.bc -o app.img
engine=$(pgrep -P "$(daemon_pid)")
has_worker() { worker=$(pgrep -P "$engine") && [[ $(ps -o stat= -p "$worker") == S* ]]; }
eventually has_worker
kill -STOP "$worker"
expect_error 'b.bc: LLVM was stopped after 1 s' b.bc
eventually is_gone "$worker"
syclink link b.bc -o app.img
