#!/usr/bin/env bash
# Any command prefix can be the executor, and whatever goes wrong there, the job runs here.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
in_mount_namespace
kernels_file k 3
SYCLINK_DISABLE=1 aot_link k expected >/dev/null
export SYCLINK_EXECUTOR_MIN_MS=0 SYCLINK_EXECUTOR='./node'

# through <SCRIPT: links with that as the executor, leaving the messages in ./errors.
through() {
    { echo '#!/bin/bash' && cat; } >node
    chmod +x node
    syclink clean >/dev/null
    aot_link k >/dev/null 2>errors
    cmp expected.img k.img
}
expect_fallback() {
    expect_in errors "$1"
    expect_equal "$(wc -l <errors)" 1
    expect_counts aot_built=3 cluster_jobs=0 cluster_fallbacks=3
}

# Like ssh: a banner, another environment, and none of our files.
SYCLINK_REMOTE_TOKEN=sesame through <<END
env >$PWD/given
printf 'Welcome'
cd / && exec unshare -m sh -c 'mount -t tmpfs none $work && exec env -i TMPDIR=$work "\$@"' - "\$@"
END
expect_counts aot_built=3 cluster_jobs=3
expect_in given SYCLINK_JOB_MEMORY_MB=
expect_not_in given sesame

# A job takes along only what its tool is known to read. One that asks for more runs again with that.
listening="exec env -i \"\$@\" < <(tee -a $PWD/sent)"
GREETING=sesame IGC_Unused=given through <<<"$listening"
expect_counts aot_built=3 cluster_jobs=3
expect_in sent IGC_Unused=given
expect_not_in sent sesame
GREETING=sesame NEO_OCLOC_AUBDumpCaptureFileName=asked through <<<"$listening"
expect_counts aot_built=3 cluster_jobs=3 cluster_fallbacks=0
expect_in sent NEO_OCLOC_AUBDumpCaptureFileName=asked
expect_not_in sent sesame

SYCLINK_EXECUTOR_MIN_MS=60000 through <<<'exec "$@"'
expect_counts aot_built=3 cluster_jobs=0 cluster_fallbacks=0

ocloc=$(readlink -f "$(command -v ocloc)")
mkdir elsewhere && cp "$ocloc" elsewhere/ocloc
{ cat "$ocloc" && echo; } >other-ocloc && chmod +x other-ocloc
other_toolchain="exec unshare -m sh -c 'mount --bind other-ocloc $ocloc && exec \"\$@\"' - \"\$@\""
through <<<"$other_toolchain"
expect_fallback 'it has another ocloc'
through <<<"PATH=$PWD/elsewhere:\$PATH; $other_toolchain"
expect_counts cluster_jobs=3

through <<<'echo "ssh: connection refused" >&2; exit 255'
expect_fallback 'connection refused'
expect_status 1 syclink doctor >findings
expect_in findings 'connection refused'
SYCLINK_EXECUTOR='no-such-program -x' through <<<''
expect_fallback 'cannot find no-such-program'
SYCLINK_EXECUTOR_PROGRAM=/opt/absent/syclinkd through <<<'exec "$@"'
expect_fallback /opt/absent/syclinkd
through <<<'"$@" | head -c -100'
expect_fallback 'the stream ended early'
through <<<'"$@" | LC_ALL=C sed -u s/ELF/FLE/'
expect_fallback 'damaged on the way'

if [ -n "$DPCPP_ROOT" ]; then
    sed 's/^model\t.*/model\t: 1/' /proc/cpuinfo >cpuinfo
    echo "exec unshare -m sh -c 'mount --bind cpuinfo /proc/cpuinfo && exec \"\$@\"' - \"\$@\"" | sed '1i#!/bin/sh' >node
    syclink link k.bc -arch=x86_64,avx2 -o cpu.img >/dev/null 2>errors
    expect_in errors 'it has another CPU'
    expect_counts cluster_jobs=1 cluster_fallbacks=1
fi

export SYCLINK_EXECUTOR=env
fake_tool ocloc <<<'echo "error: out of registers" >&2; exit 7'
expect_status 7 syclink link k.bc -arch=dg2 -o failed.img
expect_in errors 'error: out of registers'

# The executor's limit is apart from the local one.
syclink stop
counting_tool "$(in_company 3)"
kernels_file many 6
SYCLINK_JOBS=1 SYCLINK_EXECUTOR_JOBS=3 aot_link many
expect_equal "$(most_at_once)" 3
