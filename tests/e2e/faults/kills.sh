#!/usr/bin/env bash
# SIGKILL of the daemon, an engine or a client at any moment ends in a correct link.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
for name in a b c; do kernels_file "$name" 6; done
link=(syclink link a.bc b.bc c.bc --module-split-mode=kernel -o)
SYCLINK_DISABLE=1 "${link[@]}" expected.img

RANDOM=7
for round in $(seq "${KILL_ROUNDS:-45}"); do
    syclink clean >/dev/null
    daemon=$(daemon_pid)
    rm -f app.img
    "${link[@]}" app.img 2>/dev/null &
    client=$!
    printf -v pause '0.%03d' $((RANDOM % 90))
    sleep "$pause" # picks the moment; any must do
    case $((round % 3)) in
    0) victim=$daemon ;;
    1) victim=$(pgrep -n -P "$(pgrep -d, -P "$daemon" || echo "$daemon")" || true) ;;
    2) victim=$client ;;
    esac
    [ -z "$victim" ] || kill -KILL "$victim" 2>/dev/null || true
    status=0
    wait "$client" 2>/dev/null || status=$?
    [[ $status == 0 || ($status == 137 && $victim == "$client") ]] || fail "status $status in round $round"
    [[ $victim == "$client" && ! -e app.img ]] || cmp expected.img app.img
    "${link[@]}" app.img
    cmp expected.img app.img
done

# What a killed daemon leaves is collected by the next.
store=$SYCLINK_DIR/store
kill -KILL "$(daemon_pid)"
mkdir -p "$store/blobs/00" "$store/tmp/left"
orphan=$store/blobs/00/$(printf '0%.0s' {1..32})
touch "$orphan" "$store/tmp/left/file"
syclink start
eventually test ! -e "$orphan"
is_empty "$store/tmp"
syclink verify
