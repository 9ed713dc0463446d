#!/usr/bin/env bash
# nginx's WebDAV as the remote cache, and the layout that bazel-remote asks for.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port/team/
expect_sharing

# Each object is named by its SHA-256. Each entry is an ActionResult, written after what it names.
expect_equal "$(grep -cvE '^(GET|PUT) /team/(ac|cas)/[0-9a-f]{64} ' "$work/access.log" || true)" 0
for object in "$work"/www/team/cas/*; do expect_equal "$(sha256sum <"$object" | cut -c-64)" "${object##*/}"; done
for entry in "$work"/www/team/ac/*; do
    protoc --decode=bazel.ActionResult -I "$root/cache/remote" action_result.proto <"$entry" >decoded
    expect_in decoded 'stdout_raw: "SYLR\001\000\000\000(\265/\375'
    object=$(sed -n 's/ *hash: "\(.*\)"/\1/p' decoded)
    expect_in decoded "size_bytes: $(stat -c %s "$work/www/team/cas/$object")"
    zstd -tq <"$work/www/team/cas/$object"
    grep -E "^PUT .*($object|${entry##*/})" "$work/access.log" | sed -n 1p >first
    expect_in first /cas/
done

next_machine
SYCLINK_REMOTE_NAMESPACE='another branch' link_and_compare -arch=dg2
expect_counts remote_hits=0 aot_built=2

next_machine
: >"$work/access.log"
kernel B 'id + 30' | sycl b
SYCLINK_REMOTE_READ_ONLY=1 link_and_compare
SYCLINK_REMOTE_READ_ONLY=1 syclink doctor >findings
expect_counts remote_hits=1 images_built=1
next_machine
expect_not_in "$work/access.log" PUT

# Many images share few connections.
kernels_file many 60
syclink link many.bc --module-split-mode=kernel -o many.img
syclink flush
[ "$(cut -d' ' -f4 "$work/access.log" | sort -u | wc -l)" -le 40 ]
next_machine
syclink link many.bc b.bc --module-split-mode=kernel -o many.img
expect_counts images_built=1 remote_hits=60
syclink stats --prometheus >metrics
expect_in metrics '# TYPE syclink_remote_hits_total counter'

# A speculative link finds the remote's password, although the store has not kept it.
export SYCLINK_REMOTE=http://user:sesame@127.0.0.1:$nginx_port/team
syclink link b.bc -o watched.img
syclink watch . >watching &
watcher=$!
eventually grep -q Watching watching
syclink flush
syclink stats --zero >/dev/null
kernel B 'id + 40' | sycl b
has_uploaded() { [ "$(counter remote_uploads)" -ge 2 ]; }
eventually has_uploaded
kill "$watcher"
syclink link b.bc -o watched.img
expect_counts link_hits=1
