#!/usr/bin/env bash
# Files that the engine cannot read go to the vendor's tools, with the kernels that call them and no others.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native
write_program

# DPC++ accepts this attribute, and LLVM 22 refuses a module that has it, as it does one that is too new.
refused='[[gnu::noinline]] [[__sycl_detail__::add_ir_attributes_function("modular-format", "x")]]'
external='__attribute__((sycl_device))'

# expect_left REMARK...: the vendor's tools linked that many groups, and the engine the others.
expect_left() {
    local remark
    grep "The vendor's tools linked" explanation >remarks
    expect_equal "$(wc -l <remarks)" $#
    for remark; do expect_in remarks "$remark"; done
}

# Its kernels call a readable file, and the device library.
dpcpp_compile foreign.o <<END
#include "common.hpp"
#include <cmath>
SYCL_EXTERNAL int twice(int x);
$refused inline int halved(int x) { return x / 2; }
void second(sycl::queue &q) {
    show<class B>(q, [](int id) { return halved(twice(id)); });
    show<class C>(q, [](int id) { return int(std::ldexp(1.0f, id)); });
}
END
for outcome in link_misses link_hits; do
    in_groups main.o foreign.o callee.o
    expect_counts $outcome=1
    expect_left 'the files that the engine cannot read: foreign.o: '
    expect_in remarks modular-format
done
expect_prints ./app $'0 2 4 6\n0 1 2 3\n1 2 4 8'
in_groups main.o foreign.o callee.o -fsycl-device-code-split=per_kernel
expect_left foreign.o
SYCLINK_MODE=incremental in_groups main.o foreign.o callee.o
ar rc libforeign.a foreign.o
in_groups main.o callee.o -L. -lforeign
expect_left 'libforeign.a(foreign.o)'
cp foreign.o renamed.o
in_groups main.o renamed.o callee.o
expect_left renamed.o

# A readable kernel calls it.
dpcpp_compile supplier.o <<<"$refused $external int twice(int x) { return 3 * x; }"
in_groups main.o second.o supplier.o
expect_left "in main.o" 'the files that the engine cannot read'
expect_not_in remarks second.o

# With a variable there, which might live in one image, the caller joins its group.
dpcpp_compile keeper.o <<END
#include <sycl/ext/oneapi/device_global/device_global.hpp>
sycl::ext::oneapi::experimental::device_global<int> kept;
$refused $external int twice(int x) { return kept + 4 * x; }
END
in_groups main.o second.o keeper.o
expect_left keeper.o

# Its weak function looks like an inline one, and is overridden all the same.
dpcpp_compile weak.o <<<"$refused $external __attribute__((weak)) int twice(int x) { return 5 * x; }"
like_plain main.o second.o weak.o callee.o
expect_prints ./app

# What the vendor's tools cannot read either is their error.
objcopy --dump-section __CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown=whole.bc callee.o /dev/null
head -c 1000 whole.bc >short.bc
objcopy --update-section __CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown=short.bc callee.o damaged.o
expect_status 1 icpx -fsycl main.o second.o damaged.o -o app
expect_in errors llvm-link
expect_status 1 syclink icpx -fsycl main.o second.o damaged.o -o app
expect_in errors llvm-link
