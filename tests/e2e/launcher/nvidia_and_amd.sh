#!/usr/bin/env bash
# Each stage of an image for NVIDIA or AMD is cached, shared and run on a node.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
need_toolchain cuda12
need_toolchain rocm
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
flags=(-O2 '-fsycl-targets=nvidia_gpu_sm_90,amd_gpu_gfx90a,spir64' "$cuda_flag" "$rocm_flag")
expect_cached_by_image 2 "${flags[@]}"

# On another machine and in another directory, only the edited image is compiled, by a node.
next_machine
mkdir elsewhere && cd elsewhere
write_library "${flags[@]}"
write_image one 10 "${flags[@]}"
SYCLINK_EXECUTOR=env SYCLINK_EXECUTOR_MIN_MS=0 same_as_plain "${link[@]}"
expect_counts aot_built=2 cluster_jobs=6 cluster_fallbacks=0 remote_errors=0
unset SYCLINK_REMOTE

# The entry points in the PTX, and the kernel descriptors in AMD's code objects.
gpu_kernels() { strings "$1" | grep -oE '\.entry _ZTS\w+|_ZTS\w+\.kd' | sort -u; }
export SYCLINK_MODE=incremental
syclink icpx -fsycl "${link[@]}" -o grouped
expect_counts groups_built=6
expect_equal "$(gpu_kernels grouped)" "$(gpu_kernels plain)"
expect_equal "$(gpu_kernels grouped | wc -l)" 4
write_image one 1 "${flags[@]}"
syclink icpx -fsycl "${link[@]}" -o grouped
expect_counts groups_built=3 groups_reused=3

# Native mode gives the engine only the SPIR-V target.
SYCLINK_MODE=native syclink icpx -fsycl "${link[@]}" -o grouped
expect_counts images_built=2 groups_reused=4 aot_built=0
syclink explain >explanation
expect_in explanation "left a target to the vendor's tools: it does not link for nvptx64"
# clang serves these links in more than one role, each with an identity of its own.
expect_equal "$(syclink explain --json | jq -c '[.changes[] | select(.kind == "tool" and .change == "changed")]')" '[]'

# With no SPIR-V target, llvm-link is given an archive as one file. Its members are still told apart.
nvidia=(-shared -nostdlib -O2 -fsycl-targets=nvidia_gpu_sm_90 "$cuda_flag")
ar rc libcallee.a callee.o
syclink icpx -fsycl "${nvidia[@]}" one.o two.o libcallee.a -o grouped
expect_counts groups_built=2
# There the later of these two definitions is the one that counts.
dpcpp_compile weak.o "${flags[@]}" <<<'__attribute__((sycl_device, weak)) int callee(int) { return 0; }'
ar rc libboth.a weak.o callee.o
syclink icpx -fsycl "${nvidia[@]}" one.o two.o libboth.a -o grouped
expect_explained 'is defined in both libboth.a(weak.o) and libboth.a(callee.o)'
unset SYCLINK_MODE

# The compile of a source in the same command reads libspirv too.
same_as_plain "${link[@]/callee.o/callee.cpp}" -fPIC
expect_counts passthrough=0

expect_two_groups() {
    SYCLINK_MODE=incremental syclink icpx -fsycl "${link[@]}" -o grouped
    expect_counts groups_built=2
    expect_equal "$(gpu_kernels grouped)" "$(gpu_kernels plain)"
}

# The new offload driver cannot mix the two. For AMD, one clang there both compiles and links.
expect_cached_by_image 1 -O2 --offload-new-driver -fsycl-targets=nvidia_gpu_sm_90 "$cuda_flag"
expect_two_groups
export HIP_DEVICE_LIB_PATH=${rocm_flag#*=}
expect_cached_by_image 0 -O2 --offload-new-driver -fsycl-targets=amd_gpu_gfx90a
expect_two_groups
