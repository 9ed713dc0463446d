#compdef syclink
# The words come from the program's own help.
local -a found
local program=$words[1] command=$words[2]
if ((CURRENT == 2)); then
    found=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+) .*  (.*)/\1:\2/p')"} make ninja cmake icpx icx clang++)
elif [[ $command == config && $CURRENT == 3 ]]; then
    found=(${(f)"$($program config --help | sed -nE 's/^  SYCLINK_([A-Z_]+) +(.*)/\L\1\E:\2/p')"})
elif [[ $command == link && $PREFIX == -* ]]; then
    found=(${(f)"$($program link --help | sed -nE 's/^  (-[-A-Za-z]+).*  (.*)/\1:\2/p')"})
elif [[ $PREFIX == -* ]]; then
    found=($($program --help | awk -F '  +' -v start="$command " 'index($2, start) == 1 { print $2 }' | grep -oE -- '--[a-z]+'))
fi
if ((${#found})); then _describe syclink found; else _files; fi
