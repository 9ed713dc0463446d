#!/usr/bin/env bash
# What a wrapper around the driver sets reaches its jobs. One that does more runs as it is.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
objects=(main.o callee.o)
same_as_plain "${objects[@]}"

wrap_compiler <<<'LD_RUN_PATH=/site/lib; export LD_RUN_PATH; "$real" "$@"'
syclink stats --zero >/dev/null
expect_new_bytes "${objects[@]}"
same_as_plain "${objects[@]}"
expect_counts link_hits=2 plans_reused=1 passthrough=0

expect_left_alone() {
    same_as_plain "${objects[@]}"
    expect_counts passthrough_wrapper=1
    syclink explain app >explanation
    expect_in explanation "$1"
}
wrap_compiler <<<'"$real" "$@" || exit; [ ! -e app ] || strip app'
expect_left_alone 'goes on after the driver'
wrap_compiler <<<'umask 077; exec "$real" "$@"'
expect_left_alone 'umask or limits'
expect_equal "$(stat -c %a app)" 700

# Asking it for the job list has no effect of its own.
wrap_compiler <<<'echo linked >>site.log; exec "$real" "$@"'
expect_left_alone 'writes site.log'
expect_equal "$(wc -l <site.log)" 2
SYCLINK_IGNORED_PATHS=site.log:$PWD/site.log same_as_plain "${objects[@]}"
expect_counts passthrough=0
