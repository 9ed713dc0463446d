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

# The other way round for settings, with each one's default.
sed -n '/^## Settings/,/^## Counters/p' "$reference" | grep '^| `' >rows
while IFS='|' read -r _ keys _ default _; do
    for key in ${keys//[\`,]/}; do
        value=$(SYCLINK_IDLE_TIMEOUT='' syclink config "$key")
        [[ $default != *'`'* || $key == dir || $default == " \`$value\` " ]] || fail "$key is $value, not$default"
    done
done <rows

for page in syclink.1 syclinkd.8; do
    MANWIDTH=1000 LC_ALL=C man --warnings -l "$build/$page" >"$page" 2>errors
    expect_empty_file errors
done
expect_page_holds() {
    local part
    "${@:2}" --help | grep '^  [^/]' | sed -E 's/^  //; s/  +/\n/' >parts
    [ "$(wc -l <parts)" -ge 10 ]
    while IFS= read -r part; do expect_in "$1" "$part"; done <parts
}
expect_page_holds syclink.1 syclink
expect_page_holds syclink.1 syclink link
expect_page_holds syclinkd.8 syclinkd
