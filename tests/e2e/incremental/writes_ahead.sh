#!/usr/bin/env bash
# Work that is done ahead of the build changes no file of the user's, whichever flag names one.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
# An archive makes the driver run a trial link, with the user's linker flags.
ar rc libcallee.a callee.o
link() { syclink icpx -fsycl main.o libcallee.a "$@"; }
echo -Map=hidden.map >linker.rsp
link -Wl,@linker.rsp -o by-response-file
link -Wl,--dependency-f=short.d -o by-abbreviation
link -Wl,-Map,/proc/self/cwd/proc.map -o by-proc
link -o app
side_files=(hidden.map short.d proc.map)
for file in "${side_files[@]}"; do
    [ -s "$file" ] || fail "no link wrote $file"
    echo mine >"$file"
done

syclink status --follow --json >events &
syclink watch . >watching &
watcher=$!
stop_watcher() { kill "$watcher"; }
cleanups+=(stop_watcher)
eventually test -s events
eventually grep -q 'Watching 4 links' watching
cp main.o same.o
mv same.o main.o
have_all_ended() { jq -se 'map(select(.event == "link_finished")) | length == 4' events; }
eventually have_all_ended

for file in "${side_files[@]}"; do expect_equal "$(<"$file")" mine; done
ls by-response-file by-abbreviation by-proc app
# Only the link without such a flag has come to its end.
expect_equal "$(jq -r 'select(.outcome == "hit") | .output' events)" "$PWD/app"
