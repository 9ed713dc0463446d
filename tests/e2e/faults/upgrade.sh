#!/usr/bin/env bash
# An old daemon meets a new client: it finishes its work and is replaced, unseen.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
cmake --install "$build" --prefix old >/dev/null
syclink start >/dev/null
id=$(syclink status --json | jq -r .build)
syclink stop
LC_ALL=C sed -i "s/$id/${id//?/0}/" old/bin/* old/libexec/syclink/syclink-engine
mv old moved

fake_tool ocloc <<END
touch $PWD/started; while [ ! -e $PWD/go ]; do sleep 0.05; done; echo binary >"\$out"
END
moved/bin/syclink link a.bc -o old.img
old=$(daemon_pid)
moved/bin/syclink link a.bc -arch=dg2 -o slow.img 2>old-errors &
eventually test -e started

syclink link a.bc -o new.img 2>errors
expect_empty_file errors
cmp old.img new.img
[ "$(daemon_pid)" != "$old" ]
touch go
wait $!
expect_empty_file old-errors
eventually is_gone "$old"
expect_counts link_misses=2 passthrough=0
syclink verify
