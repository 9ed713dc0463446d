#!/usr/bin/env bash
# Parked compilers hold nothing of the build's, make way for jobs, may die, and end with the daemon.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
touch empty.h
edits=0
edit() { printf '#include "empty.h"\nint number = %d;\n%s\n' $((++edits)) "${1:-}" >k.cpp; }
compile() { edit && syclink icpx -fsycl -c k.cpp -o k.o; }
compilers() { pgrep -f "^[^ ]*/clang -cc1 .*$SYCLINK_DIR" || true; }
expect_parked() {
    expect_equal "$(syclink status --json | jq .parked_passes) $(compilers | wc -l)" "$1 $1"
}

# The pipe's reader would wait for ever if a parked compiler kept it.
compile
edit
syclink icpx -fsycl -c k.cpp -o k.o 2>&1 9>tokens | timeout 60 cat
expect_parked 2
for process in $(compilers); do
    expect_no_match -F -e tokens -e pipe: <(ls -l "/proc/$process/fd")
    expect_equal "$(<"/proc/$process/oom_score_adj")" 1000
done

victim=$(compilers | head -n 1)
kill -KILL "$victim"
has_observers() { [ "$(pgrep -cf "^[^ ]*syclink-observe --park.*$SYCLINK_DIR")" = "$1" ]; }
eventually has_observers 1
edit
resumes 1
expect_parked 2

# Ctrl-C ends the copy, and leaves the parked compiler.
edit "$(hold device)"
rm k.o
set -m
syclink icpx -fsycl -c k.cpp -o k.o &
set +m
eventually has_job compile
kill -INT -- -$!
expect_status 130 wait $!
has_two() { [ "$(syclink status --json | jq .parked_passes) $(compilers | wc -l)" = '2 2' ]; }
eventually has_two
expect_absent k.o
edit
resumes 2

syclink stop
expect_silent compilers

# A new file is taken to need 512 MB, which leaves the parked ones no room.
SYCLINK_MAX_MEMORY=520M syclink start
compile
expect_parked 2
echo 'int other;' >other.cpp
syclink icpx -fsycl -c other.cpp
expect_parked 0

compile
kill -KILL "$(daemon_pid)"
has_none() { [ -z "$(compilers)" ]; }
eventually has_none
