#!/usr/bin/env bash
# Operations that LLVM's SPIR-V back end gets wrong give what they give on the host, or are refused.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need_dpcpp
cat >operations.cl <<'END'
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
constant long inputs[] = { 0, 1, -1, 3, 0x7f, -0x8000, 0x7fffffff, 0x80000003, LONG_MAX, LONG_MIN,
                           0x123456789abcdef5, -0xfedcba987654326, 0x8000800009, 0xfffffc };
// A kernel that sums up BODY's result for each pair of inputs.
#define CHECK(NAME, ...) \
    static ulong NAME##_once(long a, long b) { __VA_ARGS__ } \
    int NAME##_all(void) { \
        ulong sum = 0; \
        for (int i = 0; i < 14 * 14; i++) sum = (sum ^ NAME##_once(inputs[i / 14], inputs[i % 14])) * 1099511628211 + (sum >> 29); \
        return sum ^ sum >> 32; \
    } \
    kernel void NAME(global int *p) { p[0] = NAME##_all(); }

CHECK(bit_fields,
    struct __attribute__((packed)) { struct __attribute__((packed)) { int a : 11, b : 13; } s; uchar next; } three = { .next = 255 };
    struct __attribute__((packed)) { ulong low : 5; long high : 35; } five = { a, b };
    three.s.a = a; three.s.b = b;
    return three.s.a + three.s.b * 3 + three.next * 5 + five.low * 7 + five.high * 9;)
#define ARITHMETIC(NAME, TYPE) CHECK(NAME, \
    TYPE x = a, y = (TYPE)(b | 1) & (TYPE)-3, z = a & 1 ? x / y : x % y; \
    for (int i = 0; i < (b & 3); i++) z = (z >> 1) ^ (x < z ? y : x); \
    switch (z) { case (TYPE)-1: return 11; case 0: case 1: return b; } \
    return (long)z + (long)((double)x / 4);)
ARITHMETIC(signed_3, _BitInt(3))
ARITHMETIC(unsigned_24, unsigned _BitInt(24))
ARITHMETIC(signed_40, _BitInt(40))
#define OVERFLOWS(NAME, TYPE) CHECK(NAME, TYPE x = a, y = b, sum, difference, product; \
    int flags = __builtin_add_overflow(x, y, &sum) + 2 * __builtin_sub_overflow(x, y, &difference) \
              + 4 * __builtin_mul_overflow(x, y, &product); \
    return flags + 8 * (ulong)(sum ^ difference ^ product);)
OVERFLOWS(overflow_int, int)
OVERFLOWS(overflow_ushort, ushort)
OVERFLOWS(overflow_long, long)
OVERFLOWS(overflow_ulong, ulong)
CHECK(move_up, long m[3] = { a, b, 5 }; __builtin_memmove((char *)m + 3, m, 20); return m[0] ^ m[1] * 3ul ^ m[2] * 5ul;)
CHECK(fractions, int exponent; float x = (short)a, fraction = __builtin_frexpf(x, &exponent);
    return exponent + (long)(fraction * 4096) + (long)__builtin_fmodf(x, (uchar)b + 1);)
CHECK(true_bit, return (long)(float)-(a < b);)
CHECK(pointer_in_buffer, long before[4] = { a, b, a, b }; union { long all[8]; long *volatile first; } buffer;
    for (int i = 0; i < 8; i++) buffer.all[i] = a ^ i;
    buffer.first = before;
    return buffer.first[b & 3] ^ buffer.all[1 + (a & 3)] * 3ul ^ buffer.all[4 + (b & 3)] * 5ul;)
constant union { uchar narrow; long wide; } padded[] = { { 7 }, { .wide = -2 }, { 9 } };
CHECK(padding, return padded[(ulong)a % 3].narrow;)
CHECK(hinted_loop, ulong x = a;
    _Pragma("nounroll") for (int i = 0; i < (b & 7); i++)
        switch ((x + i) & 7) { case 0: x += 3; break; case 4: x *= 5; break; case 7: x ^= b; break; default: x--; }
    return x;)
END
mapfile -t kernels < <(sed -nE 's/^[A-Z]+\(([a-z_0-9]+),.*/\1/p' operations.cl)
expect_equal "${#kernels[@]}" 14
{
    echo '#include <stdio.h>'
    echo 'int main(void) {'
    for name in "${kernels[@]}"; do
        printf 'int %s_all(void); printf("%s: %%d 0 0 0\\n", %s_all());\n' "$name" "$name" "$name"
    done
    echo '}'
} >main.c
clang -w -cl-std=CL2.0 -c operations.cl
clang operations.o main.c -lm -o on-host
./on-host >expected
for level in -O0 -O2; do
    opencl operations -w $level <operations.cl
    syclink link operations.bc --output-format=spirv -o app.spv
    validate app.spv
    run-image app.spv -- "${kernels[@]}" | diff expected -
done

cat >atomic.ll <<'END'
target triple = "spirv64"
define spir_kernel void @k(ptr addrspace(1) %p) {
  %generic = addrspacecast ptr addrspace(1) %p to ptr addrspace(4)
  store atomic i64 30064771077, ptr addrspace(4) %generic release, align 8
  %x = load atomic i32, ptr addrspace(1) %p seq_cst, align 4
  %last = getelementptr i32, ptr addrspace(1) %p, i64 3
  store i32 %x, ptr addrspace(1) %last
  ret void
}
END
syclink link atomic.ll -o app.img
expect_run app.img k '5 7 0 5'
spirv-dis extracted/image0.spv >text
expect_in text OpAtomicStore
expect_in text OpAtomicLoad

cat >shrunk.ll <<'END'
target triple = "spirv64"
define spir_kernel void @k() {
  %pointer = alloca ptr
  %part = getelementptr i16, ptr %pointer, i64 3
  store volatile i16 1, ptr %part
  ret void
}
END
expect_error 'made a local variable too small' shrunk.ll

opencl copy <<<'kernel void k(global int *p) { local int l[4]; async_work_group_copy(l, p, 4, 0); *p = l[1]; }'
expect_error "not tested on the form 'async_work_group_copy'" copy.bc
# The back end would extend this with zeros.
opencl signed <<<'kernel void k(global long *p, global int *q) { *p = convert_long(*q); }'
expect_error "not tested on the form 'convert_long of integers'" signed.bc
# It would take the lowest bit for the truth.
opencl vote <<<'kernel void k(global int *p) { *p = work_group_any(2); }'
expect_error "not tested on the form 'work_group_any'" vote.bc
opencl wide <<<'kernel void k(global long *p) { *p = (_BitInt(128))p[1] * p[2] >> 64; }'
expect_error "not tested on the form 'sext i64 to i128'" wide.bc
opencl inner <<<'global int table[8]; global int *global third = &table[2]; kernel void k(global int *p) { *p = *third; }'
expect_error "'constant getelementptr p1 in a variable of p1'" inner.bc
cat >private.ll <<'END'
target triple = "spirv64"
@count = internal global i32 0
define spir_kernel void @k() {
  store i32 1, ptr @count
  ret void
}
END
expect_error "'address p0'" private.ll
