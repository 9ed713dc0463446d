#!/usr/bin/env bash
# Work that is done ahead of the build changes no file of the user's, whichever flag names one.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
# An archive makes the driver run a trial link, with the user's linker flags.
ar rc libcallee.a callee.o
syclink start >/dev/null
syclink status --follow --json >events &
syclink watch . >watching &
watcher=$!
stop_watcher() { kill "$watcher"; }
cleanups+=(stop_watcher)
eventually test -s watching

# has_run_ahead OUTPUT OUTCOME
has_run_ahead() {
    cp main.o same.o && mv same.o main.o
    jq -se --arg output "$PWD/$1" --arg outcome "$2" \
        'any(.ahead_of_build and .output == $output and .outcome == $outcome)' events
}

# expect_untouched OUTPUT FILE FLAG...: the link writes FILE, and the work ahead of it does not.
expect_untouched() {
    syclink icpx -fsycl main.o libcallee.a "${@:3}" -o "$1"
    [ -s "$2" ] || fail "the link did not write $2"
    echo mine >"$2"
    eventually has_run_ahead "$1" error
    expect_equal "$(<"$2")" mine
    [ -x "$1" ] || fail "$1 is gone"
}

echo -Map=hidden.map >linker.rsp
expect_untouched by-response-file hidden.map -Wl,@linker.rsp
expect_untouched by-abbreviation short.d -Wl,--dependency-f=short.d
expect_untouched by-proc proc.map -Wl,-Map,/proc/self/cwd/proc.map

syclink icpx -fsycl main.o libcallee.a -o app
eventually has_run_ahead app hit
