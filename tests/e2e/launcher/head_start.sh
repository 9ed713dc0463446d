#!/usr/bin/env bash
# The first llvm-link is guessed while the driver lists its jobs. A wrong guess changes nothing.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_JOBS=2
write_program
clang -x c -c - -o host.o <<<'static int unused;'
tee host{1..6}.o <host.o >/dev/null
objects=(main.o host{1..3}.o second.o host{4..6}.o callee.o)
# The driver lists two, and a third for archives. A guess that is used takes the first one's place.
links_run() { syclink explain --json | jq '[.jobs[] | select(.label | startswith("llvm-link of"))] | length'; }

same_as_plain "${objects[@]}"
expect_equal "$(links_run)" 1
expect_equal "$(syclink explain --json | jq .work.step.reused)" 0
expect_counts link_misses=1
same_as_plain "${objects[@]}" -s
expect_counts link_hits=1 plans_asked=1

# The guess does not know of the library.
syclink clean >/dev/null
ar rc libcallee.a callee.o
same_as_plain "${objects[@]:0:8}" -L. -lcallee
expect_equal "$(links_run)" 3
expect_prints ./app

# A guess that fails leaves the message to the real job.
cp callee.o twin.o
expect_status 1 syclink icpx -fsycl "${objects[@]}" twin.o -o app
expect_equal "$(grep -c 'multiply defined' errors)" 1
