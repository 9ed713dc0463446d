# shellcheck shell=bash
# Sourced by every end-to-end test: an empty directory to work in, a store of its own, and assertions.
set -Eeuo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/toolchain.sh
. "$root/scripts/toolchain.sh"
build=$(realpath "${SYCLINK_BUILD:-$root/build}")
unset "${!SYCLINK_@}" "${!AWS_@}" "${!SLURM_@}" MAKEFLAGS {http,https,all}_proxy {HTTPS,ALL}_PROXY
support=$build/tests/support
shims=$build/libexec/syclink/shims
test_script=$(realpath "$0")
work=$(mktemp -d)
mkdir "$work/tmp" "$work/run"
cd "$work/run"
export PATH=$build/bin:$support:$PATH TMPDIR=$work/tmp shims
export SYCLINK_DIR=$work/cache SYCLINK_CONFIG=$work/config SYCLINK_IDLE_TIMEOUT=120
# Some tests crash LLVM on purpose, and that must arrive as a signal.
sanitizer_options=log_path=$work/sanitizer:handle_segv=0:handle_sigbus=0:handle_sigfpe=0
# A shim that an observed tool runs has our getenv hook loaded before the sanitizer.
sanitizer_options+=:verify_asan_link_order=0
# This check measures the whole text at each call, which makes a walk through a large one quadratic.
sanitizer_options+=:intercept_strstr=0
export ASAN_OPTIONS=$sanitizer_options UBSAN_OPTIONS=$sanitizer_options TSAN_OPTIONS=$sanitizer_options
cleanups=()

finish() {
    local status=$? command socket
    set +e
    trap - ERR
    for command in "${cleanups[@]}"; do "$command"; done
    while IFS= read -r socket; do
        SYCLINK_CONFIG=/dev/null SYCLINK_SOCKET=$socket timeout 20 "$build/bin/syclink" stop
    done < <(find "$work" -type s -name socket)
    if compgen -G "$work/sanitizer.*" >/dev/null; then
        cat "$work"/sanitizer.*
        status=1
    fi
    [ ! -e "$work/has-failed" ] || status=1
    [ "$status" = 0 ] || cat "$work/cache/store/daemon.log" 2>/dev/null
    rm -rf "$work"
    exit "$status"
}
trap finish EXIT
trap 'echo "FAILED at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

# In a command substitution or a background job, `exit` ends only that, so it leaves a mark as well.
fail() {
    echo "FAILED at ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
    : >"$work/has-failed"
    exit 1
}

# The shell's own succeeds when it is given no job, and reports only the last of several.
wait() {
    [ $# = 1 ] || fail "wait for one job at a time, so that its status counts"
    builtin wait "$1"
}

# In CI a skipped test is a failure.
skip() {
    echo "SKIPPED ${0##*/}: $*"
    [ -z "${CI:-}" ] || exit 1
    exit 77
}

need_dpcpp() {
    [ -n "$DPCPP_ROOT" ] || skip "needs DPC++: put icpx on PATH, or install micromamba and rerun"
}

need_validator() {
    validator=$TOOLCHAIN/spirv/bin/spirv-val
    [ -x "$validator" ] || skip "needs a current spirv-val: install micromamba and rerun"
}

# dpcpp_compile OUTPUT FLAG... <SOURCE: DPC++ takes seconds for the smallest file, so what it has
# compiled is kept between tests and runs.
dpcpp_compile() {
    local source=${1%.*}.cpp kept
    cat >"$source"
    kept=$root/build/test-objects/$({ echo "$DPCPP_ROOT $*" && cat "$source" "$root"/tests/programs/*.hpp; } | md5sum | cut -c-32)
    if [ ! -e "$kept" ]; then
        mkdir -p "${kept%/*}"
        # Huge pages take a fifth off the time.
        GLIBC_TUNABLES=glibc.malloc.hugetlb=1 icpx -fsycl -fPIC -I"$root/tests/programs" "${@:2}" -c "$source" -o "$kept.$$"
        mv "$kept.$$" "$kept"
    fi
    cp "$kept" "$1"
}

run_dpcpp() { LD_LIBRARY_PATH=$DPCPP_ROOT/lib:$PWD ONEAPI_DEVICE_SELECTOR=opencl:cpu "$@"; }

# The shell drops the status of a substitution in an argument, so two commands that fail would agree.
expect_equal() {
    [ -n "$1$2" ] || fail "both values are empty; expect_silent checks a command's status too"
    [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# expect_silent COMMAND...: it succeeds, and prints nothing.
expect_silent() {
    local output
    output=$("$@") || fail "exit status $? from $*"
    [ -z "$output" ] || fail "$* printed: $output"
}

expect_in() { grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(cat "$1")"; }

# expect_no_match GREP_ARG...: grep and cmp give 1 for "no", and 2 for a file that they cannot read.
expect_no_match() {
    local status=0
    grep "$@" >&2 || status=$?
    [ "$status" = 1 ] || fail "exit status $status, not 1, from grep $*"
}

expect_not_in() { expect_no_match -F -- "$2" "$1"; }

expect_different() {
    local status=0
    cmp -- "$1" "$2" >/dev/null || status=$?
    [ "$status" != 0 ] || fail "$1 and $2 are the same"
    [ "$status" = 1 ] || fail "cannot compare $1 and $2"
}

expect_empty_file() {
    [ -f "$1" ] || fail "there is no file $1"
    [ ! -s "$1" ] || fail "$1 is not empty: $(cat "$1")"
}

expect_absent() { [[ ! -e $1 && ! -L $1 ]] || fail "$1 exists"; }

# expect_status STATUS COMMAND...: leaves the command's messages in ./errors.
expect_status() {
    local status=0
    "${@:2}" 2>errors || status=$?
    [ "$status" = "$1" ] || fail "exit status $status, not $1, from ${*:2}: $(cat errors)"
}

# expect_error TEXT ARG...: the link fails with TEXT, and writes nothing.
expect_error() {
    expect_status 1 syclink link -o failed.img "${@:2}"
    expect_in errors "$1"
    expect_absent failed.img
}

counter() { syclink stats --json | jq ".$1"; }

# expect_counts NAME=VALUE...: what was counted since the last call.
expect_counts() {
    local counts pair
    counts=$(syclink stats --json --zero)
    for pair in "$@"; do
        [[ $counts == *"\"${pair%=*}\": ${pair#*=},"* ]] || fail "expected $pair in $counts"
    done
}

daemon_pid() { syclink status --json | jq .pid; }

# eventually COMMAND...: retries for up to 30 seconds.
eventually() {
    for _ in $(seq 600); do
        "$@" >/dev/null && return
        sleep 0.05
    done
    fail "never true: $*"
}

is_gone() {
    [[ $1 =~ ^[0-9]+$ ]] || fail "'$1' is no process id"
    [[ $(ps -o stat= -p "$1") != [A-Y]* ]]
}

is_empty() {
    [ -d "$1" ] || fail "there is no folder $1"
    [ -z "$(ls -A "$1")" ]
}

# sycl NAME [FLAG...] <SOURCE: compiles to NAME.bc.
sycl() {
    cat >"$1.cpp"
    clang++ -fsycl -fsycl-device-only -O2 -include "$root/examples/native/kernel.hpp" "${@:2}" \
        -c "$1.cpp" -o "$1.bc"
}

# opencl NAME [FLAG...] <SOURCE: compiles to NAME.bc.
opencl() { clang --target=spirv64 -x cl -cl-std=CL2.0 -O2 -emit-llvm "${@:2}" -c - -o "$1.bc"; }

# kernel NAME EXPRESSION: the source of a SYCL kernel that stores EXPRESSION of `id`.
kernel() {
    echo "struct $1; void run_$1(int *p) { launch<$1>([=] { int id = global_id(); p[id] = $2; }); }"
}

# Three files: kernel A calls twice() in twice.bc, and kernel B stands alone.
small_program() {
    kernel A 'twice(id)' | sycl a
    kernel B 'id + 10' | sycl b
    sycl twice <<<'int twice(int x) { return 2 * x; }'
}

# The kernels of each image of a file: "A,B C" is two images.
images_of() {
    [ -f "$1" ] || fail "there is no file $1"
    syclink inspect "$1" --json | jq -r '[.images[].kernels | map(sub("^_ZTS[0-9]+"; "")) | join(",")] | join(" ")'
}

extract() {
    rm -rf extracted
    syclink inspect "$1" --extract extracted >/dev/null
}

validate() {
    local image
    need_validator
    extract "$1"
    for image in extracted/*.spv; do "$validator" "$image"; done
}

# expect_run FILE KERNEL RESULT: validates the images, and runs the kernel on the CPU.
expect_run() {
    need_dpcpp
    extract "$1"
    [ ! -e extracted/image0.spv ] || validate "$1"
    expect_equal "$(run-image extracted/* -- "$2" | tail -n 1)" "$2: $3"
}

# fake_tool NAME <SCRIPT: a tool in ./fake, to inject a fault. $out is the file that it must write.
fake_tool() {
    mkdir -p fake
    {
        # shellcheck disable=SC2016 # This is the tool's own text.
        echo '#!/bin/bash
for arg; do [[ $previous != -o && $previous != -output ]] || out=$arg; previous=$arg; done'
        cat
    } >fake/new
    chmod +x fake/new
    mv fake/new "fake/$1"
    [[ $PATH == "$PWD/fake:"* ]] || PATH=$PWD/fake:$PATH
    # Its barriers and marks in the test's directory are not files of the user's. It stands for the
    # vendor's tool, so it must not be taken for a wrapper.
    export SYCLINK_IGNORED_PATHS=$work/:$PWD/fake/ocloc:$PWD/fake/ptxas:$PWD/fake/llvm-spirv
}

# For a fake tool: sets $daemon to the process that runs it. Its own parent only observes it.
# shellcheck disable=SC2016,SC2034 # This is the tool's own text.
find_daemon='read -r _ _ _ daemon _ </proc/$PPID/stat'

# A fake ocloc that notes in ./overlap how many of it run as each starts, and runs "$1" meanwhile.
counting_tool() {
    mkdir -p running
    : >overlap
    fake_tool ocloc <<END
mark=$PWD/running/\$\$; touch "\$mark"; ls $PWD/running | wc -l >>$PWD/overlap
$1
rm "\$mark"; cp image.spv "\$out"
END
}

# after_go: text for a fake tool, which waits there until the test creates ./go.
after_go() { echo "until [ -e $PWD/go ]; do sleep 0.05; done"; }

# in_company COUNT: text for a counting tool, which waits until that many have started. It then
# stays a moment, in which one too many would be counted.
in_company() { echo "until [ \$(wc -l <$PWD/overlap) -ge $1 ]; do sleep 0.05; done; sleep 0.1"; }

most_at_once() { sort -n overlap | tail -n 1; }

# kernels_file NAME COUNT: NAME.bc, with that many different kernels.
kernels_file() {
    local number
    for number in $(seq "$2"); do kernel "$1$number" "id + $number"; done | sycl "$1"
}

aot_link() { syclink link --module-split-mode=kernel -arch=dg2 "$1.bc" -o "${2:-$1}.img"; }

# without_ptrace [ARG...]: runs the rest of the test as on a machine that refuses it, and process_vm_readv too.
# LeakSanitizer needs ptrace.
without_ptrace() {
    [ -z "${LACKS_PTRACE:-}" ] || { ASAN_OPTIONS+=:detect_leaks=0 && return; }
    LACKS_PTRACE=1 SYCLINK_BUILD=$build TMPDIR=${work%/*} confine ptrace confine process_vm_readv bash "$test_script" "$@"
    exit
}

# in_mount_namespace: runs the rest of the test where it may mount file systems.
in_mount_namespace() {
    [ -z "${HAS_OWN_MOUNTS:-}" ] || return 0
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(--map-root-user)
    unshare --mount "${as_root[@]}" true 2>/dev/null || skip "needs a mount namespace: run it as root"
    HAS_OWN_MOUNTS=1 SYCLINK_BUILD=$build TMPDIR=${work%/*} unshare --mount "${as_root[@]}" bash "$test_script"
    exit
}
