#!/usr/bin/env bash
# The reference names every command, option, setting and counter that the programs have.
# shellcheck disable=SC2016 # The backquotes are Markdown.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
reference=$root/docs/reference.md
{
    syclink --help | sed -n 's/^  \([a-z][a-z]*\) .*/`syclink \1/p'
    syclink link --help | sed -n 's/^  \(-[-A-Za-z]*\).*/`\1/p'
    syclink config | sed -n 's/^\([a-z_]*\) =.*/`\1`/p'
    syclink stats --json | jq -r 'keys[] | "`\(.)`"'
} >names
[ "$(wc -l <names)" -gt 70 ]
while read -r name; do grep -qF -- "$name" "$reference" || fail "the reference lacks $name"; done <names
