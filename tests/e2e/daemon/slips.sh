#!/usr/bin/env bash
# A slip in a command or a variable is pointed out, and --help shows only what most people need.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

expect_status 1 syclink stat --json
expect_in errors "did you mean 'stats'?"
expect_status 1 syclink explian app
expect_in errors "did you mean 'explain'?"
expect_equal "$(syclink stat -c %F .)" directory

echo 'max_size = 3G' >"$SYCLINK_CONFIG"
SYCLINK_REMOTE_TOKEN=hush SYCLINK_OF_A_SITE=1 syclink doctor >report
expect_in report "max_size = 3G ($SYCLINK_CONFIG:1)"
expect_in report 'mode = exact (default)'
expect_in report 'remote_token = (hidden) (SYCLINK_REMOTE_TOKEN)'
expect_in report 'SYCLINK_OF_A_SITE is no setting'
expect_not_in report piece_size
for slip in SYCLINK_MOD SYCLLINK_MODE; do
    expect_status 1 env $slip=incremental syclink doctor >report
    expect_in report 'did you mean SYCLINK_MODE?'
done

expect_equal "$(syclink --help | grep -c '^  SYCLINK_')" 5
expect_equal "$(syclink config --help | grep -c '^  SYCLINK_')" "$(syclink config | grep -c '^[a-z_]* =')"
