#!/usr/bin/env bash
# The shim's output has the name that the installed ocloc gives it.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
module <<<'kernel void scale(global float *p) { p[0] = p[0] * p[1] + p[2]; }'
mkdir theirs.out ours.out

# expect_written NAME DEVICES FILE: for `-output NAME`, both ocloc and the shim write just FILE.
expect_written() {
    local arguments=(-file k.spv -output_no_suffix -spirv_input -device "$2")
    rm -f theirs.out/* ours.out/*
    "$(command -v ocloc)" -output "theirs.out/$1" "${arguments[@]}" >plain-output
    "$shims/ocloc" -output "ours.out/$1" "${arguments[@]}" >output
    expect_equal "$(ls ours.out)" "$3"
    diff -r theirs.out ours.out
    diff plain-output output
}

# Debian 12's keeps every name. One of 2023 or later is already like the wrapper below.
"$real_ocloc" -q -output asked -file k.spv -output_no_suffix -spirv_input -device rkl
if [ -e asked ]; then
    expect_written k.img rkl k.img
    expect_counts aot_built=1 passthrough=0

    wrap_ocloc <<'END'
for arg; do
    case $previous in -output) out=$arg ;; -device) devices=$arg ;; esac
    previous=$arg
done
"$real" "$@" || exit
case $devices in *,*) exit ;; esac
case $out in *.out | *.exe) ;; *) mv "$out" "$out.bin" ;; esac
END
fi
vouch_for site/ocloc
expect_written k.out rkl k.out
expect_written k.exe rkl k.exe
expect_written k.bin rkl k.bin.bin
expect_written k rkl k.bin
expect_counts aot_built=1 aot_reused=3 passthrough=0
expect_written k.bin rkl,adl-s k.bin
expect_counts aot_built=1 aot_reused=1 passthrough=0

# A rule that is more than a suffix is left to ocloc.
wrap_ocloc <<'END'
"$real" "$@" && mv "$2"* "${2%.*}.zebin"
END
expect_written k.img rkl k.zebin
expect_counts aot_built=0 passthrough_tool_call=1
