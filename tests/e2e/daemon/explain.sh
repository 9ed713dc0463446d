#!/usr/bin/env bash
# explain names what changed and what it cost; status and the terminal show work in progress.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
expect_status 1 syclink explain
syclink link a.bc b.bc twice.bc -o app.img
syclink explain >text
expect_in text 'first link'

kernel B 'id + 11' | sycl b
syclink link a.bc b.bc twice.bc --allow-undefined -o ./app.img
syclink link b.bc -o other.img
syclink explain app.img >text
expect_in text 'app.img: miss'
expect_in text 'input b.bc changed'
expect_in text 'option --allow-undefined added'
expect_in text "kernel 'B' in b.bc"
expect_in text "kernel 'B' rebuilt"
expect_not_in text a.bc
expect_not_in text "'A'"
syclink explain app.img --json --trace trace.json >json
expect_equal "$(jq -c '[.outcome, .work.image, .changes[1].name]' json)" '["miss",{"built":1,"reused":1},"b.bc"]'
expect_equal "$(jq -c '[.traceEvents[] | select(.ph == "X" and .dur > 0) | .cat]' trace.json)" '["link","summary","image","output part"]'
expect_status 1 syclink explain never.img
expect_not_in text 'order of the inputs'

# A new order is named beside other changes too.
syclink link b.bc a.bc twice.bc -o app.img
syclink explain app.img >text
expect_in text 'option --allow-undefined removed'
expect_in text 'order of the inputs and options changed'

slow_tool() {
    fake_tool ocloc <<END
# version $1
while [ ! -e $PWD/go ]; do sleep 0.05; done; sleep $2; echo binary >"\$out"
END
}
syclink stop
export SYCLINK_JOBS=1
syclink status --follow --json >events &
follower=$!
eventually test -s events
slow_tool 1 0
syclink link a.bc b.bc twice.bc -arch=dg2 -o app.img &
has_jobs() { [ "$(syclink status --json | jq -c '[.jobs[].state]')" = '["running","queued"]' ]; }
eventually has_jobs
syclink status >text
expect_in text "kernel 'A' in a.bc, for $PWD/app.img"
touch go
wait $!
eventually grep -q link_finished events
expect_equal "$(jq -r 'select(.event == "progress") | "\(.done)/\(.total)"' events | xargs)" '0/2 1/2 2/2'

# script gives the command a terminal. The tools take real time, since the line appears after 1 s.
link='syclink link a.bc b.bc twice.bc -arch=dg2 -o app.img'
slow_tool 2 0.9
TERM=xterm script -qec "env -u MAKELEVEL $link" /dev/null >terminal
expect_in terminal 'aot 1 of 2 done, about'
syclink explain >text
expect_in text 'tool ocloc changed'
expect_equal "$(syclink explain --json | jq -c '[.critical_path[] | select(.kind == "aot")] | length')" 2
slow_tool 3 0.9
TERM=xterm script -qec "env MAKELEVEL=1 $link" /dev/null >terminal
expect_empty_file terminal

syclink stop
wait "$follower"
