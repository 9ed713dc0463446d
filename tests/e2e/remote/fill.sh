#!/usr/bin/env bash
# A warm store fills a remote that lacks its results, without holding up a hit; flush tells of losses.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
small_program
start_nginx "location /closed/ { if (-f $work/closed) { return 403; } }"
server=http://127.0.0.1:$nginx_port
# ls asks for TIME_STYLE, and prints it.
fake_tool ocloc <<<"$worth_uploading; { cat image.spv; ls -log image.spv; } >\"\$out\""
link() { syclink link a.bc b.bc twice.bc -arch=dg2 -o app.img; }
elsewhere() { SYCLINK_DIR=$work/elsewhere "$@"; }
entries() { find "$work/www/$1/ac" -type f | wc -l; }

export SYCLINK_REMOTE=$server/new TIME_STYLE=+plain
SYCLINK_REMOTE_READ_ONLY=1 link
SYCLINK_REMOTE_READ_ONLY=1 link
syclink flush
expect_counts link_misses=1 link_hits=1 remote_uploads=0

kill -STOP "$nginx_pid"
link 2>errors
expect_empty_file errors
expect_equal "$(syclink status --json | jq '.uploads_queued > 0')" true
kill -CONT "$nginx_pid"
syclink flush
expect_counts link_hits=1 remote_uploads=5 remote_misses=0 remote_errors=0

# Later hits ask nothing. A new daemon asks once, and replaces only what is damaged.
: >"$work/access.log"
link
syclink flush
expect_empty_file "$work/access.log"
syclink stop
for entry in "$work"/www/new/ac/*; do :; done
echo damaged >"$entry"
link
syclink flush
expect_counts remote_uploads=1

# Another machine finds the whole link, and after an edit its parts.
mv app.img first.img
elsewhere link
cmp first.img app.img
cp b.bc old-b.bc
kernel B 'id + 20' | sycl b
SYCLINK_REMOTE_READ_ONLY=1 elsewhere link
elsewhere expect_counts link_hits=1 images_built=1 aot_built=1 remote_hits=3
mv old-b.bc b.bc

SYCLINK_REMOTE_NAMESPACE=branch link
syclink flush
expect_counts link_hits=1 remote_uploads=5

# A variant goes beside the one that the remote has, where other machines seek it.
TIME_STYLE=+spicy SYCLINK_REMOTE=$server/other link
TIME_STYLE=+spicy link
syclink flush
expect_equal "$(entries new)" 13
elsewhere syclink clean >/dev/null
for style in spicy plain; do TIME_STYLE=+$style elsewhere link; done
elsewhere expect_counts link_hits=2 remote_hits=2

# What was lost is tried again by the next hit.
export SYCLINK_REMOTE=$server/closed
touch "$work/closed"
link
syclink flush 2>errors
expect_in errors 'HTTP 403'
rm "$work/closed"
syclink doctor >findings
link
syclink flush
expect_equal "$(entries closed)" 5

# Only a strict flush fails for a loss, and only once.
syclink flush --strict
touch "$work/closed"
SYCLINK_REMOTE_NAMESPACE=branch link
expect_status 1 syclink flush --strict
expect_in errors "not uploaded to $server/closed: GET got HTTP 403"
expect_in errors 'syclink: error: '
syclink flush --strict
SYCLINK_REMOTE=unknown://remote link 2>errors
expect_status 1 syclink flush --strict
expect_in errors 'its settings are wrong'
syclink stop
syclink flush --strict
expect_status 1 syclink flush --stritc
expect_in errors "takes no '--stritc'"
