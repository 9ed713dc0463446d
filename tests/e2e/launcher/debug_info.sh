#!/usr/bin/env bash
# -g links are the plain compiler's too.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
compile_flags=(-g -O0)
write_program "${compile_flags[@]}"

# The vendor orders an image's compile units by their heap addresses. Two plain links therefore
# agree only if no kernel calls into another file, and main.o has one that does.
cold_warm_edited -g -O0 -shared second.o callee.o
expect_counts images_built=1

syclink icpx -fsycl -g -O0 main.o second.o callee.o -o app
expect_prints ./app
mv app missed
syclink icpx -fsycl -g -O0 main.o second.o callee.o -o app
expect_counts link_misses=1 link_hits=1
cmp missed app
