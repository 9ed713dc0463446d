#!/usr/bin/env bash
# Everything is cached on a machine that refuses ptrace and process_vm_readv, and under strace.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
[ -d "$TOOLCHAIN/cuda12" ] || skip "needs ptxas: install micromamba and rerun"
ASAN_OPTIONS+=:detect_leaks=0
targets=(-w '-fsycl-targets=spir64_gen,spir64_x86_64,nvidia_gpu_sm_90' "$cuda_flag")
write_tiny_program "${targets[@]}"
link=(main.o callee.o "${targets[@]}" -Xsycl-target-backend=spir64_gen '-device tgllp')

# A process can have only one tracer. This daemon stays until it is stopped.
if [ -z "${LACKS_PTRACE:-}" ]; then
    traced() { strace -f --seccomp-bpf -e trace=none -e signal=none -o /dev/null "$@"; }
    traced syclinkd 2>/dev/null &
    daemon=$!
    eventually syclink status
    for _ in 1 2; do traced syclink icpx -fsycl main.o callee.o -w -o app -fsycl-targets=spir64_x86_64 >/dev/null; done
    expect_counts link_hits=1 plans_reused=1 aot_built=1 jobs_uncached=0
    syclink stop
    wait "$daemon"
fi
without_ptrace

syclink doctor >report
expect_in report 'ok       tools are observed'
same_as_plain "${link[@]}" 2>errors
expect_empty_file errors
expect_counts link_misses=1 jobs_uncached=0 jobs_repeated=0 passthrough=0
for mode in exact incremental native; do
    SYCLINK_MODE=$mode syclink icpx -fsycl "${link[@]}" -o app >/dev/null
    syclink stats --zero >/dev/null
    SYCLINK_MODE=$mode syclink icpx -fsycl "${link[@]}" -o app >/dev/null
    expect_counts link_hits=1 plans_reused=1 passthrough=0
done
IGC_ForceOCLSIMDWidth=8 same_as_plain "${link[@]}"
expect_named variable IGC_ForceOCLSIMDWidth
