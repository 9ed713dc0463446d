#!/usr/bin/env bash
# A remembered digest survives neither another image in the same place, a reboot, nor a write through mmap.
# shellcheck source=tests/stamps.sh
. "$(dirname "$0")/../../stamps.sh"
[[ $(id -u) = 0 && -e /dev/loop-control ]] || skip "needs loop devices: run it as root"
in_mount_namespace
write_versions
mkdir image disk memory merged

# Two images give their files the same inodes, sizes and times. One device holds each in turn.
for version in 1 2; do
    mkdir "tree$version"
    cp "version$version.bc" "tree$version/a.bc"
    { cat "$(command -v ocloc)" && echo "$version"; } >"tree$version/ocloc"
    chmod +x "tree$version/ocloc"
    mkfs.ext4 -q -d "tree$version" "image$version" 4M >/dev/null
    for field in {a.bc,ocloc}\ {c,m}time; do
        debugfs -w -R "set_inode_field $field 20200101000000" "image$version" 2>/dev/null
    done
done
cp image1 medium
device=$(losetup --find --show medium)
release() {
    umount -lq image merged memory disk
    losetup --detach "$device"
}
cleanups+=(release)
insert() {
    ! mountpoint -q image || umount image
    dd if="image$1" of="$device" conv=fsync status=none
    mount -o ro "$device" image
}
stamps() { stat -c '%d %i %s %y %z' image/a.bc image/ocloc; }

insert 1
first=$(stamps)
expect_version 1 image/a.bc
insert 2
expect_equal "$(stamps)" "$first"
expect_version 2 image/a.bc
syclink stop
insert 1
expect_version 1 image/a.bc

# The same without unique mount ids, and for a tool.
old_kernel=(pretending PRETEND_OLD_KERNEL=1 PRETEND_TYPE=0xEF53)
restart_under "${old_kernel[@]}"
for version in 1 2; do
    insert "$version"
    expect_version "$version" image/a.bc
    syclink stats --zero >/dev/null
    for _ in 1 2; do PATH=$PWD/image:$PATH syclink link version1.bc -arch=dg2 -o aot.img >/dev/null; done
    expect_counts aot_built=1 link_hits=1
done
eventually has_quick_hit
restart_under "${old_kernel[@]}"
insert 1
expect_version 1 image/a.bc

# After a reboot, or on another machine, the same mount id means another mount.
syclink stop
expect_version 1 image/a.bc
syclink stop
echo 00000000-0000-4000-8000-000000000000 >boot_id
mount --bind boot_id /proc/sys/kernel/random/boot_id
expect_version 1 image/a.bc
[ "$(bytes_read)" -ge "$(stat -c %s "$build/libexec/syclink/syclink-engine")" ] || fail "a digest from another boot was trusted"
umount /proc/sys/kernel/random/boot_id

# This maps each file and rewrites its bytes unchanged. Once it can read ./go, it writes version 2 to those pages.
cc -x c - -o mapper <<'END'
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words)
{
    char text[1 << 16], signal;
    long size = read(open("version2.bc", O_RDONLY), text, sizeof text);
    volatile char *maps[count];
    for (int i = 1; i < count; i++) {
        int fd = open(words[i], O_RDWR);
        maps[i] = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
        for (long at = 0; at < size; at++)
            maps[i][at] = maps[i][at];
    }
    creat("mapped", 0600);
    read(open("go", O_RDONLY), &signal, 1);
    for (int i = 1; i < count; i++)
        for (long at = 0; at < size; at++)
            maps[i][at] = text[at];
}
END
mkfs.ext4 -q scratch 4M >/dev/null
mount -o loop scratch disk
mount -t tmpfs none memory
mkdir disk/{lower,upper,work}
mount -t overlay -o lowerdir=disk/lower,upperdir=disk/upper,workdir=disk/work none merged
files=(disk/mine.bc disk/theirs.bc merged/a.bc)
for file in "${files[@]}" memory/a.bc; do cp version1.bc "$file"; done
# Without CAP_LEASE, only a file's owner gets a lease.
chown nobody disk/theirs.bc
restart_under setpriv --bounding-set -lease --inh-caps -lease
mkfifo go
timeout 100 ./mapper "${files[@]}" &
mapper=$!
eventually test -e mapped
sleep 2.1 # A digest is remembered only for a file that is two seconds old.
for file in "${files[@]}" memory/a.bc; do expect_version 1 "$file"; done
echo >go
wait "$mapper"
# On tmpfs, a page that was read first takes a write without a fault, even in a new mapping.
rm go && touch go
./mapper memory/a.bc
for file in "${files[@]}" memory/a.bc; do expect_version 2 "$file"; done
