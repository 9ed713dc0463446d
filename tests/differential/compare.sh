# shellcheck shell=bash disable=SC2154 # The seed's state is set in differential.sh.
# One link of the differential test, on both sides. Records go in the directory above the project.

list_paths() { find . "${variables[TMPDIR]}" -mindepth 1 | LC_ALL=C sort; }

# Dumps can hold temporary names, so their bytes are left out.
describe_files() {
    find . "${variables[TMPDIR]}" -mindepth 1 -printf '%p %M\n' \
        -type f ! -path './dumps/*' -exec cksum {} + | LC_ALL=C sort
}

# run_side NAME [WAY_IN]: links, and then removes what the link made. The outcome, in ../NAME,
# is success or failure, and the files that are no longer as ../files describes them.
run_side() {
    local name assignments=() result=success
    for name in "${!variables[@]}"; do assignments+=("$name=${variables[$name]}"); done
    link_command=("${assignments[@]}" "${@:2}" "$compiler" "${arguments[@]}" "${this_link_only[@]}")
    [ "$old_output" = absent ] || echo 'from an earlier link' >"$output"
    env "${link_command[@]}" >"../$1.log" 2>&1 </dev/null || result=failure
    # For these, the driver leaves its images behind under random names.
    if [[ " ${shapes[*]} " =~ \ (new_driver|nvidia|amd)\  ]]; then
        find "${variables[TMPDIR]}" -maxdepth 1 -type f -name '*-??????[._]*' -delete
    fi
    describe_files >../files-after
    {
        echo "$result"
        LC_ALL=C comm -23 ../files ../files-after | sed 's/^/removed /'
        LC_ALL=C comm -13 ../files ../files-after | sed 's/^/left /'
    } >"../$1"
    list_paths | LC_ALL=C comm -13 ../paths - | xargs -r -d '\n' rm -rf
}

# Sets $way_in. Every other link that calls icpx by name finds our link to it on PATH.
choose_way_in() {
    way_in=syclink
    [[ $compiler == icpx && $((link % 2)) == 0 ]] || return 0
    way_in=PATH=$build/libexec/syclink/compilers:${variables[PATH]:-$PATH}
    echo "$seed" >>"$work/links-by-name"
}

# Sets $verdict to the kind of difference, by running both sides once more.
diagnose() {
    run_side plain-again
    if ! cmp -s ../plain ../plain-again; then
        verdict=unstable explanation='two plain runs disagree, so the fault is in this test'
        return
    fi
    syclink stats --json --zero >>"$work/counters"
    syclink stop
    mv "$SYCLINK_DIR" "../store-$link"
    run_side cold "$way_in"
    syclink stats --zero >/dev/null
    if cmp -s ../plain ../cold; then
        verdict=stale explanation='it agrees with an empty store'
    else
        verdict=wrong explanation='it differs with an empty store too'
    fi
}

describe_difference() {
    echo "DIFFERENCE at seed $seed, link $link, after $change: $explanation"
    echo "  replay:  bench/differential $link $seed"
    echo "  shapes:  ${shapes[*]}"
    echo "  command: ${link_command[*]@Q}"
    echo "  old output: $old_output"
    printf '    %s\n' "${steps[@]}"
    { diff ../plain ../launcher || true; } | sed -n 's/^</  plain:  /p; s/^>/  syclink:/p' | sed -n 1,8p
    tail -n 2 ../plain.log | sed 's/^/  plain said:   /'
    tail -n 2 ../launcher.log | sed 's/^/  syclink said: /'
}

# Sets $verdict, and adds a line to $work/links: the change, the verdict, whether plain icpx
# succeeded, and whether its outcome was new. A change that never has an effect tests little.
compare_link() {
    local old_output explanation link_command way_in result effect=old
    pick present present absent
    old_output=$picked
    list_paths >../paths
    describe_files >../files
    run_side plain
    choose_way_in
    run_side launcher "$way_in"

    verdict=same
    if ! cmp -s ../plain ../launcher; then
        diagnose
        # Printed in one piece, as other workers print too.
        describe_difference >../difference
        cat ../difference
    fi
    read -r result <../plain
    [ ! -e ../last-plain ] || cmp -s ../plain ../last-plain || effect=new
    [ "${#this_link_only[@]}" -gt 0 ] || cp ../plain ../last-plain
    echo "$change $verdict $result $effect" >>"$work/links"
}
