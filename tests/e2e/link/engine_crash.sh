#!/usr/bin/env bash
# Bitcode that crashes LLVM fails that one link, by name; the daemon goes on.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# What a sanitizer finds inside LLVM is expected here.
ASAN_OPTIONS+=:log_path=$work/expected
kernel A id | sycl a
syclink link a.bc -o expected.img
daemon=$(daemon_pid)

RANDOM=1
size=$(stat -c %s a.bc)
for ((tries = 0; $(counter engine_crashes) == 0; tries++)); do
    [ "$tries" -lt 2000 ] || fail "no damaged file crashed the engine"
    cp a.bc damaged.bc
    printf -v byte '\\x%02x' $((RANDOM % 256))
    offset=$((RANDOM % size))
    printf '%b' "$byte" | dd of=damaged.bc bs=1 seek="$offset" conv=notrunc status=none
    syclink link damaged.bc -o app.img 2>errors || { expect_equal $? 1 && expect_in errors damaged.bc; }
done
grep -E 'LLVM (crashed|gave up)' errors

# An engine that is killed while idle is replaced.
for engine in $(pgrep -P "$daemon"); do kill -KILL "$engine"; done
syclink clean >/dev/null
syclink link a.bc -o app.img
cmp expected.img app.img
expect_equal "$(daemon_pid)" "$daemon"
