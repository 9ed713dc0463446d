#!/usr/bin/env bash
# A damaged, oversized or foreign entry is a miss, and the next upload heals it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
small_program
link_and_compare
next_machine

# spoil FOLDER COMMAND...: runs it on each object there.
spoil() {
    local object
    for object in "$work/www/$1"/*; do "${@:2}" "$object"; done
}
expect_miss_then_hit() {
    link_and_compare
    expect_empty_file errors
    expect_counts images_built=2 remote_hits=0 "$@"
    next_machine
    link_and_compare
    expect_counts link_hits=1 remote_hits=1 remote_errors=0
    next_machine
}
flip_last_bit() { perl -0777 -i -pe 'substr($_, -1) ^= "\x01"' "$1"; }
other_content() { echo other | zstd -q >"$1"; }
bomb() { head -c 20000000 /dev/zero | zstd -q -19 >"$1"; }
later_version() { perl -0777 -i -pe 's/SYLR\x01/SYLR\x02/' "$1"; }
bazel_entry() { echo 'stdout_raw: "built"' | protoc --encode=bazel.ActionResult -I "$root/cache/remote" action_result.proto >"$1"; }

for damage in flip_last_bit 'truncate -s 40' 'truncate -s 0' 'truncate -s 1G' later_version bazel_entry; do
    # shellcheck disable=SC2086 # A command and its arguments.
    spoil ac $damage
    expect_miss_then_hit remote_errors=3
done
for damage in flip_last_bit 'truncate -s 40' 'truncate -s 1G' other_content bomb; do
    # shellcheck disable=SC2086
    spoil cas $damage
    expect_miss_then_hit remote_errors=3
done
spoil cas rm
expect_miss_then_hit remote_errors=0 remote_misses=3

# Sound entries under each other's names.
entries=("$work"/www/ac/*)
mv "${entries[0]}" spare && mv "${entries[1]}" "${entries[0]}" && mv "${entries[2]}" "${entries[1]}" && mv spare "${entries[2]}"
expect_miss_then_hit remote_errors=3

: >"$work/access.log"
SYCLINK_REMOTE_MAX_SIZE=100 link_and_compare
expect_counts images_built=2 remote_hits=0
expect_in "$SYCLINK_DIR/store/daemon.log" 'over remote_max_size'
next_machine
expect_not_in "$work/access.log" /cas/

# A result that is intact but wrong is found by rechecking, and replaced for everyone.
echo wrong >answer
fake_tool ocloc <<<"$worth_uploading; cat $PWD/answer >\"\$out\""
syclink link b.bc -arch=dg2 --output-format=spirv -o out
next_machine
echo right >answer
SYCLINK_RECHECK=100 syclink link b.bc -arch=dg2 --output-format=spirv -o out
expect_counts false_hits=1
next_machine
syclink link b.bc -arch=dg2 --output-format=spirv -o out
expect_counts remote_hits=1
cmp answer out
