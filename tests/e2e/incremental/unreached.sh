#!/usr/bin/env bash
# The runtime hears of all that the plain link tells it, even if no kernel reaches that.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
vendor=$DPCPP_ROOT/bin/compiler
external='__attribute__((sycl_device))'
globals='#include <sycl/ext/oneapi/device_global/device_global.hpp>
namespace ext = sycl::ext::oneapi::experimental;
using InImage = decltype(ext::properties(ext::device_image_scope));
extern SYCL_EXTERNAL ext::device_global<int> budget;
extern SYCL_EXTERNAL ext::device_global<int, InImage> level;'

dpcpp_compile main.o -std=c++20 <<END
#include "common.hpp"
$globals
SYCL_EXTERNAL ext::device_global<int> own{5};
int main() {
    sycl::queue q;
    int values[3] = {};
    q.copy(own, values).wait();
    q.copy(budget, values + 1).wait();
    q.copy(level, values + 2).wait();
    std::printf("%d %d %d\n", values[0], values[1], values[2]);
    show<class A>(q, [](int id) { return id; });
    show<class B>(q, [](int id) { return -id; });
}
END
dpcpp_compile globals.o -std=c++20 <<END
$globals
ext::device_global<int> budget{60};
ext::device_global<int, InImage> level{700};
END
printed=$'5 60 700\n0 1 2 3\n0 -1 -2 -3'

in_groups main.o globals.o
expect_prints ./app
by_engine main.o globals.o
expect_prints ./app
SYCLINK_PIECE_SIZE=1 by_engine main.o globals.o
syclink link main.o globals.o --allow-undefined --output-format=table -o ours.table
expect_equal "$(syclink inspect ours.table --json | jq -c '[.images[].properties["SYCL/device globals"] | keys[]]')" \
    '["_Z3own","_Z5level","_Z6budget"]'

# The rest compares what the images say, for which small files will do.
launch='template <class Name, class Body> [[clang::sycl_kernel]] void launch(const Body &body) { body(); }'
for name in first second; do
    dpcpp_compile $name.o <<<"$launch void $name(int *p) { launch<class K$name>([=] { *p = 1; }); }"
done
# marked NAME ATTRIBUTE...: the source of an exported variable, marked as SYCL's headers mark theirs.
marked() {
    local pairs=("${@:2}") names=() values=() pair
    for pair in "${pairs[@]}"; do names+=("\"${pair%=*}\"") values+=("\"${pair#*=}\""); done
    echo "struct [[__sycl_detail__::global_variable_allowed, __sycl_detail__::device_global,
        __sycl_detail__::add_ir_attributes_global_variable($(IFS=, && echo "${names[*]},${values[*]}"))]] Of$1 { int *p; };
        $external Of$1 $1;"
}
# like_plain_library ARG...: in both modes, the library says what the plain one says. ./said has its properties.
like_plain_library() {
    local mode
    icpx -fsycl -shared first.o second.o "$@" -o plain.so
    for mode in incremental native; do
        SYCLINK_MODE=$mode syclink icpx -fsycl -shared first.o second.o "$@" -o lib.so
        expect_same_kernels lib.so plain.so
    done
    syclink explain >explanation
    syclink inspect lib.so --json | jq '.images[].properties' >said
}
in_groups_library() {
    like_plain_library "$@"
    expect_not_in explanation 'exact mode'
}

# One image has it, so one group is built again when it changes.
marked gauge sycl-device-global-size=4 | dpcpp_compile gauge.o -fno-sycl-use-footer
in_groups_library gauge.o
expect_equal "$(grep -c gauge said)" 1
marked gauge sycl-device-global-size=8 | dpcpp_compile gauge.o -fno-sycl-use-footer
syclink stats --zero >/dev/null
SYCLINK_MODE=incremental syclink icpx -fsycl -shared first.o second.o gauge.o -o lib.so
expect_counts groups_built=1 groups_reused=1

# An archive's member counts if the host link takes it.
marked spare sycl-device-global-size=4 | dpcpp_compile spare.o -fno-sycl-use-footer
ar rc libglobals.a gauge.o spare.o
in_groups_library -Wl,-u,gauge libglobals.a
expect_in said gauge
expect_not_in said spare

# LLVM 22 refuses a module that has this attribute, as it does one that is too new.
{
    marked hidden sycl-device-global-size=4
    echo "[[__sycl_detail__::add_ir_attributes_function(\"modular-format\", \"x\")]] $external void idle() {}"
} | dpcpp_compile unreadable.o -fno-sycl-use-footer
in_groups_library unreadable.o
expect_in explanation 'unreadable.o: '
expect_equal "$(syclink inspect lib.so --json | jq '[.images[] | select(.kernels != []) | .properties] | tostring | contains("hidden")')" true

# Any sanitized file makes the runtime start its sanitizer.
sanitize=(-Xarch_device -fsanitize=address)
dpcpp_compile checked.o "${sanitize[@]}" <<<"$external int peek(int *p) { return *p; }"
icpx -fsycl -shared "${sanitize[@]}" first.o checked.o -o plain.so
SYCLINK_MODE=native syclink icpx -fsycl -shared "${sanitize[@]}" first.o checked.o -o lib.so
expect_same_kernels lib.so plain.so
expect_in <(syclink inspect lib.so --json) sanUsed

# with_ir NAME <IR: an object whose device code is that.
with_ir() {
    { echo 'target triple = "spir64-unknown-unknown"' && cat; } >"$1.ll"
    "$vendor/llvm-link" --suppress-warnings "$1.ll" -o "$1.bc"
    dpcpp_compile empty.o </dev/null
    objcopy --update-section "__CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown=$1.bc" empty.o "$1.o"
}

with_ir pipe <<<'@pipe = addrspace(1) global i8 0 "sycl-host-pipe" "sycl-host-pipe-size"="4" "sycl-unique-id"="tap"'
in_groups_library pipe.o
expect_in said 'SYCL/host pipes'
expect_error "cannot lower the attribute 'sycl-host-pipe'" first.o pipe.o

with_ir registry <<'END'
!sycl_registered_kernels = !{!0}
!0 = !{!1}
!1 = !{!"first", !"_ZTSZ5firstPiE6Kfirst"}
END
in_groups_library registry.o
expect_in said 'SYCL/registered kernels'
expect_error "cannot lower the metadata 'sycl_registered_kernels'" first.o registry.o

# Another library's kernel may call it.
with_ir virtual <<<'define weak_odr spir_func void @method() "indirectly-callable"="set" "sycl-module-id"="v.cpp" { ret void }'
like_plain_library virtual.o
expect_in said 'SYCL/virtual functions'
expect_in explanation 'exact mode: virtual.o uses virtual functions'
expect_error 'cannot lower virtual functions' first.o virtual.o
