#!/usr/bin/env bash
# syclink in front of a whole build that knows nothing of it.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
# With an idle slot, a link could be built ahead.
export SYCLINK_MODE=incremental SYCLINK_JOBS=1

# write_kernel NAME CONSTANT [ROUNDS]: the loop keeps the front end busy for longer than a link takes.
write_kernel() {
    cat >"$1.cpp" <<END
#include "submit.h"
constexpr int slow() { int sum = 0; for (int i = 0; i < ${3:-1}; i++) sum ^= i; return sum; }
static_assert(slow() >= 0);
void run_$1(int *p) { submit<class Kernel_$1>([=] { *p = $2; }); }
END
}
echo "$submit" >submit.h
write_kernel a 1 && write_kernel b 1
cat >Makefile <<'END'
lib.so: a.o b.o
	icpx -fsycl -shared -nostdlib $^ -o $@
a.o: a.cpp
	$(DPCPP_ROOT)/bin/icpx -fsycl -fconstexpr-steps=99999999 -fPIC -c $<
b.o: b.cpp
	cd . && env icpx -fsycl -fPIC -c $<
tokens:
	+@sh -c 'echo "$$MAKEFLAGS"; $(MAKE) -s nothing'
nothing:
	@:
END

# last_line COMMAND: on a terminal.
last_line() { script -qec "$1" /dev/null | tail -n 1 | tr -d '\r' | sed -E 's/[0-9.]+ s saved/N s saved/'; }

expect_equal "$(last_line 'syclink make')" 'syclink: 2 compiles (built anew) and 1 link (built anew); N s saved'
expect_equal "$(last_line 'syclink make')" 'syclink: no SYCL compile or link ran'
expect_counts passthrough=0
write_kernel a 2
last_line 'syclink make' >/dev/null
write_kernel a 4 1000000
expect_equal "$(last_line "syclink sh -c make")" 'syclink: 1 compile (1 resumed) and 1 link (1 of 2 parts reused); N s saved'

syclink explain >explanation
expect_equal "$(head -n 1 explanation | cut -d , -f 1)" "$PWD/lib.so: miss"
expect_in explanation "kernel 'run_a::Kernel_a' changed, in a.cpp"
expect_in explanation 'of this build. The slowest, of a.o, did not parse its headers again'
expect_not_in explanation mold
expect_equal "$(syclink explain --json | jq -c '[.build.commands[].kind]')" '["compile","link"]'
expect_equal "$(syclink explain --json | jq '.build.seconds_saved > 0')" true

# Typed by hand, a link still has the compiles before it.
write_kernel a 5 1000000
syclink icpx -fsycl -fconstexpr-steps=99999999 -fPIC -c a.cpp
syclink icpx -fsycl -shared -nostdlib a.o b.o -o lib.so
expect_in <(syclink explain) 'Compiles took'

rm a.o b.o
syclink make -s 2>errors
expect_empty_file errors
rm a.o b.o
syclink make -s
expect_in <(syclink explain) '2 compiles (2 from the store) and 1 link (1 from the store)'

# No advice goes by the times of a build that syclink has served only in part.
syclink sh -c 'icpx -fsycl -fPIC -c b.cpp && icpx -fsycl -shared -nostdlib -save-temps b.o -o b.so'
expect_in <(syclink explain) "These times lack what ran uncached"

# One compile or link behind a wrapper is no build.
expect_silent last_line 'syclink env icpx -fsycl -fPIC -c b.cpp'

# The status, the jobserver and signals are the command's own.
expect_status 2 syclink make no-such-target
# shellcheck disable=SC2016 # For make.
printf 'outer:\n\t+@syclink $(MAKE) -s tokens\n' >outer.mk
make -j3 -f outer.mk >printed 2>errors
expect_in printed --jobserver-auth
expect_empty_file errors

mkfifo ready
syclink sh -c 'trap "exit 7" TERM; echo >ready; while :; do sleep 0.05; done' &
read -r <ready
kill $!
expect_status 7 wait $!
# shellcheck disable=SC2016 # For that shell.
env time -o ending syclink sh -c 'kill -USR1 $$' || true
expect_in ending 'terminated by signal'
