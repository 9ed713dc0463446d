#!/usr/bin/env bash
# Many host objects in nested response files; a hit starts no process but the host link.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
mkdir 'host objects'
clang -x c -c - -o host.o <<<'static int unused;'
tee 'host objects/'{1..150}.o <host.o >/dev/null
printf '"host objects/%s.o"\r\n' {1..150} >inner.rsp
printf '\357\273\277main.o @inner.rsp\r\nsecond.o callee.o\r\n' >outer.rsp
same_as_plain @outer.rsp
expect_prints ./app

write_second 10 2
syclink stop
ASAN_OPTIONS+=:detect_leaks=0 strace -f -e trace=execve -o trace syclinkd 2>/dev/null &
eventually syclink status
syclink icpx -fsycl @outer.rsp -o app
expect_counts link_hits=1 plans_reused=1
syclink stop
wait $!
expect_no_match -E 'execve\("[^"]*(bundler|llvm-|sycl-post|wrapper|clang)' trace

# A command line too long for the kernel reaches the linker in a response file.
long=$(printf 'x%.0s' {1..200})
for number in {1..12000}; do echo "-Wl,--defsym=$long$number=1"; done >long.rsp
same_as_plain main.o second.o callee.o @long.rsp
expect_counts passthrough=0
