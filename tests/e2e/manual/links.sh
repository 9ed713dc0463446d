#!/usr/bin/env bash
# Every link between the manual's pages leads to a file, and to a heading in it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
anchors_of() { sed -nE 's/^#+ //p' "$1" | tr -cd 'A-Za-z0-9 _\n-' | tr 'A-Z ' 'a-z-'; }

for page in "$root"/*.md "$root"/docs/*.md; do
    for link in $(grep -oP '\]\(\K(?!https?:)[^)]+' "$page" || true); do
        file=$page
        [[ $link == '#'* ]] || file=${page%/*}/${link%#*}
        [ -e "$file" ] || fail "$page links to $link"
        [[ $link != *'#'* ]] || grep -qFx -- "${link#*#}" <(anchors_of "$file") || fail "$page links to $link"
        echo "$link"
    done
done >checked
[ "$(wc -l <checked)" -gt 15 ]
for page in "$root"/docs/*.md; do expect_in "$root/README.md" "(docs/${page##*/})"; done
