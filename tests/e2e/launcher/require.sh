#!/usr/bin/env bash
# A SYCL link that runs uncached is on record with a way out, and SYCLINK_REQUIRE makes it an error.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
write_library
link+=(-fsycl)

syclink icpx "${link[@]}" -v 2>/dev/null
expect_explained 'a.out: uncached'
expect_in explanation '-v makes the driver print or keep more'
expect_in explanation 'To have it cached, leave out the flag'
expect_not_in explanation 'link before'
expect_not_in explanation 'first link'
syclink icpx "${link[@]}" @/dev/null -o unread
expect_explained 'unread: uncached'
expect_equal "$(counter passthrough)" 2
syclink icpx --version >/dev/null
expect_in <(syclink stats) 'Uncached:   2 more'
syclink stats --zero >/dev/null

export SYCLINK_REQUIRE=on
expect_refusal() {
    expect_status 1 "${@:2}" -o refused
    expect_in errors 'SYCLINK_REQUIRE is on'
    expect_in errors "$1"
    expect_absent refused
}
expect_refusal 'leave out the flag' syclink icpx "${link[@]}" -v
expect_refusal 'no plain file' syclink icpx "${link[@]}" @/dev/null
expect_refusal "no such file or directory: 'absent.o'" syclink icpx "${link[@]}" absent.o
expect_counts link_errors=3 passthrough=0
kernel A id | sycl a
for command in "icpx ${link[*]}" 'link a.bc'; do
    # shellcheck disable=SC2086 # A list of words.
    SYCLINK_DIR=$PWD/one.o/cache expect_refusal 'one.o/cache' syclink $command
done
IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$PWD/dumps expect_refusal dumps syclink link a.bc -arch=dg2 >/dev/null

# What is cached, and what is no SYCL link, goes through.
syclink icpx "${link[@]}" -Xlinker -v -o app >/dev/null
syclink icpx -fsycl -fno-sycl-rdc -c callee.cpp -o linked-early.o
syclink icpx -fsycl --version >/dev/null
syclink cc -shared one.o -o host.so
SYCLINK_DISABLE=on syclink icpx "${link[@]}" -o app

# A config file may hold -fsycl, or not.
echo -fsycl >sycl.cfg
echo -s >host.cfg
syclink stats --zero >/dev/null
syclink icpx --config=./sycl.cfg -shared -nostdlib one.o two.o callee.o -o app
ICPXCFG=sycl.cfg syclink icpx -shared -nostdlib one.o two.o callee.o -o app
syclink icpx --config=./host.cfg -shared -nostdlib callee.o -o host.so
expect_counts link_misses=1 link_hits=1 passthrough_no_device_link=1
