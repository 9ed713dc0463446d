#!/usr/bin/env bash
# Malformed requests are refused without harm, and a client of another build is not served.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
syclink start
daemon=$(daemon_pid)
id=$(syclink status --json | jq -r .build)
socket=$SYCLINK_DIR/store/socket
u32() { printf '%b' "$(printf '\\x%02x' $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16 & 255)) $(($1 >> 24)))"; }
# request VERSION BUILD COMMAND ARGUMENT [MORE FIELDS]
request() {
    echo "build_id: '$2' command: '$3' args: '$4' cwd: '/' ${5:-}" |
        protoc -I"$root" --encode=Request proto/messages.proto >payload
    printf SYLK && u32 $(($1 | 1 << 16)) && u32 "$(stat -c %s payload)" && u32 0 && cat payload
}

request 3 "$id" stats --json | raw-client "$socket" >answer
expect_in answer '"link_hits": 0'
request 3 "$id" dance now | raw-client "$socket" >answer
expect_in answer "unknown command 'dance'"
echo 'GET / HTTP/1.1 and so on' | raw-client "$socket" >answer
expect_in answer 'not the syclink protocol'
{ printf SYLK && u32 $((3 | 1 << 16)) && u32 2000000000 && u32 0; } | raw-client "$socket" >answer
expect_in answer 'may hold 64 MiB'
{ printf SYLK && u32 $((3 | 1 << 16)) && u32 3 && u32 0 && printf abc; } | raw-client "$socket" >answer
expect_in answer 'well-formed request'

# Another build may ask for the status. An earlier protocol and a speculative link are declined.
request 3 other status --json | raw-client "$socket" >answer
expect_in answer "\"pid\": $daemon"
request 1 other stats --json | raw-client "$socket" >answer
expect_in answer 'the daemon is of another build'
request 3 other links / 'is_speculative: true' | raw-client "$socket" >answer
expect_in answer 'the daemon is of another build'
expect_equal "$(daemon_pid)" "$daemon"

# A client of a later protocol is told MSG_OUTDATED, and the daemon makes way.
request 4 "$id" stats --json | raw-client "$socket" >answer
expect_equal "$(od -An -j6 -N2 -tu2 answer | xargs)" 66
eventually is_gone "$daemon"
