#!/usr/bin/env bash
# A program does the same when it is observed, and the report has every path that strace sees.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
under=()
observe() { "${under[@]}" "$build/libexec/syclink/syclink-observe" --mode=1 "$@" 3>report; }
field() { protoc -I"$root" --decode=Observation proto/messages.proto <report | sed -n "s/^$1: //p"; }

# expect_alike COMMAND...: the same output and status, and nothing is hidden from the observer.
expect_alike() {
    local status=0
    "$@" >plain-output 2>plain-errors || status=$?
    expect_status $status observe -- "$@" >output
    diff plain-output output
    diff plain-errors errors
    expect_equal "$(field is_whole) $(field untraceable)$(field refusal)" 'true '
}

mkdir data
echo contents >data/wanted
# The log is only for files that are not new. It is of no use without statx, and too small for "late".
for rule in ptrace statx; do
    under=(env "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0" confine "$rule")
    for way in thread handler child late moved; do
        expect_alike awkward-reader $way "$root/layers.txt"
        expect_in output 'Each line'
        field accesses >seen
        expect_in seen "$root/layers.txt"
    done
done
under=()

# Programs of each layout, of which only the dynamic ones show their variables.
cat >reader.c <<'END'
#include <stdio.h>
static char zeros[100000];
int main(int count, char **words) { return !fopen(words[1], "r") || zeros[count] || puts(words[0]) < 0; }
END
for layout in -pie -no-pie -static -static-pie; do
    cc -fPIE $layout reader.c -o reader
    expect_alike ./reader data/wanted
    field accesses >seen
    expect_in seen data/wanted
    [[ $layout == -static* ]] && is_static=true || is_static=
    expect_equal "$layout $(field missed_variables)" "$layout $is_static"
done

# Scripts, and each way in which execve fails.
printf '#!/bin/echo  one  argument \n' >inner
printf '#! ./inner\n' >outer
printf '#!/bin/sh\r\n' >crlf
echo 'echo "$0" has no first line' >bare
touch forbidden
chmod +x inner outer crlf bare
expect_alike ./outer a 'b c'
expect_alike sh -c './outer x; ./bare; ./crlf; ./forbidden; ./data; ./absent'
expect_alike bash -c 'exec -a other sh -c "echo \$0; cat /proc/\$\$/comm; readlink /proc/self/exe; realpath /proc/self/exe"'
expect_alike sh -c 'sh -c "kill -SYS \$\$"; echo $?'
expect_alike sh -c 'trap "echo caught" TERM; kill $$; exit 7'

# What the stub cannot imitate ends the command, and is named.
expect_status 1 observe -- sh -c 'readlink /proc/$$/exe; touch went-on'
expect_equal "$(field untraceable)" '"asks /proc for the program of another process"'
expect_absent went-on
printf 'MZ\0\0' >foreign
chmod +x foreign
expect_status 1 observe -- sh -c './foreign; touch went-on'
expect_equal "$(field untraceable)" '"starts ./foreign, which only the kernel can load"'
expect_absent went-on

# Nothing outlives the command.
observe -- sh -c '(sleep 300 & echo $! >left)'
[ ! -e "/proc/$(<left)" ]

# The real driver, with its children and all that their loaders try.
write_tiny_program
strace -f -e trace=%file -s 4096 -o trace icpx -fsycl main.o callee.o -### 2>/dev/null
observe -- icpx -fsycl main.o callee.o -### 2>/dev/null
sed -nE 's/^[0-9]+ +[a-z0-9]+\((AT_FDCWD, )?"([^"]+)".*/\2/p' trace | grep -v "^$TMPDIR\|^/proc/" | sort -u >paths
[ "$(wc -l <paths)" -gt 200 ]
field accesses >seen
while IFS= read -r path; do grep -qF -- "$path" seen || fail "the observer missed $path"; done <paths
