# shellcheck shell=bash
# Shared by the benchmarks. Generated inputs are kept in the build directory between runs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/toolchain.sh
. "$root/scripts/toolchain.sh"
build=${SYCLINK_BUILD:-$root/build}
PATH=$build/bin:$PATH
data=$build/bench-data
mkdir -p "$data"
export SYCLINK_DIR=$data/store SYCLINK_CONFIG=/dev/null
# hyperfine gives this a new value in each run. A build does no such thing, and it would make syclink
# ask the driver for its job list every time.
export SYCLINK_IGNORED_VARIABLES=HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET
syclink stop
rm -rf "$SYCLINK_DIR"
trap 'syclink stop' EXIT

# median_ms RUNS COMMAND [PREPARE]: the median wall time. Neither command goes through a shell.
median_ms() {
    hyperfine --shell=none --style none --runs "$1" ${3:+--prepare "$3"} \
        --export-json "$data/timing.json" "$2" 2>"$data/timing.log" ||
        { cat "$data/timing.log" >&2 && return 1; }
    jq '.results[0].median * 1000' "$data/timing.json"
}

# in_turns RUNS OURS PEER [PREPARE]: sets $ours_ms and $peer_ms. A shared machine's speed drifts over
# minutes, so long cases take turns with their peer.
in_turns() {
    local our_times=() peer_times=()
    for _ in $(seq "$1"); do
        our_times+=("$(median_ms 1 "$2" "${4:-}")")
        peer_times+=("$(median_ms 1 "$3")")
    done
    # shellcheck disable=SC2034 # For the benchmarks.
    ours_ms=$(median_of "${our_times[@]}") peer_ms=$(median_of "${peer_times[@]}")
}

median_of() { jq -s 'sort[length / 2 | floor]' <<<"$*"; }

calc() { jq -n "$1"; }

heading() { printf '\n%s\n%-44s %11s %11s %9s\n' "$1" case syclink peer ratio; }

# row CASE OURS_MS PEER_MS [REMARK]
row() { printf '%-44s %8.1f ms %8.1f ms %8.2fx%s\n' "$1" "$2" "$3" "$(calc "$3 / $2")" "${4:+  $4}"; }

# target CASE OURS_MS PEER_MS LEAST_RATIO: a row that says whether it reaches that ratio.
target() {
    row "$1" "$2" "$3" "$(jq -rn "\"target ${4}x: \" + if $3 / $2 >= $4 then \"met\" else \"MISSED\" end")"
}

daemon_pid() { syclink status --json | jq .pid; }

# memory_mb PID FIELD: a line of /proc/PID/status, such as VmRSS or VmHWM.
memory_mb() { awk -v field="$2:" '$1 == field { printf "%.0f", $2 / 1024 }' "/proc/$1/status"; }

# peak_mb COMMAND...: the largest resident size of the command or any of its children.
peak_mb() {
    env time -f %M -o "$data/peak" "$@" >/dev/null
    echo $(($(<"$data/peak") / 1024))
}

counter() { syclink stats --json | jq ".$1"; }

# A benchmark that did other work than it claims is worth nothing.
expect_counter() {
    [ "$(counter "$1")" = "$2" ] || { echo "bench: $1 is $(counter "$1"), not $2" >&2 && exit 1; }
}

# enter FOLDER FILES KERNELS STEPS FLAG...
enter() {
    mkdir -p "$data/$1" && cd "$data/$1"
    "$root/bench/generate-library" "${@:2}"
    cp f1.o edited.o
    # shellcheck disable=SC2034 # For the benchmarks.
    objects="edited.o $(seq -f 'f%g.o' -s ' ' 2 "$2") damp.o"
    sleep 2
}

enter_aot_library() {
    enter library-aot 10 8 0 -O1 -fsycl-targets=spir64_gen,spir64_x86_64 -fsycl-device-code-split=per_kernel
    # shellcheck disable=SC2034 # For the benchmarks.
    aot_link="icpx -fsycl -shared $objects -O1 -w -fsycl-device-code-split=per_kernel -fsycl-targets=spir64_gen"
}

# enter_native [FILES KERNELS]
enter_native() {
    local files=${1:-200} kernels=${2:-10}
    mkdir -p "$data/native-${files}x$kernels" && cd "$data/native-${files}x$kernels"
    "$root/bench/generate-native" "$files" "$kernels"
    cp f1.bc edited.bc
    rm -f edit-count
    sleep 2 # The digests of files that have only just been written are not remembered.
}

# edited_ms COMMAND [SERIES [ORIGINAL]]: five links, each after an edit that is new to every cache.
edited_ms() {
    rm -f edit-count
    median_ms 5 "$1" "$root/bench/next-edit edited.o ${2:-edit}"
    cp "${3:-f1.o}" edited.o
}

# over_host_link_ms COMMAND PREPARE...: the host link varies by more than we add to it, so each run is
# set against its own.
over_host_link_ms() {
    local start end
    rm -f edit-count
    for _ in $(seq 5); do
        "${@:2}"
        start=$EPOCHREALTIME && $1 && end=$EPOCHREALTIME
        syclink explain --json | jq "($end - $start - (.jobs[] | select(.label == \"ld\").seconds)) * 1000"
    done | jq -s 'sort[2]'
}
