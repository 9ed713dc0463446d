#!/usr/bin/env bash
# TLS is verified, and tokens and passwords get in without being written down.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
make_certificates
tls="ssl_certificate $work/server.pem; ssl_certificate_key $work/server.key;"
start_nginx "$tls if (\$http_authorization != 'Bearer sesame-1') { return 401; }" ssl
export SYCLINK_REMOTE=https://127.0.0.1:$nginx_port SYCLINK_REMOTE_CA_FILE=../ca.pem SYCLINK_REMOTE_TOKEN=sesame-1
expect_sharing
expect_kept_secret sesame

SYCLINK_REMOTE_CA_FILE='' expect_remote_trouble 'certificate'
SYCLINK_REMOTE=https://localhost:$nginx_port expect_remote_trouble "'localhost'"
SYCLINK_REMOTE_TOKEN=sesame-2 expect_remote_trouble 'HTTP 401: check the credentials'
# One client's bad token does not pause the remote for another.
link_and_compare -arch=dg2
expect_counts remote_hits=1
expect_kept_secret sesame

unset SYCLINK_REMOTE_TOKEN
export SYCLINK_REMOTE_TOKEN_FILE='my token'
expect_remote_trouble 'cannot read my token'
printf 'sesame-1\nInjected: header\n' >'my token'
expect_remote_trouble 'my token must be one line'
printf '\357\273\277sesame-1 \r\n' >'my token'
link_and_compare -arch=dg2
expect_counts remote_hits=1
unset SYCLINK_REMOTE_TOKEN_FILE

echo 'ci:{PLAIN}sesame/@3' >"$work/users"
restart_nginx "$tls auth_basic cache; auth_basic_user_file $work/users;" ssl
echo 'sesame/@3' >password
for way in "SYCLINK_REMOTE=https://ci:sesame%2F%403@127.0.0.1:$nginx_port" SYCLINK_REMOTE_PASSWORD=sesame/@3 SYCLINK_REMOTE_PASSWORD_FILE=password; do
    next_machine
    export SYCLINK_REMOTE=https://ci@127.0.0.1:$nginx_port "${way?}"
    link_and_compare -arch=dg2
    expect_counts remote_hits=1
    expect_kept_secret sesame
    unset "${way%%=*}"
done
export SYCLINK_REMOTE=https://ci:sesame/@3@127.0.0.1:$nginx_port
expect_remote_trouble 'cannot use the remote cache https://(hidden)@127.0.0.1'
expect_kept_secret sesame
