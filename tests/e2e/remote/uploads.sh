#!/usr/bin/env bash
# Uploads do not hold up a link, and flush and stop lose none.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
small_program
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
entries() { find "$work/www" -path '*/ac/*' -type f | wc -l; }

# The tool stops the server after the last lookup. The link ends all the same, and what it has queued
# outlives the store's entries.
fake_tool ocloc <<<"$worth_uploading; kill -STOP $nginx_pid; cp image.spv \"\$out\""
for finisher in flush stop signal; do
    rm -rf "${work:?}"/www/*
    next_machine
    syclink link b.bc -arch=dg2 -o app.img
    [ "$(syclink status --json | jq .uploads_queued)" -ge 2 ]
    syclink clean >/dev/null
    daemon=$(daemon_pid)
    if [ $finisher = signal ]; then kill "$daemon"; else syclink $finisher & fi
    sleep 0.3 # the time in which it must not end
    if [ $finisher = signal ]; then ! is_gone "$daemon" || fail "it did not wait"; else kill -0 $!; fi
    kill -CONT "$nginx_pid"
    if [ $finisher = signal ]; then eventually is_gone "$daemon"; else wait $!; fi
    expect_equal "$(entries)" 3
done
PATH=${PATH#*:}

# The directory in which they wait may be deleted between links.
link_and_compare
syclink flush
rm -rf "$SYCLINK_DIR/store/tmp"
syclink stats --zero >/dev/null
syclink link a.bc twice.bc -o app.img
syclink flush
expect_counts remote_uploads=1 remote_uploads_lost=0

# expect_lost TEXT: and no entry names a blob that is not there.
expect_lost() {
    rm -rf "${work:?}"/www/*
    next_machine
    link_and_compare
    syclink flush 2>errors
    expect_in errors '3 results were not uploaded'
    expect_in errors "$1"
    expect_equal "$(entries)" 0
    expect_counts remote_uploads=0 remote_uploads_lost=3
}
restart_nginx 'location /cas/ { client_max_body_size 100; dav_methods PUT; }'
expect_lost 'HTTP 413'
# A job that is run again fails again, until the server takes them.
link_and_compare
expect_status 1 syclink flush --strict
restart_nginx ''
link_and_compare
syclink flush --strict
expect_equal "$(entries)" 3
restart_nginx 'location / { limit_except GET { deny all; } }'
expect_lost 'HTTP 403'
expect_status 1 syclink doctor >findings
expect_in findings 'set remote_read_only'

# A server that is busy for a moment gets them later.
restart_nginx "if (-f $work/busy) { return 429; }"
fake_tool ocloc <<<"$worth_uploading; touch $work/busy; cp image.spv \"\$out\""
next_machine
syclink link b.bc -arch=dg2 -o app.img
eventually grep -q '^PUT .* 429 ' "$work/access.log"
rm "$work/busy"
syclink flush
expect_counts remote_uploads=3 remote_uploads_lost=0
PATH=${PATH#*:}

# Images that take less than a round trip are neither sought nor sent; the whole link is.
start_delay "$nginx_port" 180
kernels_file many 30
next_machine
SYCLINK_REMOTE=http://127.0.0.1:$delayed_port syclink link many.bc --module-split-mode=kernel -o many.img
syclink flush
[ "$(counter remote_skipped)" -ge 10 ]
[ "$(counter remote_uploads)" -le 10 ]
next_machine
syclink link many.bc --module-split-mode=kernel -o again.img
expect_counts link_hits=1 remote_hits=1
