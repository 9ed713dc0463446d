#!/usr/bin/env bash
# The reference and the man pages have all that the programs' help does.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
"$root/scripts/make-reference" "$build/bin" | diff "$root/docs/reference.md" -
{
    syclink --help | sed -n 's/^  \([a-z][a-z]*\) .*/syclink \1/p'
    syclink link --help | sed -n 's/^  \(-[-A-Za-z]*\).*/\1/p'
    syclink config | sed -n 's/^\([a-z_]*\) =.*/\1/p'
    syclink stats --json | jq -r 'keys[]'
} >names
[ "$(wc -l <names)" -gt 70 ]
while read -r name; do expect_in "$root/docs/reference.md" "| \`$name"; done <names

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
expect_page_holds syclink.1 syclink config
expect_page_holds syclinkd.8 syclinkd
