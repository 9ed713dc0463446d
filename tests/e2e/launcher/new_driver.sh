#!/usr/bin/env bash
# Under --offload-new-driver, exact mode caches the tools of clang-linker-wrapper, and all its objects.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
new=(--offload-new-driver -O1)
expect_cached_by_image 1 "${new[@]}" '-fsycl-targets=intel_gpu_tgllp'
syclink icpx -fsycl "${link[@]}" -o app >/dev/null
cmp plain app
expect_counts link_hits=1 plans_reused=2 images_reused=0

# The wrapper asks for one image at a time. Neither of these ends before the other has started.
counting_tool "$(in_company 2); cp \"\${*: -1}\" image.spv"
syclink stop
SYCLINK_JOBS=2 syclink icpx -fsycl "${link[@]}" -o app
expect_equal "$(most_at_once)" 2

fake_tool ocloc <<<'echo "out of registers" >&2; exit 7'
expect_status 7 syclink icpx -fsycl "${link[@]}" -o app
expect_equal "$(grep -c 'out of registers' errors)" 1
expect_absent app
is_empty "$TMPDIR"
rm fake/ocloc

expect_status 1 syclink icpx -fsycl "${link[@]}" -lnowhere -o app >/dev/null
expect_in errors 'unable to find library -lnowhere'

# What the wrapper runs beside the tools that we know is its own business, and is not kept quiet.
syclink stats --zero >/dev/null
ln -s "$(command -v ld)" fake/site-linker
unknown=("${link[@]}" "--ld-path=$PWD/fake/site-linker")
same_as_plain "${unknown[@]}"
expect_counts passthrough_new_driver=1 link_hits=0
expect_explained 'site-linker in a way that is not understood'
SYCLINK_REQUIRE=on expect_status 1 syclink icpx -fsycl "${unknown[@]}" -o app >/dev/null
expect_in errors site-linker

# A program that really runs, compiled in the same command.
write_program --offload-new-driver
for _ in 1 2; do same_as_plain --offload-new-driver main.o second.o callee.cpp; done
expect_prints ./app
