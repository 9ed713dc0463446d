#!/usr/bin/env bash
# Random commands with random changes between links: the launcher does what plain icpx does.
# bench/differential is the long form. Both run with ptrace refused, which nothing may need.
# shellcheck source=tests/differential.sh
. "$(dirname "$0")/../../differential.sh"
without_ptrace

# Chosen to cover config includes, libraries, LTO, toolchains, each target, both drivers and wrappers in
# few links. A new shape or change alters what the seeds draw, so the loops below guard the coverage.
run_seeds 1 5 46 72 210 234 297 315 354
report
expect_cache_was_tested
for change in icpxcfg_include library_appears lto_archive toolchain_on_path ocloc_switch \
    opencl_options wrapper_variable wrapper_export mpi_compiler; do
    [ "$(links_like "^$change ")" -gt 0 ] || fail "no seed draws $change any more: choose one that does"
done
for shape in nvidia amd new_driver behind_ccache; do
    grep -q "\"$shape\"" "$seeds_folder"/*/state || fail "no seed draws $shape any more: choose one that does"
done
[ -s "$work/links-by-name" ] || fail "no seed calls icpx by name any more: choose one that does"
