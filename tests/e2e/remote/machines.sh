#!/usr/bin/env bash
# Another directory, user or prefix hits; another toolchain or CPU does not.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
[ "$(id -u)" = 0 ] || skip "needs root, to act as another user"
in_mount_namespace
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
aot=(-O1 '-fsycl-targets=spir64_x86_64,spir64')
write_program "${aot[@]}"
objects=(main.o second.o callee.o)
kernel A id | sycl k
syclink icpx -fsycl "${aot[@]}" "${objects[@]}" -o first >/dev/null
SYCLINK_MODE=incremental syclink icpx -fsycl "${objects[@]}" -o grouped
for arch in x86_64 avx2; do syclink link k.bc -arch=$arch -o $arch.img >/dev/null; done
syclink link k.bc --output-format=spirv -o k.spv
ocloc_call=("$shims/ocloc" -output k.bin -file k.spv -output_no_suffix -spirv_input -device dg2)
"${ocloc_call[@]}" >/dev/null
next_machine

"${ocloc_call[@]}" >/dev/null
expect_counts remote_hits=1 aot_built=0
SYCLINK_MODE=incremental syclink icpx -fsycl "${objects[@]}" -o grouped-again
cmp grouped grouped-again
expect_counts link_hits=1 remote_hits=2

cmake --install "$build" --prefix "$work/prefix" >/dev/null
mkdir "$work/dpcpp" "$work/vendors" "$work/their checkout"
mount --bind "$DPCPP_ROOT" "$work/dpcpp"
unmount() { umount -l "$work/dpcpp"; }
cleanups+=(unmount)
for icd in "$DPCPP_ROOT"/etc/OpenCL/vendors/*.icd; do sed "s|$DPCPP_ROOT|$work/dpcpp|" "$icd" >"$work/vendors/${icd##*/}"; done
cp "${objects[@]}" k.bc "$work/their checkout"
chmod 1777 "$work" "$TMPDIR" "$work/their checkout"
they() {
    env -C "$work/their checkout" PATH="$work/prefix/bin:$work/dpcpp/bin:/usr/bin:/bin" OCL_ICD_VENDORS="$work/vendors" \
        SYCLINK_DIR="$work/their-cache" setpriv --reuid 64102 --regid 64102 --clear-groups "$@"
}
stop_theirs() { they syclink stop; }
cleanups=(stop_theirs "${cleanups[@]}")
they syclink icpx -fsycl "${aot[@]}" "${objects[@]}" -o app >/dev/null
they icpx -fsycl "${aot[@]}" "${objects[@]}" -o plain >/dev/null
they cmp plain app
they syclink link k.bc -arch=x86_64 -o - | cmp - <(syclink link k.bc -arch=x86_64 -o -)
expect_equal "$(they syclink stats --json | jq -c '[.link_hits, .remote_hits, .link_misses]')" '[2,2,0]'

next_machine
write_second 20 1 "${aot[@]}"
same_as_plain "${aot[@]}" "${objects[@]}"
expect_counts aot_built=1 images_built=2 remote_errors=0

next_machine
sed 's/^model\t.*/model\t: 1/' /proc/cpuinfo >cpuinfo
mount --bind cpuinfo /proc/cpuinfo
syclink link k.bc -arch=avx2 -o again.img >/dev/null
expect_counts aot_built=0 remote_hits=1
syclink link k.bc -arch=x86_64 -o again.img >/dev/null
expect_counts aot_built=1 images_built=0
umount /proc/cpuinfo

next_machine
mkdir upgraded
{ cat "$(command -v ocloc)" && echo; } >upgraded/ocloc
chmod +x upgraded/ocloc
PATH=$PWD/upgraded:$PATH "${ocloc_call[@]}" >/dev/null
expect_counts remote_hits=0 aot_built=1
