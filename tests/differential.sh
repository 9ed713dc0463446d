# shellcheck shell=bash
# The differential test: whatever the command, and whatever has changed since the last link, the
# launcher must leave behind what plain icpx leaves behind.
#
# A seed draws a project and a link command from the shapes in differential/. Each shape offers the
# changes that matter to it. The command is then run again and again, each time after one of those
# changes: first plain, then through the launcher, in the same directory and from the same state. The
# outcomes must agree in success or failure, and in the name, mode and bytes of every file.
#
# To add a shape, write `shape GROUP WEIGHT NAME` and a function shape_NAME. It runs in the project's
# directory, writes files there, and adds to $arguments. To add a change, write change_NAME, and
# `offer NAME` from a shape. Draw only with pick and pick_new, so that the seed decides everything,
# and use nothing on which two plain runs disagree: -g, or an AOT compile that fails, after which the
# driver leaves files with random names.
# shellcheck source=tests/builds.sh
. "$(dirname "${BASH_SOURCE[0]}")/builds.sh"
for toolchain in cuda12 rocm mpich; do need_toolchain $toolchain; done
export SYCLINK_MODE=exact
fixtures=$work/fixtures
seeds_folder=$work/seeds

# One shape is drawn from each group, in this order. No shape is drawn twice.
groups=(folder product output linker target compiler extra extra callee spelling)
declare -A shapes_in

# All that a seed has drawn, beside the files of its project.
seed_state=(random_state shapes changes last_picked compiler arguments output variables)
# A shape may narrow these, and the groups after its own, to what works with it.
seed_state+=(telling_flags libraries toolchains objects_from)
objects_from=$fixtures
shapes=() changes=() arguments=() compiler=icpx output=a.out
declare -A last_picked=() variables=()

# pick VALUE...: sets $picked. $RANDOM would give other numbers in another release of bash.
pick() {
    random_state=$(((random_state * 1103515245 + 12345) % 2147483648))
    local values=("$@")
    picked=${values[random_state * $# / 2147483648]}
}

# pick_new VALUE...: the same, but never what the calling change picked the last time.
pick_new() {
    local change=${FUNCNAME[1]}
    pick "$@"
    while [ "$picked" = "${last_picked[$change]-nothing yet}" ]; do pick "$@"; done
    last_picked[$change]=$picked
}

# shape GROUP WEIGHT NAME: the weight is its share of the group's draws.
shape() {
    local count
    for ((count = 0; count < $2; count++)); do shapes_in[$1]+=" $3"; done
}

# offer CHANGE...: each is made once at the start too, so a shape need not set up what it changes.
# One that is named twice is drawn twice as often.
offer() {
    local change
    for change; do
        changes+=("$change")
        "change_$change"
    done
}

# set_variable NAME VALUE: for the links only. An empty value unsets it.
set_variable() {
    variables[$1]=$2
    [ -n "$2" ] || unset "variables[$1]"
}

put_on_path() { set_variable PATH "$1:${variables[PATH]:-$PATH}"; }

# script FILE <TEXT
script() {
    mkdir -p "${1%/*}"
    { echo '#!/bin/bash' && cat; } >"$1"
    chmod +x "$1"
}

# shellcheck source=tests/differential/fixtures.sh
. "$root/tests/differential/fixtures.sh"
# shellcheck source=tests/differential/commands.sh
. "$root/tests/differential/commands.sh"
# shellcheck source=tests/differential/tools.sh
. "$root/tests/differential/tools.sh"
# shellcheck source=tests/differential/compare.sh
. "$root/tests/differential/compare.sh"

# draw_project SEED: writes the project, and saves the rest in ./state beside it.
draw_project() (
    local group
    mkdir -p "$seeds_folder/$1"
    cd "$seeds_folder/$1"
    # Neighbouring seeds would otherwise start with related draws.
    random_state=$((16#$(md5sum <<<"$1" | cut -c-7)))
    for group in "${groups[@]}"; do
        # shellcheck disable=SC2086 # A list of names.
        until pick ${shapes_in[$group]} && [[ " ${shapes[*]} " != *" $picked "* ]]; do :; done
        shapes+=("$picked")
        "shape_$picked"
    done
    { declare -p "${seed_state[@]}" && echo "cd ${PWD@Q}"; } >"$seeds_folder/$1/state"
)

# Two changes in three are those that the shapes offered.
make_a_change() {
    pick offered offered common
    if [ "$picked" = offered ]; then pick "${changes[@]}"; else pick "${common_changes[@]}"; fi
    change=$picked picked=
    "change_$change"
}

# run_seed SEED LINKS: starts from an empty store, so that the seed can be replayed alone.
run_seed() (
    local seed=$1 link change=first_link picked='' steps=()
    # shellcheck source=/dev/null
    . "$seeds_folder/$seed/state"
    syclink clean >/dev/null
    for ((link = 1; link <= $2; link++)); do
        this_link_only=()
        [ "$link" = 1 ] || make_a_change
        steps+=("$link. $change${picked:+: $picked}")
        compare_link
        # If the cause stays in place, every later link would only repeat the finding.
        [[ $verdict == same || $verdict == stale || ${#this_link_only[@]} -gt 0 ]] || break
    done
    syclink stats --json --zero >>"$work/counters"
)

# run_share WORKER WORKERS LINKS SEED...: every WORKERS-th seed, with a store and daemon of its own.
run_share() {
    local all_seeds=("${@:4}") index
    export SYCLINK_DIR=$work/cache-$1
    for ((index = $1; index < ${#all_seeds[@]}; index += $2)); do
        [ ! -e "$work/stop" ] || break
        run_seed "${all_seeds[index]}" "$3"
    done
}

stop_workers() { touch "$work/stop" && builtin wait; }

# run_seeds WORKERS LINKS_EACH SEED...: prints each difference as it is found, and carries on.
run_seeds() {
    local seed worker workers=()
    build_fixtures
    for seed in "${@:3}"; do draw_project "$seed"; done
    # Files that have only just been written are not remembered, and so could not go stale.
    sleep 2
    cleanups+=(stop_workers)
    for ((worker = 0; worker < $1; worker++)); do
        run_share "$worker" "$@" &
        workers+=($!)
    done
    for worker in "${workers[@]}"; do wait "$worker"; done
}

total() { jq -s "map(.$1) | add" "$work/counters"; }

# links_like PATTERN: counts lines of $work/links, which compare_link writes.
links_like() { grep -c -- "$1" "$work/links" || true; }

# Prints the totals, and fails if any link differed.
report() {
    local links differences
    links=$(links_like .)
    differences=$((links - $(links_like ' same ')))
    printf '\n%-26s %6s %14s %12s\n' change links 'had an effect' differences
    awk '{ links[$1]++; effects[$1] += $4 == "new"; differences[$1] += $2 != "same" }
        END { for (c in links) printf "%-26s %6d %14d %12d\n", c, links[c], effects[c], differences[c] }' \
        "$work/links" | sort
    echo
    printf '%-26s %6d\n' 'links compared' "$links" 'failed on both sides' "$(links_like ' same failure ')" \
        hits "$(total link_hits)" misses "$(total link_misses)" 'plans reused' "$(total plans_reused)" \
        passthroughs "$(total passthrough)" differences "$differences"
    [ "$differences" = 0 ] || fail "$differences of $links links differ from plain icpx"
}

# A launcher that never cached, or links that never worked, would show no difference either.
expect_cache_was_tested() {
    local links
    links=$(links_like .)
    [ "$(links_like ' failure ')" -le $((links / 2)) ] || fail "most links failed"
    [ "$(total passthrough)" -le $((links * 3 / 4)) ] || fail "nearly every link passed through"
    [ "$(total link_hits)" -ge $((links / 10)) ] || fail "hardly any link was a hit"
}
