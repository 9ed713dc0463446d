#!/usr/bin/env bash
# A link keeps to the jobserver of make 4.4, in both styles, and shares it with ninja 1.13.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
[ -x "$TOOLCHAIN/build-tools/bin/make" ] || skip "needs make 4.4 and ninja 1.13: install micromamba and rerun"
make=$TOOLCHAIN/build-tools/bin/make ninja=$TOOLCHAIN/build-tools/bin/ninja
export SYCLINK_JOBS=8
kernels_file a 6
kernels_file b 6
link='syclink link --module-split-mode=kernel -arch=dg2'
cat >Makefile <<END
plain: ; $link a.bc -o a.img
marked: ; +$link a.bc -o a.img
nested: ; \$(MAKE) marked
ninja: ; $ninja --quiet
END
cat >build.ninja <<END
rule link
  command = $link \$in -o \$out
build a.img: link a.bc
build b.img: link b.bc
END

# expect_at_once COUNT MAKE_ARG...: make complains at its end if a token is missing.
expect_at_once() {
    rm -f ./*.img
    syclink clean >/dev/null
    counting_tool "$(in_company "$1")"
    timeout 30 "$make" -s "${@:2}" >output 2>errors || fail "make ${*:2} failed, after $(most_at_once) at once: $(cat errors)"
    expect_equal "$(most_at_once)" "$1"
    expect_empty_file errors
}

expect_at_once 3 -j3 --jobserver-style=fifo plain
expect_at_once 3 -j3 --jobserver-style=pipe marked
expect_at_once 3 -j3 --jobserver-style=pipe nested
expect_at_once 3 -j3 --jobserver-style=fifo ninja
# make withholds its pipe from this recipe, so only the daemon's budget counts.
expect_at_once 6 -j3 --jobserver-style=pipe plain

# MAKEFLAGS escapes the spaces in the FIFO's path, and ends with the variables of the command line.
mkdir 'odd folder'
TMPDIR="$PWD/odd folder" expect_at_once 3 -j3 plain
expect_at_once 3 -j3 plain 'NOTE=not --jobserver-auth=fifo:/dev/null'
