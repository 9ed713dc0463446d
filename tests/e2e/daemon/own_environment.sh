#!/usr/bin/env bash
# Each request brings its own directory, umask and variables; the first client's do not linger.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
mkdir first second
(cd first && kernel A id | sycl k)
(cd second && kernel B id | sycl k)
fake_tool ocloc <<'END'
echo "${IGC_Setting:-unset} ${SECRET:-unset}" >"$out"
END
link() { syclink link k.bc -o app.img && syclink link k.bc -arch=dg2 --output-format=spirv -o aot; }
(cd first && umask 077 && IGC_Setting=first SECRET=1 link)
(cd second && umask 002 && link)

expect_equal "$(images_of first/app.img) $(images_of second/app.img)" 'A B'
expect_equal "$(stat -c %a first/app.img second/app.img | xargs)" '600 664'
expect_equal "$(cat first/aot)" 'first 1'
expect_equal "$(cat second/aot)" 'unset unset'
expect_not_in "/proc/$(daemon_pid)/environ" SECRET

# The same content hits from any directory.
syclink stats --zero >/dev/null
cp first/k.bc other-name.bc
TMPDIR=/nowhere syclink link other-name.bc -o app.img
expect_counts link_hits=1
