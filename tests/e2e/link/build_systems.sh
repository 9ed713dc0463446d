#!/usr/bin/env bash
# clang++ -fsycl finds the shim on PATH under ninja and make, and the kernels run.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need_dpcpp
PATH=$shims:$PATH
cp "$root"/examples/native/*.{cpp,hpp} .
cat >main.cpp <<END
#include "$root/tests/support/runtime.h"
int main() { runtime_run("_ZTS4Fill"); runtime_run("_ZTS7Squares"); runtime_run("_ZTS6Offset"); }
END
objects='fill.o offset.o twice.o main.o'
link="clang++-22 -fsycl $objects @flags $support/libtest_runtime.a -lOpenCL -o app"
cat >Makefile <<END
app: $objects flags ; $link
%.o: %.cpp ; clang++-22 -fsycl -O2 -c \$< -o \$@
END
{
    # shellcheck disable=SC2016 # Ninja's variables.
    printf 'rule cc\n command = clang++-22 -fsycl -O2 -c $in -o $out\nrule ld\n command = %s\n' "$link"
    for object in $objects; do echo "build $object: cc ${object%.o}.cpp"; done
    echo "build app: ld $objects | flags"
} >build.ninja

for tool in ninja make; do
    for arch in '' graniterapids; do
        syclink clean >/dev/null
        for mode in translation_unit:2 kernel:3 link_unit:1; do
            syclink stats --zero >/dev/null
            echo "-Xoffload-linker --module-split-mode=${mode%:*} -Xoffload-linker -arch=$arch" >flags
            rm -f app
            "$tool" >log 2>&1 || fail "$(cat log)"
            expect_equal "$(LD_LIBRARY_PATH=$DPCPP_ROOT/lib ./app)" "_ZTS4Fill: 0 2 4 6
_ZTS7Squares: 0 1 4 9
_ZTS6Offset: 100 101 102 103"
            images=$(($(counter images_built) + $(counter images_reused)))
            expect_equal "$images" "${mode#*:}"
            expect_equal $(($(counter aot_built) + $(counter aot_reused))) $((${#arch} ? images : 0))
        done
    done
done

# The driver gives the linker other file names each time.
syclink stats --zero >/dev/null
rm app && make >log
expect_counts link_hits=1 link_misses=0
