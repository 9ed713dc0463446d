#!/usr/bin/env bash
# A program that uses kernel bundles finds each kernel in the image where the plain link puts it.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_PIECE_SIZE=1
shared='#include "spec_constant.hpp"
inline constexpr sycl::specialization_id<int> gain(2);
std::function<void(sycl::handler &)> bundle_of(sycl::queue &q, const char *kernel);'

# This file asks for no bundle itself. Without an argument, it runs the rounded twin alone.
dpcpp_compile main.o <<END
$shared
#include <sycl/reduction.hpp>
SYCL_EXTERNAL int with_doubles(int x);
struct Tuned {
    int *p;
    void operator()(sycl::item<1> i, sycl::kernel_handler k) const { if (!i[0]) *p = k.get_specialization_constant<gain>(); }
};
int main(int count, char **) {
    sycl::queue q;
    int *p = sycl::malloc_shared<int>(1, q);
    auto use = bundle_of(q, "_ZTS5Tuned");
    auto run = [&](auto launch) {
        q.submit([&](sycl::handler &h) { use(h); launch(h); }).wait();
        std::printf("%d\n", *p);
    };
    run([=](sycl::handler &h) { h.parallel_for(sycl::range<1>(4099), Tuned{ p }); });
    if (count == 1) return 0;
    run([=](sycl::handler &h) { h.single_task<class Near>([=] { *p += 1; }); });
    run([=](sycl::handler &h) { h.single_task<class Wide>([=] { *p = with_doubles(*p); }); });
    run([=](sycl::handler &h) {
        h.parallel_for(sycl::nd_range<1>(8, 4), sycl::reduction(p, sycl::plus<>()), [](sycl::nd_item<1>, auto &sum) { sum += 1; });
    });
}
END
dpcpp_compile doubles.o <<'END'
#include <sycl/detail/core.hpp>
SYCL_EXTERNAL int with_doubles(int x) { return x * 2.51; }
END
dpcpp_compile asker.o <<END
$shared
std::function<void(sycl::handler &)> bundle_of(sycl::queue &q, const char *kernel) {
    auto ids = sycl::get_kernel_ids();
    auto id = *std::find_if(ids.begin(), ids.end(), [=](auto &each) { return each.get_name() == std::string(kernel); });
    auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(q.get_context(), { id });
    input.set_specialization_constant<gain>(30);
    return [built = sycl::build(input)](sycl::handler &h) { h.use_kernel_bundle(built); };
}
END
image_count() { syclink inspect "$1" --json | jq '.images | length'; }

icpx -fsycl main.o doubles.o asker.o -o plain
expect_equal "$(run_dpcpp ./plain all | xargs)" '30 31 77 85'
for mode in incremental native; do
    SYCLINK_MODE=$mode syclink icpx -fsycl main.o doubles.o asker.o -o app
    syclink explain >explanation
    expect_in explanation 'No image was cut into pieces: asker.o may use kernel bundles'
    expect_not_in explanation 'exact mode'
    expect_same_kernels app plain
    expect_equal "$(run_dpcpp ./app all | xargs)" '30 31 77 85'
done
syclink link main.o doubles.o asker.o --allow-undefined --module-split-mode=pieces -o app.img
expect_equal "$(image_count app.img)" 1

# The same from a shared library.
icpx -fsycl -shared asker.o -o libasker.so
for library in libasker.so -lasker -l:libasker.so; do
    SYCLINK_MODE=native syclink icpx -fsycl main.o doubles.o -L. $library -Wl,-rpath-link,"$DPCPP_ROOT/lib" -o app
    expect_in <(syclink explain) 'libasker.so may use kernel bundles'
done
expect_equal "$(run_dpcpp ./app all | xargs)" '30 31 77 85'

# What a library's library asks for is not seen, but a constant still reaches all kernels that read it.
cc -shared -Wl,--no-as-needed libasker.so -o libouter.so
SYCLINK_MODE=native syclink icpx -fsycl main.o doubles.o -Wl,--copy-dt-needed-entries libouter.so \
    -Wl,-rpath-link,"$DPCPP_ROOT/lib:$PWD" -o app
[ "$(image_count app)" -gt 2 ]
expect_prints ./app 30

# The host code may come in any form. Here a name stands for it, and two small kernels for the program.
export SYCLINK_MODE=incremental
dpcpp_compile pair.o <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void launch(const Body &body) { body(); }
void pair(int *p) { launch<class One>([=] { *p = 1; }); launch<class Two>([=] { *p = 2; }); }
END
# expect_images COUNT ARG...
expect_images() {
    syclink icpx -fsycl -fPIC -shared pair.o "${@:2}" -o lib.so
    expect_equal "$(image_count lib.so)" "$1"
}
echo 'namespace sycl { inline namespace _V1 { void get_kernel_ids(); } } void ask() { sycl::get_kernel_ids(); }' >known.cpp
sed s/get_kernel_ids/novelBundleQuery/g known.cpp >novel.cpp
echo 'void open_bundle(); void other() { open_bundle(); }' >other.cpp
g++ -fPIC -c known.cpp novel.cpp other.cpp
expect_images 2 other.o
expect_images 1 novel.o
expect_images 1 known.cpp
expect_images 2 other.cpp
# So large an archive is not copied whole.
truncate -s 17M filler
ar rc liblarge.a known.o filler
expect_images 1 liblarge.a
g++ -fPIC -flto -c known.cpp -o optimised.o
expect_images 1 optimised.o 2>warnings
echo known.o >inputs
expect_images 1 -Wl,@inputs
syclink icpx -fsycl -fsycl-link -fPIC pair.o -o device.o
expect_in <(syclink explain) 'No image was cut into pieces: the host code is linked later'

# The engine cannot tell from which source the kernels of this file are.
dpcpp_compile unreadable.o <<<'[[__sycl_detail__::add_ir_attributes_function("modular-format", "x")]]
    __attribute__((sycl_device)) void idle() {}'
expect_images 1 known.o unreadable.o
expect_in <(syclink explain) 'exact mode: the engine cannot read unreadable.o, and known.o may use kernel bundles'
