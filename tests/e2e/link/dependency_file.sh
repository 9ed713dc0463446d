#!/usr/bin/env bash
# Ninja relinks when a library that was found by searching changes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
mkdir 'my libs'
llvm-ar rc 'my libs/libm.a' twice.bc
cat >build.ninja <<'END'
rule link
  command = syclink link $in -L 'my libs' -lm --dependency-file=$out.d -o $out
  depfile = $out.d
build app.img: link a.bc
END
ninja >log
ninja >log
expect_in log 'no work to do'
sycl twice <<<'int twice(int x) { return 5 * x; }'
llvm-ar rc 'my libs/libm.a' twice.bc
ninja >log
expect_run app.img _ZTS1A '0 5 10 15'
