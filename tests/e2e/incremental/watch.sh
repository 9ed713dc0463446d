#!/usr/bin/env bash
# watch does the device work as objects change, writes nothing, and drops stale work.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
link() { SYCLINK_MODE=incremental syclink icpx -fsycl main.o second.o callee.o -o app; }
link
cp app before
(cd / && exec syclink watch "$work/run") >watching &
watcher=$!
stop_watcher() { kill "$watcher"; }
cleanups+=(stop_watcher)
eventually grep -q 'Watching 1 link in' watching
syclink stats --zero >/dev/null
counted() { [ "$(counter "$1")" = "$2" ]; }

# Nothing happens while the object is still open for writing. The sleep gives it time to.
mkdir next && (cd next && write_second 20 1)
exec 7>second.o
head -c 3000 next/second.o >&7
sleep 0.5
expect_counts plans_reused=0 plans_asked=0
tail -c +3001 next/second.o >&7
exec 7>&-
eventually counted groups_built 1
eventually grep -q '/app: ready for its link' watching
expect_in watching '/app: second.o has changed'
cmp app before
expect_counts link_hits=0 link_misses=0 passthrough=0
link
expect_counts link_hits=1 groups_built=0
syclink explain >explanation
expect_in explanation '/app: built ahead, in'
expect_not_in explanation 'Since the link before'
expect_prints ./app $'0 2 4 6\n0 1 4 9\n20 21 22 23'

# A link made after the watch began; its AOT job hangs, and a newer edit ends that.
fake_tool ocloc <<END
[ ! -e $PWD/hang ] || { echo \$\$ >$PWD/hung; exec sleep 100; }
echo binary >"\$out"
END
kernel A 1 | sycl k
syclink link k.bc -arch=dg2 -o aot.img
syclink status --follow --json >events &
is_watched() {
    cp k.bc same.bc && mv same.bc k.bc
    jq -se 'any(.ahead_of_build and (.output | endswith("aot.img")))' events
}
eventually is_watched
touch hang
kernel A 2 | sycl k
eventually test -s hung
rm hang
syclink stats --zero >/dev/null
kernel A 3 | sycl k
eventually is_gone "$(<hung)"
eventually counted aot_built 1
