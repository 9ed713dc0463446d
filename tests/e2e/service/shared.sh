#!/usr/bin/env bash
# One daemon for the members of a group, as separate users.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
[ "$(id -u)" = 0 ] || skip "needs root, to act as several users"
in_mount_namespace
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
start_nginx
write_program -O1 -fsycl-targets=spir64_x86_64,spir64
kernel A id | sycl k
cmake --install "$build" --prefix "$work/prefix" >/dev/null
# The toolchain may be in a home directory that other users cannot enter.
mkdir "$work/dpcpp" && mount --bind "$DPCPP_ROOT" "$work/dpcpp"
unmount() { umount -l "$work/dpcpp"; }
cleanups+=(unmount)
chmod 1777 "$work" "$TMPDIR" .
chmod a+r ./*

group=64100 service=64101 alice=64102 bob=64103 outsider=64104
export SYCLINK_SOCKET=$work/socket SYCLINK_SOCKET_OWNER=$service PATH=$work/prefix/bin:$work/dpcpp/bin:/usr/bin:/bin
export OCL_ICD_VENDORS=$work/dpcpp/etc/OpenCL/vendors
as() {
    local groups=(--groups "$group")
    [ "$1" != "$outsider" ] || groups=(--clear-groups)
    SYCLINK_DIR=$work/cache-$1 setpriv --reuid "$1" --regid "$1" "${groups[@]}" "${@:2}"
}
SYCLINK_REMOTE=http://127.0.0.1:$nginx_port SYCLINK_GROUP=$group SYCLINK_TOOLCHAINS=$work/dpcpp:/usr/bin/ocloc \
    as "$service" syclinkd --shared &
daemon=$!
eventually syclink status

as "$alice" syclink link k.bc -o alice.img
as "$bob" syclink link k.bc -o bob.img
cmp alice.img bob.img
expect_equal "$(stat -c %u bob.img)" "$bob"
expect_counts link_misses=1 link_hits=1 passthrough=0
expect_equal "$(find "$work/cache-$service" -path '*/blobs/*' -type f -printf '%f\n' | awk '{ print length }' | sort -u)" 64
expect_status 2 as "$alice" ls "$work/cache-$service/store"

icpx -fsycl main.o second.o callee.o -o plain
as "$alice" syclink icpx -fsycl main.o second.o callee.o -o alice-app
as "$bob" syclink icpx -fsycl main.o second.o callee.o -o bob-app
cmp plain bob-app
expect_counts link_misses=1 link_hits=1 passthrough=0
SYCLINK_MODE=incremental as "$bob" syclink icpx -fsycl main.o second.o callee.o -o bob-app
expect_counts groups_built=2 passthrough=0
SYCLINK_MODE=native as "$bob" syclink icpx -fsycl main.o second.o callee.o -o bob-app
expect_counts images_built=2 passthrough=0
as "$bob" syclink link k.bc -arch=dg2 -o bob.img >/dev/null
expect_counts aot_built=1 passthrough=0

# A user reads only their own files and records, and cannot act as the administrator.
install -m 600 -o "$alice" k.bc private.bc
as "$alice" syclink link private.bc -o alice.img
expect_status 1 as "$bob" syclink link private.bc -o stolen.img
expect_in errors 'Permission denied'
expect_status 1 as "$bob" syclink explain alice.img
as "$bob" syclink explain >text
expect_not_in text alice
for command in stop clean verify 'stats --zero'; do
    # shellcheck disable=SC2086 # Two words.
    expect_status 1 as "$bob" syclink $command
    expect_in errors administrator
done

# What the administrator has not listed runs as the user, uncached.
syclink stats --zero >/dev/null
fake_tool ocloc <<<"id -u >\"\$out\""
as "$bob" syclink link k.bc -arch=dg2 --output-format=spirv -o ran-as
expect_equal "$(<ran-as)" "$bob"
PATH=${PATH#*:}
as "$bob" syclink link k.bc -arch=dg2 "--ocloc-options=-cache_dir $PWD/elsewhere" -o bob.img >/dev/null
IGC_ForceOCLSIMDWidth=8 as "$bob" syclink link k.bc -arch=dg2 -o bob.img >/dev/null
expect_counts passthrough_not_allowed=3 aot_built=0

# A user's own remote could poison the store, and their executor would run as the daemon.
SYCLINK_REMOTE=unknown://remote SYCLINK_EXECUTOR="touch $PWD/executed" SYCLINK_EXECUTOR_MIN_MS=0 \
    as "$bob" syclink link k.bc -arch=tgllp -o bob.img >/dev/null
expect_absent executed
syclink flush
[ "$(counter remote_uploads)" -ge 2 ]
expect_counts aot_built=1 remote_errors=0 cluster_fallbacks=0

as "$outsider" syclink link k.bc -o outsider.img 2>errors
expect_in errors 'Permission denied'
SYCLINK_SOCKET_OWNER=nobody as "$bob" syclink link k.bc -o bob.img 2>errors
expect_in errors 'belongs to another user'
cmp alice.img bob.img
expect_counts link_hits=0
syclink stop
wait "$daemon"
