#!/usr/bin/env bash
# Each SYCL construct behaves as in the plain link, or the link says why it is exact.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
shared='#include "spec_constant.hpp"
#include <cassert>
#include <sycl/ext/oneapi/device_global/device_global.hpp>
namespace ext = sycl::ext::oneapi::experimental;
inline ext::device_global<int> pointed;
inline ext::device_global<int, decltype(ext::properties(ext::device_image_scope))> inside;
inline constexpr sycl::specialization_id<int> factor(3);
template <int N> class Common;
template <int N> void common(sycl::queue &q) { show<Common<N>>(q, [](int id) { assert(id < 4); return id + N; }); }
void writer(sycl::queue &q), reader(sycl::queue &q), wide(sycl::queue &q);'
dpcpp_compile main.o <<END
$shared
class Bundled;
int main() {
    sycl::queue q;
    common<1>(q); writer(q); reader(q);
    show_constants(q, [](sycl::handler &h) { h.set_specialization_constant<factor>(5); },
        [](sycl::kernel_handler k) { return k.get_specialization_constant<factor>() + pointed; });
    show<Bundled>(q, [](int id) { return -id; });
    auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::input>(q.get_context());
    std::printf("%zu %d\n", bundle.get_kernel_ids().size(), bundle.has_kernel<Common<1>>());
}
END
dpcpp_compile writer.o <<END
$shared
void writer(sycl::queue &q) { common<1>(q); common<2>(q); q.single_task<class W>([] { pointed = 40; inside = 700; }).wait(); }
END
dpcpp_compile reader.o <<END
$shared
void reader(sycl::queue &q) { common<2>(q); show<class R>(q, [](int id) { return pointed + id; }); }
END
dpcpp_compile insider.o <<END
$shared
void insider(sycl::queue &q) { show<class I>(q, [](int id) { return inside + id; }); }
END
dpcpp_compile wide.o <<'END'
#include <sycl/detail/core.hpp>
#include <sycl/ext/intel/esimd.hpp>
void wide(sycl::queue &q, int *p) { q.single_task<class Wide>([=]() SYCL_ESIMD_KERNEL { sycl::ext::intel::esimd::simd<int, 8>(0, 1).copy_to(p); }); }
END
objects=(main.o writer.o reader.o wide.o)
in_groups "${objects[@]}"
expect_counts groups_built=4
run_dpcpp ./app >results
expect_in results '40 41 42 43'
expect_in results 45.00
expect_equal "$(kernels_in app | grep -c Common)" 2
expect_equal "$(kernels_in app | grep -c Wide)" 1

# In native mode, the vendor's tools get the ESIMD kernel and no other.
SYCLINK_MODE=native in_groups "${objects[@]}"
grep "vendor's tools" explanation >remarks
expect_equal "$(wc -l <remarks)" 1
expect_in remarks 'wide.o: the engine cannot lower ESIMD'

# Two files share a variable that lives in one image. They form one group, and DPC++ objects as ever.
expect_status 1 icpx -fsycl -shared writer.o insider.o -o lib.so
expect_in errors 'used in more than one device image'
SYCLINK_MODE=incremental expect_status 1 syclink icpx -fsycl -shared writer.o insider.o -o lib.so
expect_in errors 'used in more than one device image'

like_plain "${objects[@]}" -fsycl-device-code-split=off
expect_in explanation 'exact mode: device code splitting is off'
cmp plain app

dpcpp_compile pointer.o -Xclang -fsycl-allow-func-ptr <<'END'
#include "common.hpp"
void pointer(sycl::queue &q, int (*f)(int)) { show<class P>(q, [=](int id) { return f(id); }); }
END
icpx -fsycl -shared pointer.o reader.o -o plain.so
SYCLINK_MODE=incremental syclink icpx -fsycl -shared pointer.o reader.o -o lib.so
syclink explain >explanation
expect_in explanation 'exact mode: pointer.o has an indirect call'
cmp plain.so lib.so
