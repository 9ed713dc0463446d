#!/usr/bin/env bash
# Our links in compilers/ and compiler_launcher work with ccache, whichever of them calls the other.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
write_library
same_as_plain "${link[@]}"
export CCACHE_DIR=$PWD/ccache
ours=$build/libexec/syclink/compilers
mkdir theirs && ln -s "$(command -v ccache)" theirs/icpx
theirs=$PWD/theirs

syclink stats --zero >/dev/null
for folders in "$ours" "$ours:$ours:$shims" "$ours:$theirs" "$shims:$theirs:$ours" "$theirs:$ours:$theirs"; do
    for launcher in env syclink; do
        PATH=$folders:$PATH "$launcher" icpx -fsycl "${link[@]}" -o app
        cmp plain app
        expect_counts link_hits=1 passthrough=0
    done
done
expect_status 1 env PATH="$ours" icpx --version
expect_in errors "'icpx' is neither a command nor a program"

ccache_hits() { ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { sum += $2 } END { print sum }'; }
echo 'int value;' >host.cpp
for _ in 1 2; do PATH=$ours:$theirs:$PATH icpx -c host.cpp; done
expect_equal "$(ccache_hits)" 1
expect_counts passthrough=2

# Each calls the other, and yet the compile runs once.
export SYCLINK_COMPILER_LAUNCHER=ccache
echo 'int other;' >host.cpp
CCACHE_PREFIX=syclink timeout 20 ccache icpx -c host.cpp
expect_in host.o other
CCACHE_PREFIX=syclink timeout 20 ccache icpx -fsycl "${link[@]}" -o app
expect_counts link_hits=1

# A compile with a device link goes to ccache first, and to the daemon when that misses.
sed '/sycl_device/s/;/ { return x; }/' one.cpp >alone.cpp
early=(-fsycl -fno-sycl-rdc -O1 -fsycl-targets=spir64_gen -Xs '-device tgllp' -c alone.cpp)
for _ in 1 2; do syclink icpx "${early[@]}" >/dev/null; done
expect_equal "$(ccache_hits)" 2
expect_counts link_misses=1 aot_built=1 passthrough=1

syclink doctor >findings
expect_not_in findings 'depend mode'
CCACHE_DEPEND=1 syclink doctor >findings
expect_in findings 'depend mode gives stale SYCL objects'
SYCLINK_COMPILER_LAUNCHER='cache -x' expect_status 1 syclink doctor >findings
expect_in findings "there is no program 'cache'"
unset SYCLINK_COMPILER_LAUNCHER

# The host pass may be another compiler's.
early+=(-fsycl-host-compiler=g++ '-fsycl-host-compiler-options=-fPIC -w' -Xclang -fsycl-unique-prefix=fixed)
icpx "${early[@]}" -o plain.o >/dev/null
for _ in 1 2; do syclink icpx "${early[@]}" >/dev/null; done
expect_same_kernels alone.o plain.o
expect_counts link_hits=2 passthrough=0
