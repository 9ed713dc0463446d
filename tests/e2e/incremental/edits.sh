#!/usr/bin/env bash
# An edit costs its own group, in programs, archives, shared libraries and -fsycl-link.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
objects=(main.o second.o callee.o)
in_groups "${objects[@]}"
expect_equal "$(kernels_in app | wc -l)" 3
expect_counts groups_built=2
write_second 20 1
in_groups "${objects[@]}"
expect_counts groups_built=1 groups_reused=1 images_built=1
write_second 20 2
in_groups "${objects[@]}"
expect_counts link_hits=1
printed=$'0 2 4 6\n0 1 4 9\n20 21 22 23'

# The kernels of a member that the host code does not need stay out.
dpcpp_compile unused.o <<<$'#include "common.hpp"\nvoid unused(sycl::queue &q) { show<class U>(q, [](int) { return 0; }); }'
ar rc libparts.a unused.o second.o callee.o
in_groups main.o -L. -lparts
expect_equal "$(kernels_in app | wc -l)" 3

export SYCLINK_MODE=incremental
# What our LLVM cannot read or resolve is left to the vendor's tools, and their words.
expect_status 1 syclink icpx -fsycl "${objects[@]}" callee.o -o failed
expect_in errors 'multiply defined'

syclink icpx -fsycl -shared second.o -o libsecond.so
in_groups main.o callee.o -L. -lsecond "-Wl,-rpath-link,$DPCPP_ROOT/lib"

targets=(-O1 '-fsycl-targets=spir64_x86_64,spir64_gen,spir64')
write_program "${targets[@]}"
syclink icpx -fsycl -fsycl-link -fPIC -w "${objects[@]}" -O1 '-fsycl-targets=spir64_x86_64,spir64' -o device.o >/dev/null
syclink explain device.o --json >explanation
expect_equal "$(jq .work.group.built explanation)" 4
icpx "${objects[@]}" device.o -lsycl -o app
expect_prints ./app
in_groups "${objects[@]}" -w -O1 -fsycl-targets=spir64_x86_64
