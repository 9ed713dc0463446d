#!/usr/bin/env bash
# A program that is cut as finely as it can be has the plain link's kernels and results, JIT and AOT.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_PIECE_SIZE=1
both=(-O1 '-fsycl-targets=spir64,spir64_x86_64')
dpcpp_compile main.o "${both[@]}" <<'END'
#include "spec_constant.hpp"
#include <cassert>
#include <sycl/ext/oneapi/device_global/device_global.hpp>
namespace ext = sycl::ext::oneapi::experimental;
ext::device_global<int> pointed;
constexpr sycl::specialization_id<int> factor(3), offset(100);
int main(int count, char **) {
    sycl::queue q;
    q.single_task<class Write>([] { pointed = 40; }).wait();
    show<class Read>(q, [](int id) { return pointed + id; });

    auto set = [](sycl::handler &h) { h.set_specialization_constant<factor>(5); };
    show_constants(q, set, [](sycl::kernel_handler k) { return k.get_specialization_constant<factor>(); });
    show_constants(q, set, [](sycl::kernel_handler k) {
        return k.get_specialization_constant<offset>() + k.get_specialization_constant<factor>(); });

    // The runtime chooses a range kernel's rounded twin for the second size.
    int *data = sycl::malloc_shared<int>(4099, q);
    for (size_t size : { 8, 4099 }) {
        q.parallel_for<class Range>(size, [=](sycl::id<1> i) { data[i] = i; }).wait();
        std::printf("%d\n", data[size - 1]);
    }

    static const int table[] = { 3, 1, 4, 1 };
    auto kept = sycl::malloc_shared<const int *>(1, q);
    q.single_task<class Keep>([=] { *kept = table; }).wait();
    show<class Compare>(q, [=](int id) { return *kept == table ? 90 + id : 0; });
    std::fflush(stdout);
    show<class Asserts>(q, [=](int id) { assert(id < 4 && count + id != 5); return id; });
}
END
# Among several images, the plain link loses what the host copies to this variable. So it is alone.
dpcpp_compile inside.o "${both[@]}" <<'END'
#include "common.hpp"
#include <sycl/ext/oneapi/device_global/device_global.hpp>
namespace ext = sycl::ext::oneapi::experimental;
ext::device_global<int, decltype(ext::properties(ext::device_image_scope))> inside;
int main() {
    sycl::queue q;
    int value = 600;
    q.copy(&value, inside).wait();
    q.single_task<class WriteInside>([] { inside = inside + 100; }).wait();
    show<class Between>(q, [](int id) { return id; });
    show<class ReadInside>(q, [](int id) { return inside + id; });
    q.copy(inside, &value).wait();
    std::printf("inside %d\n", value);
}
END
dpcpp_compile wide.o "${both[@]}" <<'END'
#include <sycl/detail/core.hpp>
#include <sycl/ext/intel/esimd.hpp>
template <int N> class Wide;
template <int N> void wide(sycl::queue &q, int *p) {
    q.single_task<Wide<N>>([=]() SYCL_ESIMD_KERNEL { sycl::ext::intel::esimd::simd<int, 8>(N, 1).copy_to(p); });
}
void all(sycl::queue &q, int *p) { wide<1>(q, p); wide<2>(q, p); q.single_task<class Narrow>([=] { *p = 1; }); }
END

# With an argument, the program's assert fails.
outcome() { run_dpcpp "$1" fail 2>&1 | grep -a Assertion || true; }

for target in spir64 spir64_x86_64; do
    in_groups main.o -w -O1 -fsycl-targets=$target
    # Of the nine kernels, two are twins, two share a specialization constant, and two an address.
    expect_counts groups_built=6
    expect_in plain-results '90 91 92 93'
    expect_in plain-results 105.00
    expect_equal "$(outcome ./app)" "$(outcome ./plain)"
    expect_in <(outcome ./app) "Assertion \`id < 4"

    in_groups inside.o -w -O1 -fsycl-targets=$target
    expect_counts groups_built=2
    expect_in plain-results '700 701 702 703'
    expect_in plain-results 'inside 700'

    by_engine inside.o -w -O1 -fsycl-targets=$target
    by_engine main.o -w -O1 -fsycl-targets=$target
    expect_equal "$(outcome ./app)" "$(outcome ./plain)"
    syclink stats --zero >/dev/null
done

# No CPU runs ESIMD, but Intel's GPU compiler must take each piece.
in_groups main.o wide.o
expect_counts images_built=3
expect_equal "$(kernels_in app | grep -c Wide)" 2

like_plain main.o -fsycl-device-code-split=off
cmp plain app
syclink stats --zero >/dev/null
SYCLINK_PIECE_SIZE=off in_groups main.o
expect_counts groups_built=1
