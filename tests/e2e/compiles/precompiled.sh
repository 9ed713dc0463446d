#!/usr/bin/env bash
# Precompiled headers, as DPC++ has them since 2026. The driver is a mock that rewrites today's job list
# as intel/llvm's tests of its driver describe it. The jobs are today's real ones.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"

tools=$PWD/newer/bin/compiler
mkdir -p "$tools"
ln -s "$DPCPP_ROOT"/{lib,include} newer/
ln -s "$DPCPP_ROOT"/bin/compiler/* "$tools"
cp --remove-destination "$DPCPP_ROOT/bin/compiler/clang" "$tools"
ln -sf clang "$tools/clang++"
cat >driver <<'END'
tools=$1 && shift
words=() asks='' makes='' uses=''
while [ $# -gt 0 ]; do
    case $1 in
    -###) asks=1 ;;
    -include-pch) uses=$2 && shift ;;
    c++-header) makes=1 words+=(c++) ;;
    *) words+=("$1") ;;
    esac
    shift
done
list=$("$tools/clang++" -### "${words[@]}" 2>&1)
if [ -n "$makes" ]; then
    list=$(sed -E '/"-cc1"/s/"-emit-(llvm-bc|obj)"/"-emit-pch"/; s/-type=o/-type=gch/
        s/"-include-internal-(header|footer)" "([^"]*)"/"-DUNREAD_\1=\2"/g' <<<"$list")
    list=${list//-DUNREAD_/-fdebug-prefix-map=}
elif [ -n "$uses" ]; then
    part=$TMPDIR/part-$$ targets=-targets=sycl-spir64-unknown-unknown,host-x86_64-unknown-linux-gnu
    list=$(sed -E "0,/^ \"/s|^ \"| \"$tools/clang-offload-bundler\" \"-type=gch\" \"$targets\" \"-input=$uses\" \"-output=$part-device.pch\" \"-output=$part-host.pch\" \"-unbundle\"\n&|" <<<"$list" |
        sed -E "s|\"-fsycl-is-(device\|host)\"|& \"-include-pch\" \"$part-\1.pch\"|")
fi
[ -z "$asks" ] || { echo "$list" >&2 && exit; }
grep -o "$TMPDIR/clang-[^/]*" <<<"$list" | xargs mkdir -p
bash -ec "$(grep '^ "' <<<"$list")" || { rm -f k.o && exit 1; }
END
cc -x c -o "$tools/clang-2026" - <<END
#include <spawn.h>
#include <sys/wait.h>
int main(int count, char **words, char **env) {
    char *command[count + 3];
    command[0] = "/bin/bash", command[1] = "$PWD/driver", command[2] = "$tools";
    for (int i = 1; i <= count; i++) command[i + 2] = words[i];
    int child, status;
    return posix_spawn(&child, command[0], 0, 0, command, env) || wait(&status) < 0 || status;
}
END
driver=("$tools/clang-2026" -fsycl -O1 -fPIC)

printf '%s\n' '#pragma once' "$submit" 'inline int scale(int x) { return 3 * x; }' >common.hpp
syclink "${driver[@]}" -x c++-header -c common.hpp -o common.pch
expect_counts passthrough_no_device_link=1 compile_misses=0

# as_plain CONSTANT
as_plain() {
    echo "class K; void run(int *p) { submit<K>([=] { *p = scale(*p) + $1; }); }" >k.cpp
    "${driver[@]}" -include-pch common.pch -c k.cpp -o k.o
    mv k.o plain.o
    syclink "${driver[@]}" -include-pch common.pch -c k.cpp -o k.o
    cmp plain.o k.o
}
as_plain 1
as_plain 2
expect_counts compile_misses=2 guesses_kept=1 passthrough=0
explains 'it uses a precompiled header'

syclink "${driver[@]}" -include-pch common.pch -shared -nostdlib k.cpp -o k.so
expect_counts compile_misses=1 link_misses=1 passthrough=0

# The same bytes with another time make the precompiled header stale, which a stored object would hide.
touch -d yesterday common.hpp
expect_status 1 syclink "${driver[@]}" -include-pch common.pch -c k.cpp -o k.o
expect_in errors 'has been modified since the precompiled header'
expect_absent k.o

expect_status 1 syclink "${driver[@]}" -include-pch missing.pch -c k.cpp -o k.o
expect_in errors missing.pch
