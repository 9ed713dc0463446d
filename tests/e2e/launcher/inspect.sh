#!/usr/bin/env bash
# inspect reads what DPC++ makes. The oracles are the images and the properties that its tools write.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
dpcpp_compile k.o -O2 <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
namespace sycl { enum class [[__sycl_detail__::sycl_type(aspect)]] aspect { fp64 = 6 }; }
struct A; struct B;
void run(int *p, double *d, int unused) { submit<A>([p, unused] { *p = 1; }); submit<B>([=] { *d *= *d; }); }
int main() {}
END
described() { syclink inspect "$1" --json | jq -c "[.images[] | ${2:-{kernels, properties\}}] | sort"; }

objcopy --dump-section __CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown=k.bc k.o /dev/null
"$DPCPP_ROOT/bin/compiler/sycl-post-link" -O2 -device-globals -properties -spec-const=native -split=auto -symbols \
    -emit-param-info -emit-only-kernels-as-entry-points -o theirs.table k.bc
described theirs.table >expected
expect_in expected '"aspects":[6]'

mkdir saved
icpx -fsycl -O2 k.o -save-offload-code=saved -o app
icpx -fsycl -O2 k.o -pie -s -Wl,--gc-sections,-z,pack-relative-relocs -o stripped 2>/dev/null
icpx -fsycl -O2 k.o -shared -fuse-ld=lld --offload-compress -o compressed.so
icpx -fsycl -O2 k.o -fsycl-link -o wrapped.o
for file in app stripped compressed.so wrapped.o; do
    expect_equal "$(described $file)" "$(<expected)"
    extract $file
    expect_equal "$(md5sum extracted/*.spv | cut -c-32 | sort)" "$(md5sum saved/*.spv | cut -c-32 | sort)"
done
expect_equal "$(described compressed.so '[.triple, .compressed_size < .size]')" '[["spir64",true],["spir64",true]]'
syclink inspect app >report
expect_in report 'kernel _ZTS1B (B)'
expect_in report 'aspects: fp64'

cp k.cpp source.cpp
dpcpp_compile bundle.o -O2 -flto --offload-compress <source.cpp
dpcpp_compile new.o -O2 --offload-new-driver <source.cpp
echo 'int host;' | cc -xc -c - -o host.o
ar rc lib.a host.o k.o
ar rcT thin.a host.o k.o
for file in k.o k.bc bundle.o new.o lib.a thin.a; do
    expect_equal "$(described $file '[.kind, .triple, .kernels]')" '[["bc","spir64-unknown-unknown",["_ZTS1A","_ZTS1B"]]]'
done
expect_equal "$(described lib.a .member)" '["k.o"]'
icpx -fsycl --offload-new-driver -O2 new.o -o new
expect_equal "$(described new)" "$(described app)"

objcopy --only-keep-debug app app.debug
for file in host.o /bin/true app.debug; do expect_equal "$(syclink inspect $file)" "$file has no device code"; done
head -c 5000 app >short
expect_status 1 syclink inspect short
expect_in errors 'short: the object is damaged or cut short'
