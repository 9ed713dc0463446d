#!/usr/bin/env bash
# Redis and Valkey: users without a password, and servers that are not set up as the URL expects.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need redis-server
valkey=$TOOLCHAIN/valkey/bin/valkey-server
[ -x "$valkey" ] || skip "needs Valkey: install micromamba and rerun"
kernel B 'id + 10' | sycl b

start_server() {
    port=$(free_port)
    serve "$port" "$server" --bind 127.0.0.1 --port "$port" --save '' --dir "$(mktemp -d)" "$@"
}
redis() { redis-cli -p "$port" "$@" >/dev/null; }
# expect_finding URL TEXT
expect_finding() {
    SYCLINK_REMOTE=$1 expect_status 1 syclink doctor >findings
    expect_in findings "$2"
    expect_not_in findings sesame
}

for server in redis-server "$valkey"; do
    start_server
    expect_finding "redis://:sesame@127.0.0.1:$port" 'the server wants no password'
    expect_finding "redis://127.0.0.1:$port/99" 'has no database of that number'
    expect_finding "redis://stranger@127.0.0.1:$port" 'the user is unknown'
    redis replicaof 127.0.0.1 "$port"
    expect_finding "redis://127.0.0.1:$port" 'it is a replica'
    redis replicaof no one

    redis acl setuser builder on nopass '~syclink:*' +get +set
    redis acl setuser default off
    expect_finding "redis://127.0.0.1:$port" 'set remote_password'
    SYCLINK_REMOTE=redis://builder@127.0.0.1:$port syclink link b.bc -o built.img
    next_machine
    SYCLINK_REMOTE=redis://builder@127.0.0.1:$port syclink link b.bc -o fetched.img
    expect_counts link_hits=1 remote_hits=1 remote_errors=0
    cmp built.img fetched.img
    next_machine

    start_server --cluster-enabled yes --cluster-port "$(free_port)"
    expect_finding "redis://127.0.0.1:$port" 'Redis Cluster is not supported'
done
