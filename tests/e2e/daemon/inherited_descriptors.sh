#!/usr/bin/env bash
# The daemon keeps none of the build's pipes, so a pipeline ends when the link does.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
timeout 20 bash -c 'syclink link a.bc -o app.img 2>&1 3>&1 9>&1 200>&1 | cat'
expect_counts link_misses=1 passthrough=0
expect_equal "$(readlink "/proc/$(daemon_pid)/cwd")" /

# The same on a kernel without close_range. A traced daemon soon exits by itself, so the trace must show it.
syclink stop
ASAN_OPTIONS+=:detect_leaks=0 strace -f -b execve -o trace -e trace=close_range,fcntl -e inject=close_range:error=ENOSYS \
    syclink link a.bc -o app.img 200>&1
expect_in trace 'fcntl(200, F_SETFD, FD_CLOEXEC'
expect_counts link_hits=1 passthrough=0

syclink stop
syclink link a.bc -o closed.img <&- >&- 2>&-
cmp app.img closed.img
