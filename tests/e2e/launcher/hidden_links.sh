#!/usr/bin/env bash
# A device link is cached or refused, wherever its flags come from and whatever its words look like.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
write_library
real_icpx=$(command -v icpx)
same_as_plain "${link[@]}"
syclink stats --zero >/dev/null
export SYCLINK_REQUIRE=on

expect_cached() {
    expect_status 0 "$@" >/dev/null
    expect_equal "$(syclink stats --json | jq '.link_hits + .link_misses')" 1
    expect_counts passthrough=0
}

expect_refused() {
    expect_status 1 "$@"
    expect_in errors 'SYCLINK_REQUIRE is on'
    expect_counts link_errors=1 passthrough=0
}

# To a script, these flags may mean anything.
for flag in -c -E --version; do
    expect_cached syclink sh -c "icpx -fsycl ${link[*]} -o app" "$flag"
done
CCACHE_DIR=$PWD/ccache SYCLINK_COMPILER_LAUNCHER=ccache expect_cached syclink sh -c "icpx -fsycl ${link[*]} -o app"
for output in '-o app' --output=app '--output app'; do
    expect_refused syclink sh -c "env -u LD_PRELOAD $(command -v env) icpx -fsycl ${link[*]} $output"
    expect_absent app
done
expect_refused syclink env -u LD_PRELOAD "$(command -v env)" dpcpp "${link[@]}" -o app

# icpx would be intercepted as it starts its clang++, so this starts that.
clang=$DPCPP_ROOT/bin/compiler/clang++
cc -x c - -o lister <<END
#include <unistd.h>
#define ARGS "clang++", "-fsycl", "-shared", "-nostdlib", "one.o", "two.o", "callee.o", (char *)0
int main(int count, char **words, char **env)
{
    if (count == 1) return execlp("clang++", ARGS);
    return count == 2 ? execl("$clang", ARGS) : execle("$clang", ARGS, env);
}
END
PATH=${clang%/*}:$PATH expect_cached syclink ./lister
expect_cached syclink ./lister l
expect_cached syclink ./lister l e

# To the driver, they may be another flag's value.
expect_cached syclink icpx -fsycl "${link[@]}" -Xlinker -E -o app
expect_cached syclink icpx -fsycl "${link[@]}" --for-linker -S -o app
expect_cached syclink icpx -fsycl "${link[@]}" -o -c

# -fsycl from variables, from included files, and from a source that only the driver knows.
mkdir config
echo '@<CFGDIR>/inner.cfg' >config/outer.cfg
echo '--config=./last.cfg' >config/inner.cfg
echo -fsycl >config/last.cfg
for variable in __INTEL_PRE_CFLAGS=-fsycl CCC_OVERRIDE_OPTIONS='#+-fsycl' ICPXCFG=config/outer.cfg; do
    expect_cached env "$variable" syclink icpx "${link[@]}" -o app
done
echo '-f"sy"cl' >config/last.cfg
ICPXCFG=config/outer.cfg expect_cached syclink icpx "${link[@]}" -o app
expect_refused syclink icpx "${link[@]}" @<(echo -fsycl) -o app

# A compile holds a device link if a config file says so.
echo '-fno-sycl-rdc' >config/last.cfg
sed '/sycl_device/s/;/ { return x; }/' one.cpp >alone.cpp
ICPXCFG=config/outer.cfg syclink icpx -fsycl -O1 -fsycl-targets=spir64_gen -Xs '-device tgllp' -c alone.cpp >/dev/null
expect_counts link_misses=1 passthrough=0

# What links no device code needs no daemon, and a plain compile runs the driver only once.
syclink stop
echo 'int value;' >host.cpp
echo -O1 >config/last.cfg
ICPXCFG=config/outer.cfg strace -f -e trace=execve -o started syclink icpx -fPIC -c host.cpp
expect_equal "$(grep -c "^[0-9 ]*execve(\"$real_icpx\"" started)" 1
SYCLINK_COMPILES=pass syclink icpx -fsycl -ansi -c host.cpp -std=c++17
syclink icpx -shared host.o -o host.so
syclink sh -c 'icpx -fsycl -E host.cpp -o host.ii'
expect_status 1 syclink status >/dev/null
is_empty "$TMPDIR"
