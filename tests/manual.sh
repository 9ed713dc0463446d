# shellcheck shell=bash
# Sourced by the tests that follow a page of the manual, in a copy of the example project.
# shellcheck source=tests/builds.sh
. "$(dirname "${BASH_SOURCE[0]}")/builds.sh"
cp -r "$root/examples/dpcpp" squares
cd squares
export LD_LIBRARY_PATH=$DPCPP_ROOT/lib ONEAPI_DEVICE_SELECTOR=opencl:cpu

# Leaves out what depends on the machine: times, sizes, which jobs ran side by side, and what took longest.
steady() {
    sed -E "s|$PWD|/src/squares|; /^ +[0-9.]+ s  /d; /^Slowest beside it/d; /^$/d
        s/[0-9]+\.[0-9]+ s/N s/g; s/[0-9]+ (bytes|compressed)/N \1/g; s/.* took [0-9]+% of this link.*/ADVICE/" "$1"
}

# follow_page PAGE: runs the commands of its console blocks in this shell. Each must print what the
# page shows, unless that is "...".
follow_page() {
    local step
    rm -rf "$work/steps" && mkdir "$work/steps"
    awk -v steps="$work/steps" '
        /^```/ { is_inside = $0 == "```console"; next }
        is_inside && /^\$ / {
            step = sprintf("%s/%03d", steps, ++count)
            print substr($0, 3) >(step ".command")
            printf "" >(step ".shown")
            next
        }
        is_inside { print >(step ".shown") }' "$root/$1"
    # A reader's shell does not mind when `head` closes a pipe.
    set +o pipefail
    for step in "$work"/steps/*.command; do
        # shellcheck disable=SC1090 # It comes from the page.
        . "$step" >"$work/printed" 2>&1 || fail "$(cat "$step" "$work/printed")"
        [ "$(<"${step%.*}.shown")" = ... ] || diff <(steady "${step%.*}.shown") <(steady "$work/printed") ||
            fail "$1 shows another output for $(<"$step")"
    done
}
