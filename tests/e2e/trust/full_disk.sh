#!/usr/bin/env bash
# Whatever step of a link fills the store's disk, the bytes are the plain ones, then and afterwards.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
[ "$(id -u)" = 0 ] || skip "needs root, to mount a disk image"
in_mount_namespace
write_tiny_program -fsycl-targets=spir64_gen
# A table makes each step's output span many blocks.
dpcpp_compile callee.o -O2 -fsycl-targets=spir64_gen <<END
static const int table[] = { $(seq -s , 1000003 7919 90000000) };
__attribute__((sycl_device)) int callee(int x) { return table[x]; }
END
link=(icpx -fsycl -Btools main.o callee.o "${for_gpu[@]}" -w -fno-sycl-device-lib=all -o)
disk=$work/disk

# Each tool waits for us if ./victim names it, so that the disk can fill just before it writes.
tools=(sycl-post-link llvm-spirv ocloc clang-offload-wrapper)
export SYCLINK_IGNORED_PATHS=$work/run/
mkdir tools
mkfifo reached filled
for tool in "${tools[@]}"; do
    real=$DPCPP_ROOT/bin/compiler/$tool
    [ "$tool" != ocloc ] || real=$real_ocloc
    cat >"tools/$tool" <<END
#!/bin/sh
if rm "$PWD/victim/$tool" 2>/dev/null; then echo >"$PWD/reached"; read -r _ <"$PWD/filled"; fi
exec "$real" "\$@"
END
    vouch_for "tools/$tool"
done
chmod +x tools/*
mkdir victim
"${link[@]}" plain >/dev/null
mkdir "$disk"
export SYCLINK_DIR=$disk/cache
unmount() { syclink stop && umount -l "$disk"; }
cleanups+=(unmount)

good_link() {
    rm -f app
    syclink "${link[@]}" app >/dev/null 2>errors || fail "$(cat errors)"
    cmp plain app
}

fill_blocks() {
    local size
    # ext4 refuses a large write while it still has room for small ones.
    for size in 1M 4K 4K; do
        dd if=/dev/zero bs=$size >>"$disk/filler/blocks" 2>/dev/null || sync -f "$disk"
    done
    truncate -s "-$1K" "$disk/filler/blocks"
    sync -f "$disk"
}

fill_inodes() {
    local count=0
    while : 2>/dev/null >"$disk/filler/$count"; do count=$((count + 1)); done
}

# recover: with room again, the link is cached, and what the store kept is right.
recover() {
    rm -r "$disk/filler"
    good_link
    expect_empty_file errors
}

start_afresh() {
    syclink clean >/dev/null
    mkdir "$disk/filler"
}

# fill_in_each_tool COMMAND...
fill_in_each_tool() {
    local tool
    for tool in "${tools[@]}"; do
        start_afresh
        touch "victim/$tool"
        good_link &
        read -r _ <reached
        "$@"
        echo >filled
        wait $!
        expect_in errors "$tool could not write"
        recover
    done
}

# With more room each time, the daemon's own steps run out, and at last llvm-link, which -B cannot wrap.
fill_before_link() {
    local room=0
    until grep -qs 'llvm-link could not write' cause; do
        start_afresh
        fill_blocks "$room"
        good_link
        expect_in errors 'linking without the cache'
        mv errors cause
        recover
        room=$((room + 45))
    done
    rm cause
}

truncate -s 24M image
mkfs.ext4 -q -b 4096 -N 256 image
mount -o loop image "$disk"
fill_in_each_tool fill_blocks 8
fill_before_link
unmount

mount -t tmpfs -o size=8m,nr_inodes=300 none "$disk"
fill_in_each_tool fill_blocks 8
fill_before_link
fill_in_each_tool fill_inodes

# A daemon under a limit on file sizes, and a tool that ignores the signal and the error alike.
rm tools/*
syclink stop
prlimit --fsize=4000000 syclinkd 2>/dev/null &
eventually syclink status
wrap_ocloc <<'END'
"$real" "$@" || exit
for arg; do [ "$previous" != -output ] || out=$arg; previous=$arg; done
trap '' XFSZ
head -c 4500000 /dev/zero >>"$out" 2>/dev/null
exit 0
END
vouch_for site/ocloc
"${link[@]}" plain >/dev/null
good_link
expect_in errors 'ocloc could not write'
syclink stop
wait $!
good_link
