#!/usr/bin/env bash
# An ocloc or an option that is not proven to do as we do has its lists compiled whole.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
module <<<'kernel void scale(global float *p) { p[0] = p[0] * p[1] + p[2]; }'

# Nothing but the user's own compile may leave files.
dumping() { IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$1 "${@:2}" >/dev/null; }
compile=(ocloc -output k.out -file k.spv -output_no_suffix -spirv_input -device 'rkl,adl-s')
dumping plain-dump "${compile[@]}"
PATH=$shims:$PATH dumping dump "${compile[@]}"
expect_equal "$(ls dump)" "$(ls plain-dump)"
expect_counts aot_built=1

like_ocloc rkl,adl-s -llvm_bc
expect_counts aot_built=1

# Newer ones take options for a device. This one does so for adl-s, alone or as the last of a list.
vouch_for site/ocloc
wrap_ocloc <<'END'
[ "$7" = -device_options ] || exec "$real" "$@"
files="$1 $2 $3 $4 $5 $6" out=$2 options=$9
shift 9
case $2 in
adl-s) exec "$real" $files -options "$options" "$@" ;;
*,adl-s)
    "$real" $files "$@" >/dev/null
    start() { grep -abo pad_1/ "$out" | cut -d: -f1; }
    head -c "$(start)" "$out" >"$TMPDIR/joined"
    "$real" $files -options "$options" "$@"
    tail -c "+$(($(start) + 1))" "$out" >>"$TMPDIR/joined"
    mv "$TMPDIR/joined" "$out" ;;
*,*) echo 'Warning! -device_options set for non-compiled device: adl-s' ;;
esac
case $2 in *,adl-s) ;; *) exec "$real" $files "$@" ;; esac
END
like_ocloc rkl,adl-p
expect_counts aot_built=2
like_ocloc rkl,adl-s -device_options adl-s -cl-mad-enable
expect_counts aot_built=1 aot_reused=1
like_ocloc rkl,adl-s -device_options adl-s -cl-opt-disable
expect_counts aot_built=1 aot_reused=1
like_ocloc rkl,adl-p -device_options adl-s -cl-opt-disable
expect_in output Warning
expect_counts aot_built=2

# These write or print something else for a list.
kernels_file k 1
expect_whole() {
    like_ocloc rkl,adl-s
    expect_counts aot_built=1
}
wrap_ocloc <<'END'
case "$*" in *,*) set -- "$@" -options -cl-opt-disable ;; esac
exec "$real" "$@"
END
expect_whole
wrap_ocloc <<'END'
echo 'licensed to this site'
exec "$real" "$@"
END
expect_whole
syclink link k.bc -arch=rkl:adl-s -o k.img >/dev/null
syclink explain k.img >explanation
expect_in explanation 'compiled whole: this ocloc gives another result for each device alone'
