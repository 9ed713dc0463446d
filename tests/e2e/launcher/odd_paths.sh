#!/usr/bin/env bash
# Any character in TMPDIR or an input's path survives the job list and each linker's response file.
# shellcheck disable=SC2016 # The names are meant as they stand.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
odd=$'it\'s "a" b\\c \\\\d $e #f:g\th'
mkdir "$odd"
cp second.o "$odd"
ar rcs "$odd/libcallee.a" callee.o
inputs=(main.o "$odd/second.o" "-L$odd" -lcallee)

icpx -fsycl "${inputs[@]}" -o plain
# The driver prints the commands by which it has looked into its inputs, and does not escape them.
cp callee.o $'new\nline.o'
syclink icpx -fsycl main.o second.o $'new\nline.o' -o app 2>errors
expect_empty_file errors

for name in "$odd" $'new\nline' 'a,b' 'a|b' 'a%b'; do
    folder=$work/$name
    mkdir "$folder"
    TMPDIR=$folder syclink icpx -fsycl "${inputs[@]}" -o app 2>errors
    expect_empty_file errors
    cmp plain app
    expect_counts passthrough=0

    # Incremental mode hands the linker a list of objects.
    for linker in bfd gold lld; do
        # lld itself cannot write into such a directory.
        [[ $linker != lld || $name != *%* ]] || continue
        rm app
        TMPDIR=$folder SYCLINK_MODE=incremental syclink icpx -fsycl "-fuse-ld=$linker" "${inputs[@]}" -o app
        expect_prints ./app
        syclink explain app >explanation
        expect_not_in explanation 'exact mode'
        expect_counts passthrough=0
    done
    is_empty "$folder"
done
