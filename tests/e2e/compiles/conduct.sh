#!/usr/bin/env bash
# Messages, dependency files, compiler caches, Ctrl-Z and Ctrl-C, and the compiles that are handed on.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
touch 'for device.h' for-cpu.h for-host.h
cat >k.cpp <<END
#if defined __SYCL_TARGET_INTEL_X86_64__ && defined __SYCL_DEVICE_ONLY__
#include "for-cpu.h"
#warning the CPU
#elif defined __SYCL_DEVICE_ONLY__
#include "for device.h"
#warning the device
#else
#include "for-host.h"
#warning the host
#ifdef BROKEN
#error the host
#endif
#endif
$submit
void run(int *p) { submit<class K>([=] { *p = 1; }); }
END
targets='-fsycl-targets=spir64,spir64_x86_64'
compiles_as_plain $targets -frecord-command-line
compiles_as_plain $targets -DBROKEN
compiles_as_plain $targets -MD -MP -MF k.d
expect_equal "$(grep -c '^k.cpp.*warning: the' errors)" 3
expect_counts compiles_run=3 guesses_kept=1 passthrough=0

printf 'k.o:\n\ttouch k.o\ninclude k.d\n' >Makefile
for header in 'for device.h' for-cpu.h for-host.h; do
    touch -d '1 hour' k.o
    expect_status 0 make -q
    touch -d '2 hours' "$header"
    expect_status 1 make -q
    mv "$header" aside.h
    expect_status 0 make -s
    touch "$header"
done

# A failed compile renews the dependency file too, or removes it when a header is missing.
touch new.h
expect_status 1 syclink icpx -fsycl -c k.cpp -DBROKEN -include new.h -MD
expect_in k.d new.h
expect_status 1 syclink icpx -fsycl -c k.cpp -include absent.h -MD
expect_absent k.d
expect_counts compiles_run=2

icpx -fsycl -w -c k.cpp -MMD -MV -MF plain.d
syclink icpx -fsycl -w -c k.cpp -MMD -MV
cmp plain.d k.d

on_terminal() { TERM=xterm script -qec "stty cols 24; $*" /dev/null; }
# These flags bring a remark and a warning of the driver's own.
on_terminal icpx -fsycl -c k.cpp -g -lm >plain-screen
on_terminal syclink icpx -fsycl -c k.cpp -g -lm >screen
expect_in screen $'\e['
cmp plain-screen screen
expect_counts compiles_run=1

# The driver misnames a library for NVIDIA under -###, and records that flag with its length.
compiles_as_plain -w -fsycl-targets=nvidia_gpu_sm_90 "$cuda_flag"
compiles_as_plain -w -g -grecord-command-line
expect_counts compiles_run=2

expect_status 1 syclink icpx -fsycl -w -c k.cpp -o missing/k.o
expect_in errors 'clang-offload-bundler command failed'
syclink stats --zero >/dev/null

# ccache keeps the objects, and we run its misses.
export CCACHE_DIR=$work/ccache
icpx -fsycl -w -c k.cpp -o plain.o
for count in 1 0; do
    SYCLINK_COMPILER_LAUNCHER=ccache syclink icpx -fsycl -w -c k.cpp -o k.o
    cmp plain.o k.o
    expect_counts compiles_run=$count
done

# Another shape of job list, a pass that writes a file of its own, one that reads a descriptor,
# a dependency file that is a link, and an error that is not the source's.
syclink icpx -fsycl -w -c k.cpp -fsycl-host-compiler=g++
syclink icpx -fsycl -w -c k.cpp -fstack-usage
expect_in k.su run
syclink icpx -fsycl -w -c k.cpp -g -gsplit-dwarf -o k.o
explains 'a file of its own, for -split-dwarf-output'
syclink icpx -fsycl -w -c k.cpp -Xclang -dependency-dot -Xclang k.dot
expect_in k.dot for-host.h
syclink icpx -fsycl -w -c k.cpp -include /dev/stdin <for-host.h
syclink icpx -fsycl -w -c k.cpp -include /dev/fd/9 9<for-host.h
ln -s real.d link.d
syclink icpx -fsycl -w -c k.cpp -MD -MF link.d
expect_in real.d for-host.h
compiles_as_plain -Xclang -no-such-flag
SYCLINK_COMPILES=pass syclink icpx -fsycl -w -c k.cpp
expect_counts compiles_run=0 passthrough_no_device_link=9
SYCLINK_DIR=/dev/null/none compiles_as_plain

is_compiling() { pgrep -f "cc1 .*$TMPDIR/syclink-"; }
has_stopped() { ! is_compiling; }
states() { ps -o state= -p "$(is_compiling | paste -sd,)" | sort -u | xargs; }
is_suspended() { [[ $(states) =~ ^[Tt\ ]+$ ]]; }
is_awake() { [[ $(states) =~ ^[RS\ ]+$ ]]; }
# These passes run in the client, since none is parked.
syclink clean >/dev/null
hold device >k.cpp
rm k.o
set -m
syclink icpx -fsycl -c k.cpp &
set +m
# This returns once the pass reads its header.
exec 8>device.h
kill -TSTP -- -$!
eventually is_suspended
kill -CONT -- -$!
eventually is_awake
kill -INT -- -$!
expect_status 130 wait $!
eventually has_stopped
expect_absent k.o
expect_silent find "$TMPDIR" -name 'syclink-*'
