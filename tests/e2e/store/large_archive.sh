#!/usr/bin/env bash
# The host code of a large archive is neither copied nor held in memory.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
cc -c -xc - -o huge.o <<<'const char unused_table[120 << 20] = { 1 };'
cc -c -xc - -o small.o <<<'int unused_number = 1;'
echo odd >notes.txt
printf '!' >>small.o
ar rc libhost.a small.o huge.o
ar rc libmixed.a small.o callee.o huge.o second.o

same_as_plain main.o second.o callee.o libhost.a
same_as_plain main.o libmixed.a
expect_prints ./app

kernel A 'twice(id)' | sycl a
sycl twice <<<'int twice(int x) { return 2 * x; }'
ar rc libnative.a huge.o notes.txt twice.bc
syclink link a.bc twice.bc -o expected.img
syclink link a.bc huge.o libnative.a -o app.img
cmp expected.img app.img
expect_counts passthrough=0
daemon=/proc/$(daemon_pid)
[ "$(awk '$1 == "VmHWM:" { print $2 }' "$daemon/status")" -lt 110000 ]
[ "$(awk '$1 == "wchar:" { print $2 }' "$daemon/io")" -lt 100000000 ]

truncate -s -100 libnative.a
expect_error 'libnative.a: the archive is damaged or cut short' a.bc libnative.a
