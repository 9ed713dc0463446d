#!/usr/bin/env bash
# What is not understood runs as the original command, counted under its reason.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
objects=(main.o second.o callee.o)
echo 'int main() {}' >plain.cpp

syclink g++ plain.cpp -o by-gcc && ./by-gcc
syclink icpx plain.cpp -o by-icpx && ./by-icpx
expect_status 1 syclink status
expect_counts passthrough=2 passthrough_other_compiler=1 passthrough_no_device_link=1

fake_tool my-ccache <<<'echo "$@" >handed-on'
SYCLINK_COMPILER_LAUNCHER=my-ccache syclink icpx -fsycl -c plain.cpp
expect_equal "$(cat handed-on)" 'icpx -fsycl -c plain.cpp'
expect_counts passthrough_no_device_link=1

syclink icpx -fsycl "${objects[@]}" -save-temps -o app
compgen -G '*.table'
expect_counts passthrough_side_files=1
expect_status 1 syclink icpx -fsycl absent.o
expect_in errors "no such file or directory: 'absent.o'"
expect_counts passthrough_driver_error=1
expect_status 1 syclink no-such-program
expect_in errors 'neither a command nor a program'

# Nothing tells that a program of this name is a linker.
ln -s "$(command -v ld)" new-tool
syclink icpx -fsycl "${objects[@]}" --ld-path="$PWD/new-tool" -o app
expect_counts passthrough_unknown_job=1
expect_prints ./app

SYCLINK_DIR=$PWD/app/cache syclink icpx -fsycl "${objects[@]}" -o uncached 2>errors
expect_in errors 'linking without the cache'
cmp app uncached
