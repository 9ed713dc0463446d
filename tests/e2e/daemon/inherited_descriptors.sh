#!/usr/bin/env bash
# The daemon keeps none of the build's pipes, so a pipeline ends when the link does.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
timeout 20 bash -c 'syclink link a.bc -o app.img 2>&1 3>&1 9>&1 200>&1 | cat'
expect_counts link_misses=1 passthrough=0
expect_equal "$(readlink "/proc/$(daemon_pid)/cwd")" /

syclink stop
syclink link a.bc -o closed.img <&- >&- 2>&-
cmp app.img closed.img
