#!/usr/bin/env bash
# Each HTTP status means what it does to Bazel's client and to bazel-remote.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
kernel B 'id + 10' | sycl b
rules=
for status in 200 201 202 204 206 400 401 403 404 408 410 413 429 500 501 502 503 504 507; do
    rules+="location /get$status/ { return $status; }"
    rules+="location /put$status/ { if (\$request_method = PUT) { return $status; } }"
done
start_nginx "$rules"

# link_against PATH: each path is a remote of its own, with its own pauses.
link_against() {
    syclink clean >/dev/null
    SYCLINK_REMOTE=http://127.0.0.1:$nginx_port/$1 syclink link b.bc -o app.img 2>errors
}
has_requests() { [ "$(grep -c "^$1" "$work/access.log")" = "$2" ]; }

export SYCLINK_REMOTE_READ_ONLY=1
for miss in 204 404 410; do
    link_against get$miss
    expect_empty_file errors
    expect_counts remote_errors=0
done
for overload in 408 429 500 502 503 504 507; do
    link_against get$overload
    expect_counts remote_errors=1
    eventually has_requests "GET /get$overload/" 2
done
for refusal in 206 400 401 403 501; do
    link_against get$refusal
    expect_in errors "GET got HTTP $refusal"
    expect_counts remote_errors=1
    eventually has_requests "GET /get$refusal/" 1
done

unset SYCLINK_REMOTE_READ_ONLY
for success in 200 201 202 204; do
    link_against put$success
    syclink flush
    expect_counts remote_errors=0 remote_uploads_lost=0
done
for refusal in 206 400 413; do
    link_against put$refusal
    syclink flush 2>errors
    expect_in errors "PUT got HTTP $refusal"
    expect_counts remote_uploads=0
done

# bazel-remote answers 507 while it has too many uploads at once.
restart_nginx "location /cas/ { dav_methods PUT; if (-f $work/full) { return 507; } }"
touch "$work/full"
link_against ''
eventually grep -q '^PUT /cas/.* 507 ' "$work/access.log"
rm "$work/full"
syclink flush
expect_counts remote_errors=0 remote_uploads_lost=0
