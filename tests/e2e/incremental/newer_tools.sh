#!/usr/bin/env bash
# DPC++ since February 2026, mocked with today's tools as intel/llvm's sources describe it.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
write_library -O1
export SYCLINK_MODE=incremental

# Such a driver passes no -split= by default, as today's does only when splitting is off.
link+=(-fsycl-device-code-split=off)
syclink icpx -fsycl "${link[@]}" -o lib.so
expect_explained 'exact mode: device code splitting is off'

mkdir newer
cat >newer/sycl-post-link <<END
#!/bin/bash
real=$DPCPP_ROOT/bin/compiler/sycl-post-link
[ "\$1" != --help ] || { "\$real" --help | sed '/--split=</a\    =none - No splitting'; exit; }
args=(-split=auto) range=
for arg; do
    case \$arg in
    -split=none) args[0]=-properties ;;
    -id-queries-range=int) range= ;;
    -id-queries-range=uint) range=1 ;;
    -id-queries-range=size_t) range=2 ;;
    *.table) table=\${arg#*,} args+=("\$arg") ;;
    *) args+=("\$arg") ;;
    esac
done
"\$real" "\${args[@]}" || exit
[ -z "\$range" ] || sed -i "/misc properties/a idQueriesRange=1|\$range" "\${table%.table}"_*.prop
END
chmod +x newer/sycl-post-link
export SYCLINK_IGNORED_PATHS=$PWD/newer/sycl-post-link
link+=("-B$PWD/newer")

# as_plain FLAG...
as_plain() {
    icpx -fsycl "${link[@]}" "$@" -o plain.so
    syclink icpx -fsycl "${link[@]}" "$@" -o lib.so
    expect_same_kernels lib.so plain.so
}

syclink stats --zero >/dev/null
as_plain
expect_counts groups_built=2
as_plain -Xdevice-post-link -split=none
expect_explained 'exact mode: device code splitting is off'

for range in int uint size_t; do
    SYCLINK_MODE=native as_plain -Xdevice-post-link -id-queries-range=$range
    expect_only_engine
done
syclink inspect lib.so >report
expect_in report 'idQueriesRange: 2'
SYCLINK_MODE=native as_plain -Xdevice-post-link '-id-queries-range=size_t -id-queries-range=uint'
expect_only_engine

# The open compiler's dpclang++ only starts the clang++ beside it.
mkdir -p open/bin/compiler
ln -s "$DPCPP_ROOT"/{lib,include} open/
ln -s "$DPCPP_ROOT"/bin/compiler/* open/bin/compiler/
cp --remove-destination "$DPCPP_ROOT/bin/compiler/clang" open/bin/compiler/
ln -sf clang open/bin/compiler/clang++
cc -x c -o open/bin/compiler/dpclang++ - <<END
#include <spawn.h>
#include <sys/wait.h>
int main(int count, char **words, char **env) {
    int child, status;
    words[0] = "$PWD/open/bin/compiler/clang++";
    return posix_spawn(&child, words[0], 0, 0, words, env) || wait(&status) < 0 || status;
}
END
PATH=$PWD/open/bin/compiler:$PATH
syclink stats --zero >/dev/null
for _ in 1 2; do
    syclink dpclang++ -fsycl -fPIC -O1 -c one.cpp
    syclink dpclang++ -fsycl -shared -nostdlib one.o two.o callee.o -o lib.so
done
expect_counts compile_hits=1 link_hits=1 passthrough=0
dpclang++ -fsycl -shared -nostdlib one.o two.o callee.o -o plain.so
expect_same_kernels lib.so plain.so

# Where clang-sycl-linker does all of a target's steps, as upstream's does already. They are then one job
# for JIT, and AOT is still cached image by image.
upstream_link() { "$@" clang++ -fsycl -shared upstream.o -o upstream.so "${aot[@]}" >/dev/null; }
{ echo "#include \"$root/examples/native/kernel.hpp\"" && kernel A 'id + 1'; } >upstream.cpp
PATH=$LLVM_BIN:$PATH
clang++ -fsycl -O2 -fPIC -c upstream.cpp
aot=()
upstream_link env && mv upstream.so plain.so
syclink stats --zero >/dev/null
upstream_link syclink && upstream_link syclink
cmp plain.so upstream.so
expect_counts images_built=1 images_reused=1 passthrough=0
expect_explained 'exact mode: clang-sycl-linker does all'
SYCLINK_JOBS=1 COMPILER_PATH=$shims upstream_link syclink
aot=(-Xoffload-linker -arch=bmg_g21)
syclink stats --zero >/dev/null
upstream_link syclink && upstream_link syclink
expect_counts aot_built=1 aot_reused=1
