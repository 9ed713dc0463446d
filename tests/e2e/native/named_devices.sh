#!/usr/bin/env bash
# For a target that names a device, images carry that name, and kernels that it cannot run are left
# out. The plain link is the oracle.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
targets=-fsycl-targets=spir64_x86_64,intel_gpu_acm_g10
dpcpp_compile k.o -O2 $targets <<'END'
namespace sycl { enum class [[__sycl_detail__::sycl_type(aspect)]] aspect { gpu = 2, fp64 = 6 }; }
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
struct Plain; struct Wide; struct Gpu;
[[__sycl_detail__::__uses_aspects__(sycl::aspect::gpu)]] void on_gpu(int *p) { *p = 2; }
void run(int *p, double *d) {
    submit<Plain>([=] { *p = 1; });
    submit<Wide>([=] { *d *= *d; });
    submit<Gpu>([=] { on_gpu(p); });
}
END
icpx -fsycl $targets -shared k.o -o plain.so >/dev/null
[ "$(kernels_in plain.so | wc -l)" -lt 6 ] || fail "the plain link left nothing out"
SYCLINK_MODE=native syclink icpx -fsycl $targets -shared k.o -o lib.so >/dev/null
expect_same_kernels lib.so plain.so
syclink inspect lib.so >report
expect_in report 'compile_target: spir64_x86_64'
expect_in report 'compile_target: intel_gpu_acm_g10'
syclink explain >explanation
expect_in explanation "kernel 'Gpu' in k.o: only they know whether spir64_x86_64 has aspect 2"
