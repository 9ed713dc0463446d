#!/usr/bin/env bash
# A remote changes every key, and explain blames that and not the files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
small_program
start_nginx

link() { syclink link a.bc b.bc twice.bc -o app.img; }
expect_changes() { expect_equal "$(syclink explain --json | jq -c '[.changes[].name]')" "$1"; }
link
SYCLINK_REMOTE=http://127.0.0.1:$nginx_port link
expect_changes '["remote"]'
syclink explain >text
expect_in text 'Links with a remote use other keys'
expect_not_in text "No kernel's code changed"
link
expect_changes '["remote"]'
link
expect_changes '[]'
