#!/usr/bin/env bash
# The output formats, and the files and text that flags ask for beside them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
inputs=(a.bc b.bc twice.bc)

syclink link "${inputs[@]}" -triple=spirv64-unknown-unknown -arch= -o v1.img
llvm-offload-binary v1.img --image=file=theirs.spv,triple=spirv64-unknown-unknown >/dev/null
llvm-objdump --offloading v1.img >listing
expect_equal "$(grep -c 'producer *sycl' listing)" 2
syclink link "${inputs[@]}" --output-format=container-v2 --output-file v2.img
expect_equal "$(od -An -j4 -N4 -tu4 v2.img | xargs)" 2
expect_equal "$(syclink inspect v2.img)" "$(syclink inspect v1.img)"
expect_run v2.img _ZTS1B '10 11 12 13'
clang-sycl-linker "${inputs[@]}" -triple=spirv64 -o peer.img
expect_equal "$(images_of peer.img)" A,B
rm peer* theirs*
expect_status 1 syclink inspect a.cpp
expect_in errors 'a.cpp: it is not'

syclink link "${inputs[@]}" -triple=spirv64v1.2 --output-format=spirv -o - >old.spv
spirv-dis old.spv >text
expect_in text 'Version: 1.2'
syclink link "${inputs[@]}" -o /dev/null
[ -c /dev/null ]

mkdir out
syclink link "${inputs[@]}" --dry-run --save-temps --dependency-file=out/d -o out/app 2>steps
expect_in steps "kernel 'A' in a.bc, from a.bc twice.bc"
syclink link "${inputs[@]}" --dry-run --print-linked-module -o out/app >dry.ll 2>steps
is_empty out
expect_error twice a.bc --dry-run

syclink link "${inputs[@]}" -o out/app.x
expect_equal "$(ls -A out)" app.x
syclink link "${inputs[@]}" -v -save-temps --spirv-dump-device-code=dump --print-linked-module \
    -oout/app.x >linked.ll 2>steps
expect_in steps 'output (reused): out/app.x'
cmp v1.img out/app.x
extract v1.img
cmp extracted/image1.spv dump/app.x_1.spv
cmp extracted/image0.spv out/app.x_0.spv
llvm-dis out/app.x_0.bc -o text
expect_in text _ZTS1A
llvm-as linked.ll
expect_equal "$(grep -c '^define' linked.ll)" 3
cmp linked.ll dry.ll
syclink link b.bc --spirv-dump-device-code= -o out/here
expect_equal "$(images_of here_0.spv)" B

# Parallel links to names with one stem keep their own code.
for round in $(seq 10); do
    syclink clean >/dev/null
    syclink link a.bc twice.bc -o "app$round.x" &
    syclink link b.bc -o "app$round.y"
    wait $!
    expect_equal "$(images_of "app$round.x") $(images_of "app$round.y")" 'A B'
done
is_empty "$TMPDIR"
