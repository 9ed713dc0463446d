# shellcheck shell=bash
# Sourced after tests/lib.sh by the tests of the remote cache and the cluster.
# shellcheck disable=SC2154 # From tests/lib.sh.
# shellcheck source=tests/servers.sh
. "$root/tests/servers.sh"
cleanups+=(stop_servers)

need() { command -v "$1" >/dev/null || skip "needs $1: run scripts/setup --tests"; }

# For a fake tool: a result that costs less than a round trip is not uploaded.
# shellcheck disable=SC2034 # For the tests.
worth_uploading='sleep 0.1'

# MinIO on $minio_port, in eu-north-1, with the bucket "builds" and the keys builder and sesame/+key.
start_minio() {
    local minio=$TOOLCHAIN/minio/bin/minio
    [ -x "$minio" ] || skip "needs MinIO: install micromamba and rerun"
    minio_port=$(free_port)
    mkdir -p "$work/minio/builds"
    MINIO_ROOT_USER=builder MINIO_ROOT_PASSWORD=sesame/+key MINIO_REGION=eu-north-1 MINIO_BROWSER=off MINIO_UPDATE=off \
        serve "$minio_port" "$minio" server --quiet --certs-dir "$work/certs" --address "127.0.0.1:$minio_port" "$work/minio"
    eventually curl -sf "http://127.0.0.1:$minio_port/minio/health/cluster"
}

# Like the end of one CI job and the start of the next, on an empty machine.
next_machine() {
    syclink stop
    rm -rf "$SYCLINK_DIR"
}

# link_and_compare [OPTION...]: links small_program, leaving its messages in ./errors. The bytes must
# be those of a link with no cache.
link_and_compare() {
    SYCLINK_DISABLE=1 syclink link a.bc b.bc twice.bc "$@" -o expected.img >/dev/null
    syclink link a.bc b.bc twice.bc "$@" -o app.img >/dev/null 2>errors
    cmp expected.img app.img
}

# What every back end must do, given SYCLINK_REMOTE.
expect_sharing() {
    small_program
    link_and_compare -arch=dg2
    syclink flush
    # Each AOT result is also sought as a part of a list of devices.
    expect_counts images_built=2 aot_built=2 remote_misses=7 remote_uploads=5 remote_errors=0

    next_machine
    link_and_compare -arch=dg2
    expect_counts link_hits=1 images_built=0 aot_built=0 remote_hits=1 remote_misses=0 remote_errors=0
    link_and_compare -arch=dg2
    expect_counts link_hits=1 remote_hits=0

    next_machine
    kernel B 'id + 20' | sycl b
    link_and_compare -arch=dg2
    expect_counts images_built=1 aot_built=1 remote_hits=2 remote_errors=0
    expect_empty_file errors
    syclink doctor >findings
    expect_in findings 'takes uploads'
}

# expect_remote_trouble TEXT: on an empty machine the link is right, and it and doctor name the cause.
expect_remote_trouble() {
    next_machine 2>/dev/null
    link_and_compare
    expect_in errors "$1"
    [ "$(counter remote_errors)" -gt 0 ]
    expect_counts images_built=2 remote_hits=0
    expect_status 1 syclink doctor >findings
    expect_in findings "$1"
}

# expect_kept_secret TEXT: neither the store, with its log, nor anything printed holds it.
expect_kept_secret() {
    { syclink config && syclink explain --json && syclink doctor; } >printed 2>&1 || true
    syclink stop 2>>printed
    expect_no_match -rlF -- "$1" "$SYCLINK_DIR" printed errors
}
