#!/usr/bin/env bash
# A tool's messages and status reach the user; warnings return on a hit; failures are not kept.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a

fake_tool ocloc <<'END'
echo 'warning: kernel spills 64 bytes' >&2
echo binary >"$out"
END
for _ in 1 2; do
    syclink link a.bc -arch=pvc -o app.img 2>errors
    expect_equal "$(cat errors)" 'warning: kernel spills 64 bytes'
done
expect_counts aot_built=1 link_hits=1

fake_tool ocloc <<'END'
echo 'error: out of registers' >&2
echo partial >"$out"
exit 7
END
for _ in 1 2; do
    expect_status 7 syclink link a.bc -arch=pvc -o failed.img
    expect_in errors 'error: out of registers'
    expect_in errors "kernel 'A' in a.bc"
done
expect_absent failed.img
expect_counts aot_built=0 link_hits=0 link_errors=2

fake_tool ocloc <<<'kill -SEGV $$'
expect_status 139 syclink link a.bc -arch=pvc -o failed.img
expect_in errors 'ocloc crashed'
fake_tool ocloc <<<'true'
expect_error 'ocloc wrote no output' a.bc -arch=pvc

expect_status 1 env PATH=/nowhere "$build/bin/syclink" link a.bc -arch=pvc
expect_in errors 'cannot find ocloc'
expect_in errors '/nowhere'
expect_in errors 'intel-opencl-icd'
