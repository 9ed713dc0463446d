#!/usr/bin/env bash
# compare passes over the way in which kernels are split into images, and over nothing else that the
# runtime is told.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"

# program NAME FLAG...: the flags change one thing each.
program() {
    dpcpp_compile "$1.o" -O2 "${@:2}" <<'END'
#include <sycl/sycl.hpp>
#ifndef REAL
#define REAL float
#endif
#ifndef DEFAULT
#define DEFAULT 7
#endif
struct Padded { char small; long large; };
constexpr sycl::specialization_id<Padded> padded{Padded{1, 2}};
constexpr sycl::specialization_id<int> plain{DEFAULT};
sycl::ext::oneapi::experimental::device_global<int> shared;
__attribute__((noinline)) static void square(REAL *real) { *real *= *real; }
void run(sycl::handler &h, int *p, void *data) {
    auto real = static_cast<REAL *>(data);
    h.single_task<class A>([=](sycl::kernel_handler k) { *p = k.get_specialization_constant<padded>().large; });
    h.single_task<class B>([=](sycl::kernel_handler k) { *p = k.get_specialization_constant<plain>() + shared; });
    h.single_task<class C>([=] { square(real); });
#ifdef EXTRA
    h.single_task<class D>([=] { *p = 1; });
#endif
}
END
    icpx -fsycl -shared "$1.o" -o "$1.so"
}
differences() {
    expect_status 1 syclink compare "$@" --json >json
    jq -c '.differences[] | [.target, .kernel, .property, .first, .second]' json
}

program base
icpx -fsycl -shared base.o -fsycl-device-code-split=per_kernel --offload-compress -o split.so
expect_equal "$(images_of base.so | wc -w) $(images_of split.so | wc -w)" '1 3'
# The list of omitted arguments also names plain functions, and moves with them between images.
expect_in <(syclink inspect base.so) 'square(float*): of 1 arguments'
syclink compare base.so split.so >report
expect_in report 'base.so and split.so hold the same 3 kernels'
expect_equal "$(syclink compare --json base.so split.so)" '{"same": true, "differences": []}'

# Native mode gives the padding of a specialization constant parts of its own.
SYCLINK_MODE=native syclink icpx -fsycl -shared base.o -o native.so
expect_only_engine
expect_same_kernels base.so native.so

# submitting NAME FLAG... <KERNELS
submitting() {
    cat <(echo 'template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }') - |
        dpcpp_compile "$1.o" -O1 "${@:2}"
}

# A sanitizer's table follows the image.
sanitize=(-Xarch_device -fsanitize=address)
for name in a b; do submitting $name "${sanitize[@]}" <<<"void run_$name(int *p) { submit<class K>([=] { *p = 1; }); }"; done
icpx -fsycl -shared "${sanitize[@]}" a.o b.o -o whole.so
SYCLINK_MODE=incremental syclink icpx -fsycl -shared "${sanitize[@]}" a.o b.o -o cut.so
expect_same_kernels whole.so cut.so

# Only the link shows that one of two kernels needs fp64.
submitting a <<'END'
__attribute__((sycl_device)) int halve(int x);
void run(int *p) { submit<class Calls>([=] { *p = halve(*p); }); submit<class Alone>([=] { *p = 1; }); }
END
dpcpp_compile b.o -O1 <<'END'
#include <sycl/sycl.hpp>
SYCL_EXTERNAL int halve(int x) { return x * 0.51; }
END
icpx -fsycl -shared a.o b.o -o whole.so
SYCLINK_MODE=native syclink icpx -fsycl -shared a.o b.o -o cut.so
expect_in <(syclink inspect cut.so) 'aspects: none'
expect_not_in <(syclink inspect whole.so) 'aspects: none'
expect_same_kernels whole.so cut.so

program other -DEXTRA -DREAL=double -DDEFAULT=8
differences base.so other.so >found
[ "$(wc -l <found)" = 3 ] || fail "expected three differences: $(cat found)"
expect_in found '"4 bytes at 0 with the default 07 00 00 00, 4 bytes in all","4 bytes at 0 with the default 08 00 00 00,'
expect_in found '1C","SYCL/device requirements/aspects","none","fp64"]'
expect_in found '1D",null,null,"in 1 image"]'
expect_in <(syclink compare base.o base.o) 'by name; neither file has their properties'
syclink compare base.so base.o >report
expect_in report 'the same 3 kernels by name; base.o does not have their properties'
expect_equal "$(differences base.o other.so | cut -d, -f3-)" 'null,null,"in 1 image"]'
expect_status 1 syclink compare other.so base.so >report
expect_in report "::D' for spir64 is only in other.so"
expect_in report '    other.so: fp64'

icpx -fsycl -shared base.o -Xs -cl-mad-enable -o options.so
expect_equal "$(differences base.so options.so | grep -c '"options",.*-cl-mad-enable')" 3
icpx -fsycl -fPIC base.o -fsycl-link -o wrapped.o
ar q twice.a wrapped.o wrapped.o 2>/dev/null
expect_equal "$(differences base.so twice.a | grep -c 'null,"in 1 image","in 2 images"')" 3

# A bare binary names no kernels, which must not make any two of them equal.
small_program
for name in a b; do syclink link $name.bc twice.bc -arch=dg2 --output-format=spirv -o $name.bin; done
expect_in <(syclink compare a.bin a.bin) 'nor any model of device'
differences a.bin b.bin | grep -q 'digest of code'
syclink link b.bc -o jit.img
syclink link b.bc -arch=dg2 -o aot.img
expect_equal "$(differences jit.img aot.img | cut -d, -f1,2 | xargs)" '[spirv64,_ZTS1B [spirv64 dg2,_ZTS1B'

expect_equal "$(syclink compare /bin/true /bin/sh)" 'Neither /bin/true nor /bin/sh has device code.'
expect_status 1 syclink compare /bin/true base.so >report
expect_equal "$(<report)" '/bin/true has no device code, and base.so has.'
expect_status 2 syclink compare base.so missing.so
expect_in errors missing.so
expect_status 2 syclink compare base.so base.cpp
expect_status 2 syclink compare base.so
expect_status 2 syclink compare base.so base.so --jsno
