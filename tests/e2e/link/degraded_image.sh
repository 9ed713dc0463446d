#!/usr/bin/env bash
# An image that lost its debug info to a timeout serves that one link, and is not stored.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export SYCLINK_JOBS=1 SYCLINK_ENGINE_TIMEOUT=3
kernel A id | sycl a -g
SYCLINK_DISABLE=1 syclink link a.bc -o expected.img
syclink start >/dev/null
eventually pgrep -P "$(daemon_pid)"
# This stores the summary, so the engine's next job is the image.
syclink link a.bc --dry-run >/dev/null
for engine in $(pgrep -P "$(daemon_pid)"); do kill -STOP -- "-$engine"; done

syclink link a.bc -o app.img 2>errors
expect_in errors 'debug info, so it was left out'
expect_different expected.img app.img
syclink link a.bc -o app.img
cmp expected.img app.img
