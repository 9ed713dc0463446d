#!/usr/bin/env bash
# The store of each release opens whole. Its programs and ours, when they meet, end in a good link.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/released.sh
. "$root/tests/released.sh"
need_dpcpp
has_history || skip "needs the history: run git fetch --unshallow"
dpcpp_compile k.o <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
void run(int *p) { submit<class K>([=] { *p = 1; }); }
END
icpx -fsycl -shared k.o -o plain.so

old() { "$released" "$@"; }
rows() { sqlite3 "$store/index.db" "SELECT hex(key), hex(data) FROM entries JOIN records USING(id) ORDER BY key"; }
contents() { find "$store/blobs" -type f -exec sh -c 'for blob; do zstd -dcf "$blob" | md5sum; done' - {} + | sort; }
explained() { "$1" explain app.so --json | jq -S 'del(.kernels, .critical_path, .advice)'; }

# link_with CLIENT: leaves its messages in ./errors.
link_with() {
    rm -f app.so
    "$1" icpx -fsycl -shared k.o -o app.so 2>errors
    cmp plain.so app.so
}

check_store_opens_whole() {
    local entries
    link_with old
    old verify >old-report
    explained old >old-explanation
    entries=$(old stats --json | jq .store_entries)
    old stop
    expect_equal "$(sqlite3 "$store/index.db" 'PRAGMA user_version')" "$format"
    rows >old-rows
    contents >old-contents
    [[ -s old-rows && -s old-contents ]]

    explained syclink | diff old-explanation -
    syclink verify | diff old-report -
    expect_counts link_misses=1 store_errors=0 store_entries="$entries"
    syclink stop
    rows | diff old-rows -
    contents | diff old-contents -
}

check_its_daemon_makes_way() {
    local daemon
    daemon=$(old start --json | jq .pid)
    link_with syclink
    expect_empty_file errors
    eventually is_gone "$daemon"
}

check_our_daemon_declines() {
    local daemon
    daemon=$(daemon_pid)
    link_with old
    expect_in errors 'the daemon is of another build'
    expect_equal "$(daemon_pid)" "$daemon"
    syclink stop
}

# One that systemd has started does not make way.
check_its_daemon_declines() {
    mkdir -p "$SYCLINK_DIR/store"
    systemd-socket-activate -l "$SYCLINK_DIR/store/socket" -E SYCLINK_DIR -E SYCLINK_CONFIG "${released}d" 2>daemon-log &
    eventually test -S "$SYCLINK_DIR/store/socket"
    link_with syclink
    old stop
    wait $!
    expect_in errors 'linking without the cache'
}

for format in "${!released_commits[@]}"; do
    build_released "${released_commits[format]}"
    SYCLINK_DIR=$work/stored-$format
    store=$SYCLINK_DIR/store
    check_store_opens_whole
    SYCLINK_DIR=$work/running-$format
    check_its_daemon_makes_way
    check_our_daemon_declines
    SYCLINK_DIR=$work/activated-$format
    check_its_daemon_declines
done
