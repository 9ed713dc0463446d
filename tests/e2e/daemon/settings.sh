#!/usr/bin/env bash
# Settings come from the config file and from variables, which win.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
expect_equal "$(syclink config max_size)" 10G
long=$PWD/$(printf 'folder/%.0s' {1..40})cache
printf '\357\273\277# mine\r\n[syclink]\r\n  Max-Size = 1.5 GB # plenty\r\njobs=3\r\ndir = "%s"\r\n' "$long" \
    >"$SYCLINK_CONFIG"
expect_equal "$(SYCLINK_DIR='' syclink config dir)" "$long"
expect_equal "$(SYCLINK_JOBS=5 syclink config jobs)" 5
expect_equal "$(counter store_max_bytes)" 1610612736
expect_equal "$(syclink status --json | jq .job_limit)" 3

syclink config jobs 7
expect_equal "$(syclink config jobs)" 7
expect_in "$SYCLINK_CONFIG" '# mine'
expect_status 1 syclink config jobs many

echo 'max_size = lots' >"$SYCLINK_CONFIG"
expect_error "$SYCLINK_CONFIG:1: max_size must be a size" a.bc
syclink config max_size 1G
echo 'colour = blue' >>"$SYCLINK_CONFIG"
expect_status 0 syclink config
expect_in errors "unknown setting 'colour'"
SYCLINK_DISABLE=perhaps expect_error 'SYCLINK_DISABLE: disable must be on or off' a.bc
