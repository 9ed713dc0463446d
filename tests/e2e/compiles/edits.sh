#!/usr/bin/env bash
# Seeded edits: the object is always the plain one, and a guess is kept just when it can be.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"

# The host code uses what the header says of the kernel, so a wrong guess would show.
write() {
    echo "enum { FROM_HEADER = $in_header };" >values.h
    cat >k.cpp <<END
#include "values.h"
$submit
class First;
$blank_lines
void run(int *p, int more) {
    submit<First>([=] { *p = $in_body + FROM_HEADER $capture; });
    $other_kernel
    $error
}
#ifndef __SYCL_DEVICE_ONLY__
template <class Name, class Info = sycl::detail::KernelInfo<Name>>
long facts() { return Info::getLineNumber() + 1000 * Info::getNumParams() + 100000 * Info::getKernelSize(); }
long all = facts<First>();
#endif
END
}

RANDOM=16
for flags in '-O2 -DNDEBUG' -O2 '-O2 -g -DNDEBUG' '-O0 -g'; do
    read -ra words <<<"$flags"
    in_body=1 in_header=1 blank_lines='' capture='' other_kernel='' error=''
    syclink clean >/dev/null
    write
    compiles_as_plain "${words[@]}"
    expect_counts compiles_run=1 guesses_kept=0 guesses_dropped=0
    edits=(body header lines capture kernel error)
    while [ ${#edits[@]} -gt 0 ]; do
        place=$((RANDOM % ${#edits[@]})) error=''
        edit=${edits[place]} edits=("${edits[@]:0:place}" "${edits[@]:place+1}")
        echo "$flags: $edit"
        counts=(guesses_kept=0 guesses_dropped=1)
        case $edit in
        body) in_body=2 counts=(guesses_kept=1 guesses_dropped=0) ;;
        header) in_header=2 counts=(guesses_kept=1 guesses_dropped=0) ;;
        lines)
            blank_lines=$'\n'
            [[ $flags != *NDEBUG ]] || counts=(guesses_kept=1 guesses_dropped=0)
            ;;
        capture) capture='+ more' ;;
        kernel) other_kernel='submit<class Second>([=] { *p = 0; });' ;;
        error) error='unknown();' counts=(guesses_kept=0) ;;
        esac
        write
        compiles_as_plain "${words[@]}"
        expect_counts compiles_run=1 "${counts[@]}"
    done
done

# Here NDEBUG is given, and yet the host pass sees the line numbers.
echo '#undef NDEBUG' >undo.h
error=''
for blank_lines in '' $'\n'; do
    write
    compiles_as_plain -DNDEBUG -imacros undo.h
done
expect_counts guesses_kept=0
