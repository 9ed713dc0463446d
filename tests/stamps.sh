# shellcheck shell=bash
# Sourced by the tests of remembered digests: two versions of an input, which only their bytes tell apart.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

write_versions() {
    local version
    cc -x c -c - -o large.o <<<'char padding[5 << 20] = { 1 };'
    for version in 1 2; do
        kernel A "id + $((version + 4))" | sycl a
        mv a.bc "version$version.bc"
        SYCLINK_DISABLE=1 syclink link "version$version.bc" -o "expected$version.img"
    done
    expect_equal "$(stat -c %s version1.bc)" "$(stat -c %s version2.bc)"
    expect_different expected1.img expected2.img
}

# rewrite VERSION FILE: in place, and with the same mtime.
rewrite() {
    dd if="version$1.bc" of="$2" conv=notrunc status=none
    touch -d 2020-01-01 "$2"
}

# expect_version VERSION FILE
expect_version() {
    syclink link "$2" -o app.img
    cmp -s "expected$1.img" app.img || fail "$2 was not linked as version $1"
}

# restart_under COMMAND...: a new daemon, behind that command.
restart_under() {
    syclink stop
    "$@" syclinkd 2>>log &
    eventually syclink status
}

# pretending [NAME=VALUE...] COMMAND...: see support/pretend_nfs.c.
pretending() { exec env "LD_PRELOAD=$support/libpretend_nfs.so" "$@"; }

bytes_read() { awk '/^rchar/ { print $2 }' "/proc/$(daemon_pid)/io"; }

# Whether the daemon can link without reading large.o, which is larger than all else that a hit reads.
has_quick_hit() {
    local before
    before=$(bytes_read)
    syclink link version1.bc large.o -o app.img || fail "cannot link large.o"
    [ $(($(bytes_read) - before)) -lt "$(stat -c %s large.o)" ]
}
