#!/usr/bin/env bash
# A dead, slow or lying remote holds up one link briefly, and none after it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
small_program
# A daemon that stops waits for uploads, which have far more patience.
export SYCLINK_REMOTE_READ_ONLY=1
expect_one_wait() {
    next_machine
    link_and_compare
    expect_in errors "linking without the remote cache $SYCLINK_REMOTE: $1"
    expect_counts images_built=2 remote_errors=1
    syclink clean >/dev/null
    link_and_compare
    expect_empty_file errors
    expect_counts images_built=2 remote_errors=0 remote_misses=0 remote_skipped=3
    syclink explain >explanation
    expect_in explanation 'The remote cache is paused'
}

start_nginx
near=http://127.0.0.1:$nginx_port
export SYCLINK_REMOTE=$near
SYCLINK_REMOTE_READ_ONLY=0 link_and_compare
syclink flush

kill -STOP "$nginx_pid"
expect_one_wait 'it is too slow'
expect_status 1 syclink doctor >findings
expect_in findings 'too slow'
kill -CONT "$nginx_pid"
syclink doctor >findings
expect_in findings 'was paused'

# Each answer comes in time, but they add up.
start_delay "$nginx_port" 650
SYCLINK_REMOTE=http://127.0.0.1:$delayed_port SYCLINK_REMOTE_NAMESPACE=empty expect_one_wait 'it is too slow'

restart_nginx 'location /cas/ { limit_rate 20; }'
expect_one_wait 'it is too slow'
restart_nginx 'return 302 /elsewhere;'
expect_one_wait 'GET got HTTP 302'
restart_nginx 'return 503;'
: >"$work/access.log"
expect_one_wait 'GET got HTTP 503'
expect_equal "$(wc -l <"$work/access.log")" 2

restart_nginx 'return 200 "<html>Please log in</html>";'
next_machine
link_and_compare
expect_counts images_built=2 remote_errors=3
expect_status 1 syclink doctor >findings
expect_in findings 'entries that do not exist'
SYCLINK_REMOTE=ftp://127.0.0.1:$nginx_port expect_remote_trouble 'its scheme must be one of http, https, s3, redis'

# It is tried again in the background, and then used.
stop_server "$nginx_pid"
expect_one_wait 'Failed to connect'
start_nginx
hits_again() { syclink clean && syclink link a.bc b.bc twice.bc -o app.img && [ "$(counter remote_hits)" -gt 0 ]; }
eventually hits_again
