#!/usr/bin/env bash
# Random commands with random changes between links: the launcher does what plain icpx does.
# bench/differential is the long form.
# shellcheck source=tests/differential.sh
. "$(dirname "$0")/../../differential.sh"

# Chosen to cover config includes, libraries, LTO, toolchains, both AOT compilers and wrappers in few
# links. A new shape or change alters what the seeds draw, so the loop below guards the coverage.
run_seeds 1 5 4 25 37 46 77 178 197
report
expect_cache_was_tested
for change in icpxcfg_include library_appears lto_archive toolchain_on_path ocloc_switch \
    opencl_options wrapper_variable wrapper_export; do
    [ "$(links_like "^$change ")" -gt 0 ] || fail "no seed draws $change any more: choose one that does"
done
