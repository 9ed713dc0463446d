# shellcheck shell=bash
# Sourced by the tests of lists of devices: the real ocloc is the oracle for its shim.
# shellcheck source=tests/trust.sh
. "$(dirname "${BASH_SOURCE[0]}")/trust.sh"

# module <OPENCL_SOURCE: compiles to k.spv.
module() {
    cat >k.cl
    "$real_ocloc" -q -file k.cl -device pvc -options -cl-std=CL2.0 -spv_only -output k -output_no_suffix
}

# Variables, a call and printf give a binary data, symbols and relocations.
varied_module() {
    module <<'END'
global int counter;
constant int table[] = { 1, 2, 3, 9 };
__attribute__((noinline)) int look_up(int x) { return table[x & 3] * x; }
kernel void first(global int *p) { p[0] = look_up(p[1]) + counter; printf("%d\n", p[2]); }
kernel void second(global int *p) { counter++; }
END
}

# like_ocloc DEVICES [OPTION...]: the shim gives the bytes, messages and status of the ocloc on PATH.
like_ocloc() {
    local arguments=(-output k.out -file k.spv -output_no_suffix -spirv_input "${@:2}" -device "$1")
    local plain_status=0
    rm -f k.out plain.out
    "$(command -v ocloc)" "${arguments[@]}" >plain-output 2>plain-errors || plain_status=$?
    [ "$plain_status" != 0 ] || mv k.out plain.out
    PATH=$shims:$PATH expect_status "$plain_status" ocloc "${arguments[@]}" >output
    diff plain-output output
    if [ "$plain_status" = 0 ]; then
        diff plain-errors errors
        cmp plain.out k.out
    else
        expect_absent k.out
    fi
}
