#!/usr/bin/env bash
# Which definitions prevail, which are roots, and which kernels stay together.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program

# A kernel in an inline function of two files goes to the first.
inline='struct K; inline void common(int *p) { launch<K>([=] { p[global_id()] = 7; }); }'
sycl one <<<"$inline void one(int *p) { common(p); } $(kernel One 1)"
sycl two <<<"$inline void two(int *p) { common(p); } $(kernel Two 2)"
syclink link two.bc one.bc -o app.img
expect_equal "$(images_of app.img)" 'K,Two One'
expect_run app.img _ZTS1K '7 7 7 7'

# A strong definition beats a weak one, wherever it stands; static functions stay apart.
opencl weak <<<'__attribute__((weak)) int value(void) { return 1; }
    __attribute__((noinline, optnone)) static int own(void) { return 10; }
    kernel void k(global int *p) { p[get_global_id(0)] = value() + own(); }'
opencl strong <<<'__attribute__((noinline, optnone)) static int own(void) { return 200; }
    int value(void) { return own(); }'
syclink link weak.bc strong.bc -o app.img
expect_run app.img k '210 210 210 210'
# As for clang-sycl-linker, that holds for an archive's too, though not for a device library's.
opencl other_weak <<<'__attribute__((weak)) int value(void) { return 5; }'
llvm-ar rc values.a other_weak.bc strong.bc
syclink link weak.bc values.a -o from-archive.img
cmp app.img from-archive.img
syclink link weak.bc --device-libs=values.a -o app.img
expect_run app.img k '11 11 11 11'

# Only kernels are kept, unless -u asks for more or there are none.
exports() { spirv-dis "$1" | sed -n '/__spirv/d; s/.*LinkageAttributes "\(.*\)" '"$2"'/\1/p' ; }
syclink link b.bc twice.bc --output-format=spirv -o app.spv
expect_silent exports app.spv Export
syclink link b.bc twice.bc --output-format=spirv -u _Z5twicei -o app.spv
expect_equal "$(exports app.spv Export)" _Z5twicei
syclink link twice.bc --output-format=spirv -o library.spv
expect_equal "$(exports library.spv Export)" _Z5twicei
syclink link a.bc --allow-undefined --output-format=spirv -o app.spv
expect_equal "$(exports app.spv Import)" _Z5twicei
validate app.spv

# What no kernel reaches may stay undefined.
sycl unreached <<<'[[clang::sycl_external]] int unused(int x) { return twice(x); }'
syclink link b.bc unreached.bc -o app.img

opencl writer <<<'global int total; constant int amount = 5;
    kernel void add(global int *p) { if (get_global_id(0) == 0) total += amount; }
    kernel void scratch(global int *p) { local int x; x = amount; barrier(CLK_LOCAL_MEM_FENCE); *p = x; }'
opencl reader <<<'extern global int total; kernel void get(global int *p) { p[get_global_id(0)] = total; }'
syclink link writer.bc b.bc reader.bc --module-split-mode=kernel -o app.img
expect_equal "$(images_of app.img)" 'add,get scratch B'
need_dpcpp
validate app.img
expect_equal "$(run-image extracted/* -- add add get | tail -n 1)" 'get: 10 10 10 10'
