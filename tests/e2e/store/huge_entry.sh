#!/usr/bin/env bash
# An entry over 4 GiB is streamed, not held in memory.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
fake_tool ocloc <<'END'
truncate -s 4200M "$out" && printf end >>"$out"
END
for _ in 1 2; do
    expect_equal "$(syclink link a.bc -arch=dg2 --output-format=spirv -o - | tail -c +$((4200 * 1048576 + 1)))" end
done
expect_counts link_misses=1 link_hits=1 passthrough=0
[ "$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(daemon_pid)/status")" -lt 200000 ]
