#!/usr/bin/env bash
# Two jobs on one node, each in a cgroup of its own, build at once on one store.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# Our own cgroup in version 2, and in the pids hierarchy of version 1, where those are mounted.
parents=()
if mount=$(findmnt -nf -t cgroup2 -o TARGET); then
    parents+=("$mount$(sed -n 's/^0:://p' /proc/self/cgroup)")
fi
if mount=$(findmnt -nf -t cgroup -O pids -o TARGET); then
    parents+=("$mount$(sed -n 's/^[0-9]*:pids://p' /proc/self/cgroup)")
fi
[[ ${#parents[@]} -gt 0 && -w ${parents[0]} ]] || skip "needs to make cgroups: run it as root"
first=${parents[0]}/syclink-first-$$
second=${parents[-1]}/syclink-second-$$

is_vacant() { [ -z "$(<"$1/cgroup.procs")" ]; }
# They are stopped first, so that none sees another die. Some start others, or end, meanwhile.
kill_members() {
    local signal
    for signal in STOP KILL; do xargs -r kill -s $signal <"$1/cgroup.procs" 2>/dev/null || true; done
    is_vacant "$1"
}
end_job() { eventually kill_members "$1"; }
remove_cgroups() {
    local cgroup
    for cgroup in "$first" "$second"; do
        end_job "$cgroup"
        rmdir "$cgroup"
    done
}
mkdir "$first" "$second"
cleanups+=(remove_cgroups)
inside() (echo "$BASHPID" >"$1/cgroup.procs" && exec "${@:2}")
daemon_of() { inside "$1" syclink status --json | jq .pid; }

for name in a b c d; do kernels_file $name 6; done
SYCLINK_DISABLE=1 syclink link --module-split-mode=kernel {a,b,c,d}.bc -o expected.img
fake_tool ocloc <<END
echo \$\$ >$PWD/tool-\$\$; $(after_go); echo binary >"\$out"
END
# runs_tool CGROUP
runs_tool() { grep -qxFf "$1/cgroup.procs" tool-* 2>/dev/null; }

syclink status --follow --json >events &
follower=$!
eventually grep -q '"status"' events
inside "$first" syclink start >/dev/null
inside "$second" syclink start >/dev/null
daemons=("$(daemon_of "$first")" "$(daemon_of "$second")")
for daemon in "${daemons[@]}"; do eventually grep -q "\"pid\": $daemon," events; done

# Each job's tool runs in that job's cgroup, at the same time as the other's.
inside "$first" syclink link a.bc -arch=dg2 -o first.img 2>first-errors &
first_link=$!
inside "$second" syclink link b.bc -arch=dg2 -o second.img 2>second-errors &
second_link=$!
eventually runs_tool "$first"
eventually runs_tool "$second"
syclink status >report
expect_in report /first.img
expect_in report /second.img

# Meanwhile both store the same images, and neither daemon replaces the other.
inside "$first" syclink link --module-split-mode=kernel {a,b,c,d}.bc -o 1.img &
inside "$second" syclink link --module-split-mode=kernel {d,c,b,a}.bc -o reversed.img
wait $!
inside "$second" syclink link --module-split-mode=kernel {a,b,c,d}.bc -o 2.img
cmp expected.img 1.img
cmp expected.img 2.img
expect_counts link_misses=2 link_hits=1 passthrough=0 store_errors=0
expect_equal "$(daemon_of "$first") $(daemon_of "$second")" "${daemons[*]}"
eventually grep -q reversed.img events
kill "$follower"

# The end of one job takes nothing from the other, nor from the store.
end_job "$first"
expect_status 137 wait "$first_link"
touch go
wait "$second_link"
expect_empty_file second-errors
syclink link b.bc -arch=dg2 -o again.img
cmp second.img again.img
expect_counts link_misses=1 link_hits=1 passthrough=0
inside "$first" syclink verify

# A job that is suspended while its daemon is idle holds nobody up.
eventually flock -n "$SYCLINK_DIR/store/lock" true
kill -STOP "${daemons[1]}"
syclink link c.bc -o c.img 2>errors
expect_empty_file errors
expect_counts link_misses=1 store_errors=0
kill -CONT "${daemons[1]}"

# One that is suspended during its turn costs the others their cache, and no more.
flock --close "$SYCLINK_DIR/store/lock" syclink link c.bc -o uncached.img 2>errors
expect_in errors 'is its job suspended?'
cmp c.img uncached.img
syclink link c.bc -o c.img
expect_counts link_hits=1 passthrough_daemon_fault=1

# Beside a daemon that is in use, an idle one leaves. `stop` ends those of every cgroup.
has_left() { syclink stats && is_gone "${daemons[1]}"; }
eventually has_left
inside "$second" syclink start >/dev/null
syclink flush --strict
syclink stop
eventually is_vacant "$first"
eventually is_vacant "$second"
expect_status 1 syclink status
expect_silent find "$SYCLINK_DIR" -type s
