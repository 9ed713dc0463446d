#!/usr/bin/env bash
# start, status, stop, the idle exit, and running in the foreground.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
expect_status 1 syclink status
syclink stop
syclink start
daemon=$(daemon_pid)
syclink link a.bc -o app.img
syclink stop
is_gone "$daemon"

syclinkd 2>log &
eventually syclink status
expect_equal "$(daemon_pid)" $!
expect_status 1 syclinkd
expect_in errors 'another daemon'
syclink link a.bc -o app.img
expect_counts link_misses=1 link_hits=1
kill -TERM $!
wait $!

SYCLINK_IDLE_TIMEOUT=1 syclink start
eventually is_gone "$(daemon_pid)"

# stop waits for the work that is running.
fake_tool ocloc <<END
touch $PWD/started; $(after_go); echo binary >"\$out"
END
syclink link a.bc -arch=dg2 -o aot.img &
link=$!
eventually test -e started
syclink stop &
eventually test ! -e "$SYCLINK_DIR/store/socket"
touch go
wait $!
wait "$link"
expect_counts aot_built=1 passthrough=0
