#!/usr/bin/env bash
# Programs and shared libraries in each split mode: the plain compiler's bytes, for what changed.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
objects=(main.o second.o callee.o)
for mode in off per_source per_kernel; do
    cold_warm_edited "${objects[@]}" "-fsycl-device-code-split=$mode"
    expect_counts link_misses=1 images_built=1 plans_reused=1
    expect_prints ./app
done

write_second 20 2
same_as_plain "${objects[@]}" -fsycl-device-code-split=per_kernel
expect_counts link_hits=1 images_built=0 plans_reused=1

# Another checkout, TMPDIR and job count.
mkdir elsewhere 'other tmp'
cp "${objects[@]}" elsewhere
(cd elsewhere && TMPDIR='../other tmp' syclink icpx -fsycl "${objects[@]}" -fsycl-device-code-split=per_kernel \
    -fsycl-max-parallel-link-jobs=3 -o app)
cmp app elsewhere/app
expect_counts link_hits=1

cold_warm_edited "${objects[@]}" -flink-huge-device-code
expect_prints ./app
# The linker keeps the bundles' sections in this mode, so the real bundler must run.
cold_warm_edited "${objects[@]}" -fuse-ld=lld -Wl,--icf=safe
echo -r >linker.rsp
for spelling in -Wl,-relocatable -Wl,@linker.rsp; do same_as_plain "${objects[@]}" -nostdlib -no-pie -w $spelling; done

cold_warm_edited -shared second.o
mv app libsecond.so
same_as_plain main.o callee.o -L. -lsecond "-Wl,-rpath-link,$DPCPP_ROOT/lib"
expect_prints ./app
