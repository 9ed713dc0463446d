#!/usr/bin/env bash
# Cubins and AMD code objects, for several architectures that share their work.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# The machine's own ptxas may be a wrapper, whose results are not stored.
[ -x "$TOOLCHAIN/cuda12/bin/ptxas" ] || skip "needs ptxas: install micromamba and rerun"
PATH=$TOOLCHAIN/cuda12/bin:$PATH
compile_for() {
    local name
    for name in saxpy scale; do
        opencl "$name" "--target=$1" -nogpulib "${@:2}" <"$root/tests/programs/$name.cl"
    done
}

compile_for nvptx64-nvidia-cuda
syclink link saxpy.bc scale.bc -triple=nvptx64-nvidia-cuda -arch=sm_80,sm_90 -o app.img
expect_counts images_built=2 aot_built=2
extract app.img
for image in 0 1; do
    readelf -hsW "extracted/image$image.bin" >listing
    expect_in listing 'NVIDIA CUDA'
    grep -E 'FUNC +GLOBAL.* saxpy$' listing
done
expect_different extracted/image0.bin extracted/image1.bin
syclink link saxpy.bc scale.bc -arch=sm_75,sm_90 -v -o app.img 2>steps
expect_in steps 'image 0 (reused)'
expect_counts images_built=1 images_reused=1 aot_built=1 aot_reused=1

# Distributions and containers put a wrapper script on PATH, far from the toolkit's libdevice.
real_ptxas=$(command -v ptxas)
fake_tool ptxas <<<"exec $real_ptxas \"\$@\""
syclink link saxpy.bc scale.bc -arch=sm_75,sm_90 -o wrapped.img
cmp app.img wrapped.img

expect_error "unknown architecture 'sm_999'" saxpy.bc scale.bc -arch=sm_999
expect_error 'needs -arch=sm_' saxpy.bc scale.bc
expect_error "undefined device function 'scale'" saxpy.bc -arch=sm_90
expect_error 'mixed targets' saxpy.bc scale.bc -arch=gfx90a
expect_status 1 env PATH=/nowhere "$build/bin/syclink" link saxpy.bc scale.bc -arch=sm_90
expect_in errors 'cannot find ptxas'
expect_in errors cuda-nvcc-tools

compile_for amdgcn-amd-amdhsa -mcpu=gfx90a
syclink link saxpy.bc scale.bc -triple=amdgcn-amd-amdhsa -arch=gfx90a,gfx1100 -o app.img
extract app.img
for image in 0:gfx90a 1:gfx1100; do
    llvm-readelf -h --notes --dyn-syms "extracted/image${image%:*}.bin" >listing
    expect_in listing 'Shared object'
    # From 23 on, LLVM spells out the triple's missing environment.
    grep -E "amdgcn-amd-amdhsa-(unknown)?-${image#*:}" listing
    expect_in listing saxpy.kd
done
