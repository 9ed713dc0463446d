#!/usr/bin/env bash
# Redis as the remote cache: passwords, users, TLS, and what it refuses.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need redis-server
make_certificates
port=$(free_port) tls_port=$(free_port)
serve "$port" redis-server --bind 127.0.0.1 --port "$port" --save '' --dir "$work" --requirepass sesame-1 \
    --tls-port "$tls_port" --tls-cert-file "$work/server.pem" --tls-key-file "$work/server.key" --tls-auth-clients no
redis_pid=$server_pid
redis() { REDISCLI_AUTH=sesame-1 redis-cli -p "$port" -n 3 "$@"; }
export SYCLINK_REMOTE=redis://127.0.0.1:$port/3 SYCLINK_REMOTE_PASSWORD=sesame-1
expect_sharing
syclink flush
expect_equal "$(redis keys 'syclink:ac/*' | wc -l)" 8

# The server has closed the connections that the daemon kept.
redis client kill type normal >/dev/null
syclink clean >/dev/null
syclink stats --zero >/dev/null
link_and_compare -arch=dg2
expect_counts remote_hits=1 remote_errors=0
expect_kept_secret sesame

redis acl setuser reader on '>sesame-2' '~syclink:*' +get +select >/dev/null
next_machine
SYCLINK_REMOTE=rediss://reader@127.0.0.1:$tls_port/3 SYCLINK_REMOTE_PASSWORD=sesame-2 SYCLINK_REMOTE_CA_FILE=../ca.pem \
    link_and_compare -arch=dg2
expect_counts remote_hits=1
# Not the system's authorities: under a sanitizer, reading those outlasts the doctor's patience.
SYCLINK_REMOTE=rediss://127.0.0.1:$tls_port/3 SYCLINK_REMOTE_CA_FILE=$work/other-ca.pem expect_remote_trouble certificate
SYCLINK_REMOTE_PASSWORD=sesame-3 expect_remote_trouble WRONGPASS
expect_kept_secret sesame
SYCLINK_REMOTE_PASSWORD='' expect_remote_trouble NOAUTH
SYCLINK_REMOTE=redis://127.0.0.1:$port/cache expect_remote_trouble 'number of a database'

kill -STOP "$redis_pid"
SYCLINK_REMOTE_READ_ONLY=1 expect_remote_trouble 'too slow'
kill -CONT "$redis_pid"

# A value over the server's limit is lost alone. A full server still gives hits.
next_machine
redis config set proto-max-bulk-len 1mb >/dev/null
(
    fake_tool ocloc <<<"head -c 3000000 /dev/urandom >\"\$out\""
    syclink link b.bc -arch=dg2 -o large.img
)
syclink flush 2>errors
expect_in errors '2 results were not uploaded'
next_machine
redis config set maxmemory 1 >/dev/null
kernel B 'id + 30' | sycl b
link_and_compare
syclink flush 2>errors
expect_in errors 'SET got OOM'
expect_counts remote_hits=1 remote_uploads=0 remote_uploads_lost=2

start_nginx
SYCLINK_REMOTE=redis://127.0.0.1:$nginx_port expect_remote_trouble 'does not speak the Redis protocol'
