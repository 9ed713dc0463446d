#!/usr/bin/env bash
# Where seccomp filters are refused, links are right, and nothing that was not observed is remembered.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
ar rc libcallee.a callee.o
objects=(main.o libcallee.a)
refused=(confine filters)
icpx -fsycl "${objects[@]}" -o plain

# A policy that refuses only the seccomp call leaves the older way.
SYCLINK_DIR=$work/seccomp confine seccomp syclink doctor >report
expect_in report 'ok       tools are observed'
for call in prctl memfd_create; do
    SYCLINK_DIR=$work/$call expect_status 1 confine $call syclink doctor >report
    expect_in report "tools cannot be observed: $call is refused"
done

syclinkd --detach
eventually syclink status
for _ in 1 2; do "${refused[@]}" syclink icpx -fsycl "${objects[@]}" -o app; done
cmp plain app
expect_counts plans_asked=2 link_hits=1 jobs_uncached=0

syclink clean >/dev/null
syclink stop
"${refused[@]}" syclinkd 2>/dev/null &
daemon=$!
eventually syclink status
for _ in 1 2; do "${refused[@]}" syclink icpx -fsycl "${objects[@]}" -o app 2>errors; done
cmp plain app
expect_in errors 'tools run uncached, because they cannot be observed: seccomp filters are refused'
expect_equal "$(wc -l <errors)" 1
expect_counts link_misses=2 passthrough=0
expect_status 1 syclink doctor >report
expect_in report 'PROBLEM  tools cannot be observed: seccomp filters are refused: Operation not permitted'

# A client that can observe stands in for a daemon that cannot.
for _ in 1 2; do same_as_plain "${objects[@]}"; done
expect_counts link_hits=1 jobs_uncached=0

# Beside a clang, this wrapper is taken for the driver.
wrap_compiler_in_program <<<"exec $real_icpx \"\$@\""
ln -s "$DPCPP_ROOT/bin/compiler/clang" site/clang
"${refused[@]}" syclink icpx -fsycl "${objects[@]}" -o app
expect_counts passthrough_wrapper=1
syclink stop
wait "$daemon"
