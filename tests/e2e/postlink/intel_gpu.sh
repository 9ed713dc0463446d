#!/usr/bin/env bash
# Even Debian 12's ocloc compiles optimised DPC++ code once its built-in variables are rewritten.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
mkdir older && ln -s /usr/bin/ocloc older/
for name in range unused_arguments local_memory; do
    compile "$name"
    PATH=$PWD/older:$PATH native_table spir64 -arch=dg2
    readelf -SW ours_0.bin >sections
    expect_in sections 'Intel(R) OpenCL Device Binary'
done

# A register size reaches the code, since an AOT compiler never sees the properties.
dpcpp_compile sizes.o -O2 -w <<'END'
#include "common.hpp"
#include <sycl/ext/intel/experimental/grf_size_properties.hpp>
namespace ext = sycl::ext::oneapi::experimental;
using namespace sycl::ext::intel::experimental;
template <class Size> struct Sized {
    void operator()() const {}
    auto get(ext::properties_tag) const { return ext::properties{ Size{} }; }
};
void run(sycl::queue &q) {
    q.single_task(Sized<grf_size_key::value_t<128>>{});
    q.single_task(Sized<grf_size_key::value_t<256>>{});
    q.single_task(Sized<grf_size_automatic_key::value_t>{});
    q.single_task<class Default>([] {});
}
END
register_marks() {
    for image in "$@"; do
        "$TOOLCHAIN/spirv/bin/spirv-dis" "$image" | awk '
            $1 == "OpEntryPoint" { name[$3] = $4 }
            $3 == "UserSemantic" && $2 in name { print name[$2], $4, $5 }'
    done | sort
}
mkdir vendor
icpx -fsycl -shared -save-offload-code=vendor sizes.o -o plain.so
objects=(sizes.o)
native_table spir64
validate ours.table
expect_equal "$(register_marks ours_*.spv)" "$(register_marks vendor/*.spv)"
expect_equal "$(register_marks ours_*.spv | wc -l)" 3
