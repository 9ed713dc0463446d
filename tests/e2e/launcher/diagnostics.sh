#!/usr/bin/env bash
# Messages come in the plain compiler's order, on hits too; failures keep their status.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program -O1 -fsycl-targets=spir64_gen
gpu=(-fsycl main.o second.o callee.o -O1 -fsycl-targets=spir64_gen -Xs '-device dg2' -fsycl-device-code-split=per_kernel)
noisy=("${gpu[@]}" -nostdinc++ '-Wl,-z,nonsense')
icpx "${noisy[@]}" >plain-output 2>&1
expect_in plain-output 'Build succeeded'
expect_in plain-output nonsense
for _ in 1 2; do
    syclink icpx "${noisy[@]}" >output 2>&1
    diff plain-output output
done
expect_counts link_hits=1

expect_status 1 syclink icpx "${gpu[@]}" callee.o
expect_in errors 'multiply defined'
expect_status 1 syclink icpx "${gpu[@]}" -lmissing >/dev/null
expect_in errors 'cannot find -lmissing'

fake_tool ocloc <<<'echo "error: no registers left" >&2; exit 9'
expect_status 9 syclink icpx "${gpu[@]}" -o failed
expect_in errors 'no registers left'
expect_absent failed
expect_counts link_errors=3 passthrough=0

# Ctrl-C leaves no tool running and no file behind.
fake_tool ocloc <<<"echo \$\$ >>$PWD/started; exec sleep 100"
env --default-signal=INT syclink icpx "${gpu[@]}" &
eventually test -s started
kill -INT $!
expect_status 130 wait $!
while read -r tool; do eventually is_gone "$tool"; done <started
is_empty "$TMPDIR"
eventually is_empty "$SYCLINK_DIR/store/tmp"
