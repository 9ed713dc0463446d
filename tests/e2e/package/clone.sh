#!/usr/bin/env bash
# In a clone of the last commit, an ordinary user runs the README's commands, but for the tests.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
git -C "$root" rev-parse HEAD >/dev/null 2>&1 || skip "needs a git checkout"
git -c advice.detachedHead=false clone --quiet "file://$root" 'their clone'
mkdir home
as_user() { env -i PATH=/usr/bin:/bin HOME="$work/run/home" "${user[@]}" "$@"; }
user=()
if [ "$(id -u)" = 0 ]; then
    user=(setpriv --reuid 64102 --regid 64102 --clear-groups)
    chmod 755 "$work"
    chown -R 64102 .
fi
# shellcheck disable=SC2016 # The backquotes are Markdown.
commands=$(sed -n '/^```sh/,/^```$/p' 'their clone/README.md' | grep -v '^```\|^scripts/test')
(cd 'their clone' && as_user bash -ec "$commands") >printed
expect_equal "$(sed -n 's/.*images built: //p' printed | xargs)" '3 0 1'

# The installed tree can be moved, and needs nothing of the clone.
mv home/.local 'moved prefix'
rm -rf 'their clone'
kernel A id | sycl a
as_user 'moved prefix/bin/syclink' link a.bc -o app.img 2>errors
as_user 'moved prefix/bin/syclink' stop
expect_empty_file errors
expect_run app.img _ZTS1A '0 1 2 3'
