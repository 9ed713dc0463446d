#!/usr/bin/env bash
# Jobs that need the user's directory run in parallel in the client, unless they write there.
# shellcheck disable=SC2016 # The tools' own text.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export SYCLINK_JOBS=2 MARKS=$work/marks
mkdir "$MARKS"
mkfifo "$MARKS/meeting"
kernels_file a 2
echo first >site.cfg
link() {
    SYCLINK_IGNORED_PATHS=$MARKS/:$PWD/fake/ocloc SYCLINK_TOOL_TIMEOUT=20 \
        syclink link a.bc --module-split-mode=kernel -arch=dg2 -o app.img
}

# Neither job ends before it has met the other, and each has a temporary file of the same name.
fake_tool ocloc <<'END'
cat site.cfg >"$out" || exit
(set -C && : >"$TMPDIR/same") || exit
if mkdir "$MARKS/leader" 2>/dev/null; then read -r _ <"$MARKS/meeting"; else echo >"$MARKS/meeting"; fi
END
link
expect_in app.img first
link
expect_counts aot_built=2 link_hits=1 jobs_repeated=0

# The write comes after the read, so it is first seen in the client.
fake_tool ocloc <<'END'
cat site.cfg >"$out" || exit
echo starts >>tool.log
cat site.cfg >/dev/null
echo ends >>tool.log
END
link 2>errors
expect_in errors 'writes tool.log'
expect_equal "$(xargs <tool.log)" 'starts ends starts ends'
