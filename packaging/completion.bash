# shellcheck shell=bash
# Completion for syclink. The words come from the program's own help.
_syclink() {
    local current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words=
    if [ "$COMP_CWORD" = 1 ]; then
        words="$("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p') make ninja cmake icpx icx clang++"
    elif [[ $command == config && $COMP_CWORD == 2 ]]; then
        words=$("$1" config --help | sed -nE 's/^  SYCLINK_([A-Z_]+) .*/\L\1/p')
    elif [[ $command == link && $current == -* ]]; then
        words=$("$1" link --help | sed -nE 's/^  (-[-A-Za-z]+=?).*/\1/p')
    elif [[ $current == -* ]]; then
        words=$("$1" --help | awk -F '  +' -v start="$command " 'index($2, start) == 1 { print $2 }' | grep -oE -- '--[a-z]+')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace
}
complete -o default -F _syclink syclink
