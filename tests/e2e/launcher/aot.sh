#!/usr/bin/env bash
# AOT for the CPU and a GPU: one job for an edited kernel, and none for other changes.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
split=-fsycl-device-code-split=per_kernel
compile_flags=(-O1 '-fsycl-targets=spir64_x86_64,spir64_gen,spir64')
write_program "${compile_flags[@]}"
objects=(main.o second.o callee.o -O1 "$split")

cpu=("${objects[@]}" -fsycl-targets=spir64_x86_64 -w)
cold_warm_edited "${cpu[@]}"
expect_counts aot_built=1 aot_reused=2
expect_prints ./app
for level in 3 9; do
    same_as_plain "${cpu[@]}" --offload-compress "--offload-compression-level=$level"
    expect_counts aot_built=0 images_built=0
done
expect_prints ./app

# The usual way to link SYCL code into a program that g++ links.
gpu=(-fsycl-link "${objects[@]}" '-fsycl-targets=spir64_gen,spir64' -w)
cold_warm_edited "${gpu[@]}" -Xsycl-target-backend=spir64_gen "-device dg1,tgllp -options '-cl-mad-enable -cl-no-signed-zeros'"
expect_counts aot_built=2 aot_reused=4
g++ main.o second.o callee.o app -L"$DPCPP_ROOT/lib" -lsycl -lsvml -lirc -limf -Wl,--allow-shlib-undefined -o by-gcc
expect_prints ./by-gcc
same_as_plain "${gpu[@]}" -Xsycl-target-backend=spir64_gen '-device dg2'
expect_counts images_built=0 aot_built=3
