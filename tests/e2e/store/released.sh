#!/usr/bin/env bash
# The first release, built from the history, meets this one: by its store, its remote entries and
# its client.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/servers.sh
. "$root/tests/servers.sh"
# shellcheck source=tests/released.sh
. "$root/tests/released.sh"
cleanups+=(stop_servers)
has_history || skip "needs the history: run git fetch --unshallow"
build_released None
old() { "$released" "$@"; }
store=$SYCLINK_DIR/store
rows() { sqlite3 "$store/index.db" "SELECT hex(key), hex(data) FROM entries JOIN records USING(id) ORDER BY key"; }
contents() { find "$store/blobs" -type f -exec sh -c 'for blob; do zstd -dcf "$blob" | md5sum; done' - {} + | sort; }
small_program
kernels_file many 60
inputs=(a.bc b.bc twice.bc many.bc)

start_nginx
remote=http://127.0.0.1:$nginx_port
SYCLINK_REMOTE=$remote old link "${inputs[@]}" -o shared.img
old link "${inputs[@]}" -o old.img
old flush
old verify >old-report
old explain old.img --json | jq -S . >old-explanation
entries=$(old stats --json | jq .store_entries)
old stop
expect_equal "$(sqlite3 "$store/index.db" 'PRAGMA user_version')" 1
rows >old-rows
contents >old-contents

# Its store opens whole, and the next link has it compressed.
syclink explain old.img --json | jq -S 'del(.kernels, .critical_path, .advice)' | diff old-explanation -
syclink verify | diff old-report -
expect_counts link_misses=2 store_errors=0 store_entries="$entries"
syclink stop
rows | diff old-rows -
syclink link b.bc -o other.img
syclink stop
compgen -G "$store/blobs/*/*.zst" >/dev/null
expect_equal "$(contents | comm -23 old-contents -)" ''
syclink link "${inputs[@]}" -o new.img
syclink stop

# It links without the new store, and leaves that alone.
snapshot() {
    sqlite3 "$store/index.db" 'PRAGMA user_version' .dump
    find "$store/blobs" -type f -exec md5sum {} + | sort
}
snapshot >before
old link "${inputs[@]}" -o uncached.img 2>errors
expect_in errors 'from a newer syclink'
cmp old.img uncached.img
snapshot | diff before -

# Its remote entries can be read, and still serve it after we have used that remote.
for entry in "$work"/www/ac/*; do remote-entry "$entry"; done >objects
[ -s objects ]
while read -r object digest; do
    expect_equal "$(zstd -dc "$work/www/$object" | sha256sum)" "$digest  -"
done <objects
SYCLINK_REMOTE=$remote syclink link "${inputs[@]}" -o app.img
syclink flush
cmp new.img app.img
expect_counts remote_errors=0 remote_uploads_lost=0
syclink stop
SYCLINK_DIR=$work/another SYCLINK_REMOTE=$remote old link "${inputs[@]}" -o fetched.img
cmp shared.img fetched.img
expect_equal "$(SYCLINK_DIR=$work/another old stats --json | jq .link_hits)" 1
SYCLINK_DIR=$work/another old stop

# A daemon that systemd has started does not make way for its client, but serves it.
systemd-socket-activate -l "$store/socket" -E SYCLINK_DIR -E SYCLINK_CONFIG "$build/bin/syclinkd" 2>daemon-log &
eventually test -S "$store/socket"
old link "${inputs[@]}" -o served.img 2>errors
expect_empty_file errors
cmp new.img served.img
expect_status 1 old link a.bc -o failed.img
expect_in errors "undefined device function 'twice(int)'"
need_dpcpp
dpcpp_compile k.o <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
void run(int *p) { submit<class K>([=] { *p = 1; }); }
END
icpx -fsycl -shared k.o -o plain.so
old icpx -fsycl -shared k.o -o served.so
cmp plain.so served.so
expect_equal "$(old status --json | jq .pid)" $!
expect_equal "$(old stats --json | jq -c '[.link_hits, .link_misses, .link_errors, .passthrough]')" '[1,1,1,0]'
old stop
wait $!
