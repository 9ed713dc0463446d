#!/usr/bin/env bash
# The store of each release opens whole. Its programs and ours, when they meet, end in a good link.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/released.sh
. "$root/tests/released.sh"
need_dpcpp
has_history || skip "needs the history: run git fetch --unshallow"
link=(icpx -fsycl -fsycl-targets=spir64_x86_64 -shared k.o)
dpcpp_compile k.o -fsycl-targets=spir64_x86_64 <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
void run(int *p) { submit<class K>([=] { *p = 1; }); }
END

old() { "$released" "$@"; }
rows() { sqlite3 "$store/index.db" "SELECT hex(key), hex(data) FROM entries JOIN records USING(id) ORDER BY key"; }
# The job lists go, and they alone quote LIBRARY_PATH.
keys() { rows | grep -v "$(printf quince-5 | basenc --base16)" | cut -d '|' -f 1; }
contents() { find "$store/blobs" -type f -exec sh -c 'for blob; do zstd -dcf "$blob" | md5sum; done' - {} + | sort; }
explained() { "$1" explain app.so --json | jq -S 'del(.build, .built_ahead, .kernels, .critical_path, .advice, (.changes[] | select(.kind == "variable")))'; }

# link_with CLIENT: leaves its messages in ./errors.
link_with() {
    rm -f app.so
    "$1" "${link[@]}" -o app.so >/dev/null 2>errors
    "${link[@]}" -o plain.so &>/dev/null
    cmp plain.so app.so
}

# The daemon is killed, so values are left in its log of writes, and in pages of replaced notes.
leave_values_behind() {
    local daemon number
    daemon=$(old start --json | jq .pid)
    for number in 1 2 3; do GREETING=$(printf "quince-$number %.0s" $(seq 2000)) link_with old; done
    old verify >/dev/null
    explained old >old-explanation
    kill -KILL "$daemon"
    eventually is_gone "$daemon"
    echo 'syclinkd: quince-4' >>"$store/daemon.log"
    grep -qa quince-3 "$store/index.db-wal"
}

check_store_opens_whole() {
    # The driver's job list quotes the first, the loader searches the next, and clang prints the last.
    local -x LIBRARY_PATH=/quince-5 LD_LIBRARY_PATH=/quince-6:/quince-7 CCC_OVERRIDE_OPTIONS=xquince-8
    leave_values_behind
    cp errors old-messages
    cp -r "$store" "$work/as-left"
    expect_equal "$(sqlite3 "$work/as-left/index.db" 'PRAGMA user_version')" "$format"
    store=$work/as-left keys >old-keys
    contents >old-contents
    [[ -s old-keys && -s old-contents ]]
    rm -r "$work/as-left"

    explained syclink | diff old-explanation -
    expect_no_match -rl quince "$store" --exclude='socket*'
    syclink verify >/dev/null
    expect_counts link_misses=1 store_errors=0 store_entries="$(wc -l <old-keys)"
    timeout 30 syclink watch . >watching &
    eventually grep -q 'Watching 1 link' watching
    kill $!
    syclink stop
    keys | diff old-keys -
    contents | diff old-contents -
    # Format 1 does not say what its tools read, so only later results are hits.
    link_with syclink
    expect_counts images_built=$((format == 1)) aot_built=$((format == 1))
    [ "$format" = 1 ] || diff old-messages errors
    syclink stop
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
