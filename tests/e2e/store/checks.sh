#!/usr/bin/env bash
# verify finds and removes damage; recheck tells a false hit from a tool that is not deterministic.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
syclink link a.bc b.bc twice.bc -o app.img
syclink verify >report
expect_in report 'removed 0 damaged and 0 orphaned'
blob=$(find "$SYCLINK_DIR/store/blobs" -type f -print -quit)
echo damage >>"$blob"
touch "${blob%/*}/stray"
expect_status 1 syclink verify >report
expect_in report 'removed 1 damaged and 1 orphaned'
syclink verify

syclink link a.bc b.bc twice.bc -o app.img
syclink stats --zero >/dev/null
SYCLINK_RECHECK=100 syclink link a.bc b.bc twice.bc -o again.img
cmp app.img again.img
expect_counts rechecked=3 false_hits=0 nondeterministic=0
syclink doctor >report
expect_in report 'ok       the engine runs'
expect_in report SYCL_CACHE_PERSISTENT=1
SYCL_CACHE_PERSISTENT=1 syclink doctor >report
expect_not_in report SYCL_CACHE_PERSISTENT
SYCLINK_MAX_SIZE=1G syclink doctor >report
expect_in report 'not your 1G'

# This tool reads a file that nothing tells us about.
link() { syclink link b.bc -arch=dg2 --output-format=spirv -o out; }
fake_tool ocloc <<<"cat $PWD/hidden >\"\$out\""
echo old >hidden && link
echo new >hidden
SYCLINK_RECHECK=100 link
expect_equal "$(<out)" new
expect_status 1 syclink doctor >report
expect_in report 'false_hits is 1'
expect_counts false_hits=1 nondeterministic=0
link
expect_equal "$(<out)" new

fake_tool ocloc <<<"echo \$\$ >\"\$out\""
link
SYCLINK_RECHECK=100 link
expect_counts false_hits=0 nondeterministic=1
