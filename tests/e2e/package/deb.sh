#!/usr/bin/env bash
# The Debian package, installed by dpkg into a throwaway layer, serves an ordinary user.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
[ "$(id -u)" = 0 ] || skip "needs root, to install a package"
in_mount_namespace
cpack -G DEB --config "$build/CPackConfig.cmake" -B package >log || fail "$(cat log)"
package=$(echo "$PWD"/package/syclink_*.deb)
small_program
SYCLINK_DISABLE=1 syclink link a.bc b.bc twice.bc -o expected.img

mkdir "$work/layers" && mount -t tmpfs layers "$work/layers"
for folder in /usr /etc /var/lib /var/cache /var/log; do
    layer=$work/layers/${folder##*/}
    mkdir "$layer" "$layer-work"
    mount -t overlay layer -o "lowerdir=$folder,upperdir=$layer,workdir=$layer-work" $folder
done
unmount() { umount -l "$work/layers"; }
cleanups+=(unmount)
dpkg --install "$package" >log

# Every library that a program loads directly is a dependency.
dpkg-deb --field "$package" Depends | tr , '\n' | awk '{ print $1 }' >depends
for program in /usr/bin/syclink{,d} /usr/libexec/syclink/syclink-engine; do
    for library in $(readelf -d "$program" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
        owner=$(dpkg --search "*/$(gcc -print-multiarch)/$library")
        grep -qFx "${owner%%:*}" depends
    done
done
dpkg-deb --field "$package" Description >description
for library in 'GNU C library' libunistring protobuf-c xxHash LLVM SPIRV-Tools libstdc++; do
    expect_in description "$library"
    expect_in "$root/docs/manual.md" "$library"
done
ls /usr/share/doc/syclink/examples/dpcpp/CMakeLists.txt
for kind in user system; do expect_in /usr/lib/systemd/$kind/syclink.service ExecStart=/usr/bin/syclinkd; done
ls /usr/share/bash-completion/completions/syclink /usr/share/zsh/vendor-completions/_syclink

# Nothing of the checkout is in reach from here on.
cd "$work/run" && chmod 1777 "$work" .
mount -t tmpfs hidden "$root"
as_user() { env -i PATH=/usr/bin:/bin HOME="$PWD/home" setpriv --reuid 64102 --regid 64102 --clear-groups "$@"; }
as_user syclink link a.bc b.bc twice.bc -o cold.img
as_user /usr/libexec/syclink/shims/clang-sycl-linker a.bc b.bc twice.bc -o warm.img
as_user syclink stats --json >counts
as_user syclink doctor >findings
as_user syclink stop
umount "$root"
cmp expected.img cold.img
cmp expected.img warm.img
expect_equal "$(jq -c '[.link_misses, .link_hits]' counts)" '[1,1]'
expect_equal "$(man -w syclink syclinkd | xargs)" '/usr/share/man/man1/syclink.1 /usr/share/man/man8/syclinkd.8'

dpkg --purge syclink >log
expect_absent /usr/libexec/syclink
