#!/usr/bin/env bash
# Where tracing is not allowed, links are right, and nothing that was not observed is remembered.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
ar rc libcallee.a callee.o
objects=(main.o libcallee.a)
# A process can have only one tracer.
traced() { ASAN_OPTIONS+=:detect_leaks=0 strace -f -e trace=none -o /dev/null "$@"; }
icpx -fsycl "${objects[@]}" -o plain

syclinkd --detach
for _ in 1 2; do traced syclink icpx -fsycl "${objects[@]}" -o app; done
cmp plain app
expect_counts plans_asked=2 link_hits=1 jobs_uncached=0

syclink clean >/dev/null
syclink stop
traced syclinkd 2>/dev/null &
daemon=$!
eventually syclink status
for _ in 1 2; do traced syclink icpx -fsycl "${objects[@]}" -o app 2>errors; done
cmp plain app
expect_in errors 'ptrace is not allowed here'
expect_counts link_misses=2 passthrough=0

# A client that can observe stands in for a daemon that cannot.
for _ in 1 2; do same_as_plain "${objects[@]}"; done
expect_counts link_hits=1 jobs_uncached=0

# Beside a clang, this wrapper is taken for the driver.
wrap_compiler_in_program <<<"exec $real_icpx \"\$@\""
ln -s "$DPCPP_ROOT/bin/compiler/clang" site/clang
traced syclink icpx -fsycl "${objects[@]}" -o app
expect_counts passthrough_wrapper=1
syclink stop
wait "$daemon"
