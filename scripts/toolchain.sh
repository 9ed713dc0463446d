# shellcheck shell=bash
# Puts the tools that the tests and benchmarks use on PATH. Sourced.

# Where scripts/setup puts the tools that it does not install for the whole system.
TOOLCHAIN=${SYCLINK_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/syclink-toolchain}

LLVM_BIN=$(llvm-config-22 --bindir 2>/dev/null || true)
PATH=${LLVM_BIN:+$LLVM_BIN:}$TOOLCHAIN/ocloc/bin:$PATH:$TOOLCHAIN/dpcpp/bin:/usr/sbin
export LLVM_BIN TOOLCHAIN

# What DPC++ needs to link for NVIDIA and AMD.
# shellcheck disable=SC2034 # For the tests and benchmarks.
cuda_flag=--cuda-path=$TOOLCHAIN/cuda12 rocm_flag=--rocm-device-lib-path=$TOOLCHAIN/rocm/lib/amdgcn/bitcode

# DPCPP_ROOT is empty when there is no DPC++.
DPCPP_ROOT=
if icpx_path=$(command -v icpx); then
    DPCPP_ROOT=$(dirname "$(dirname "$(readlink -f "$icpx_path")")")
    if [ -d "$DPCPP_ROOT/etc/OpenCL/vendors" ]; then
        export OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-$DPCPP_ROOT/etc/OpenCL/vendors}
    fi
fi
export DPCPP_ROOT
