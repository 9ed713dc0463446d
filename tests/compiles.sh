# shellcheck shell=bash
# Sourced by the tests of compiles, where the plain compiler is the oracle.
# shellcheck source=tests/launcher.sh
. "$(dirname "${BASH_SOURCE[0]}")/launcher.sh"
# Other tests keep the machine busy.
export SYCLINK_JOBS=4 SYCLINK_MAX_LOAD=100000
# shellcheck disable=SC2034 # For the tests.
submit='template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }'

# Without the names of the generated header and footer, which are temporary files.
debug_info_of() {
    llvm-dwarfdump --diff --debug-info --debug-line "$1" |
        sed -E "1d; /(total|prologue)_length/d; s,($TMPDIR|/syclink)[^\"]*|$work\"$,TEMPORARY,g; s/TEMPORARY\"/TEMPORARY/; s/name: \".*(header|footer)(-.*|.h\")/\1/"
}

# Ours goes on, with the headers that only device code includes.
expect_plain_dependencies() {
    [ -e plain.d ] || { expect_absent k.d && return; }
    local rule
    rule=$(sed '/[^\\]$/q' plain.d)
    [[ $(<k.d) == "$rule"* ]] || fail "k.d does not start as the plain one: $(diff plain.d k.d)"
}

# compile_plainly ARG...: leaves what plain icpx makes of k.cpp in the files plain*.
compile_plainly() {
    local status=0
    rm -f k.o k.d plain.o plain.d
    icpx -fsycl -c k.cpp "$@" -o k.o 2>plain-errors || status=$?
    echo $status >plain-status
    [ ! -e k.o ] || mv k.o plain.o
    [ ! -e k.d ] || mv k.d plain.d
}

# expect_as_plain ARG...: k.cpp gives that status, messages, dependencies and object, and nothing else.
expect_as_plain() {
    local plain_status
    plain_status=$(<plain-status)
    rm -f k.d
    echo stale >k.o
    expect_status "$plain_status" syclink icpx -fsycl -c k.cpp "$@" -o k.o
    diff plain-errors errors
    expect_plain_dependencies
    if [ "$plain_status" != 0 ]; then
        expect_absent k.o
    elif [[ " $* " == *' -g '* ]]; then
        debug_info_of plain.o >plain-debug-info
        debug_info_of k.o | diff plain-debug-info -
        objcopy --strip-debug plain.o plain-stripped.o
        objcopy --strip-debug k.o stripped.o
        cmp plain-stripped.o stripped.o
    elif [ "${SYCLINK_MODE:-exact}" = exact ]; then
        cmp plain.o k.o
    fi
    expect_silent find "$TMPDIR" -name 'syclink-*'
}

compiles_as_plain() {
    compile_plainly "$@"
    expect_as_plain "$@"
}

# resumes COUNT ARG...: the same, and that many of its passes go on from a parked compiler.
resumes() {
    syclink stats --zero >/dev/null
    compiles_as_plain "${@:2}"
    [ "$(counter passes_resumed)" = "$1" ] || fail "not $1 passes resumed: $(syclink explain k.o)"
    expect_counts compile_misses=1 passthrough=0
}

explains() { syclink explain k.o >explanation && expect_in explanation "$1"; }

# A test that fails must not leave a compile waiting.
end_jobs() {
    local job
    for job in $(jobs -p); do kill "$job"; done 2>/dev/null
}
cleanups+=(end_jobs)

# hold device|host: text for a source, at which that pass waits until `release` is called.
hold() {
    rm -f "$1.h" && mkfifo "$1.h"
    local condition=ifdef
    [ "$1" = device ] || condition=ifndef
    printf '#%s __SYCL_DEVICE_ONLY__\n#include "%s.h"\n#endif\n' $condition "$1"
}

release() { echo >"$1.h"; }

# has_job KIND [STATE]
has_job() { syclink status --json | jq -e "any(.jobs[]?; .kind == \"$1\" and .state == \"${2:-running}\")"; }
