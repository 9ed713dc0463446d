#!/usr/bin/env bash
# What the engine cannot do goes to the vendor's tools, for as little of the link as can be.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native
submit='template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }'
both=(-O1 -w '-fsycl-targets=spir64,spir64_gen')
dpcpp_compile usual.o "${both[@]}" <<<"$submit void usual(int *p) { submit<class Usual>([=] { *p = 1; }); }"

# link_beside_usual ARG...: the library has the plain link's kernels.
link_beside_usual() {
    icpx -fsycl -w -shared usual.o "$@" -o plain.so
    syclink icpx -fsycl -w -shared usual.o "$@" -o lib.so
    syclink explain >explanation
    expect_same_kernels lib.so plain.so
}

# The summaries show the first refusal, and only the engine finds the others. A hit still names them.
dpcpp_compile odd.o -O1 <<END
$submit
extern "C" __attribute__((sycl_device)) int absent(int x);
void odd(int *p, float *f) {
    submit<class Importing>([=] { *p = absent(*p); });
    submit<class Fenced>([=] { *f = __arithmetic_fence(f[1] + f[2]) + f[3]; });
    submit<class Wide>([=] { *(_BitInt(128) *)p *= p[9]; });
#ifdef __SYCL_DEVICE_ONLY__
    submit<class Unusual>([=] { *p = __spirv_GroupNonUniformElect(3); });
#else
    submit<class Unusual>([=] { *p = 0; });
#endif
    submit<class Neighbour>([=] { *p = 2; });
}
END
for outcome in link_misses link_hits; do
    SYCLINK_PIECE_SIZE=1 link_beside_usual odd.o 2>warnings
    expect_counts $outcome=1
    grep "The vendor's tools linked" explanation >remarks
    expect_in remarks "no input defines 'absent'"
    expect_in remarks llvm.arithmetic.fence
    expect_in remarks "is not tested on the form 'sext i32 to i128'"
    expect_in remarks "is not tested on the form '__spirv_GroupNonUniformElect'"
    expect_equal "$(wc -l <remarks)" 4
done

# The tables of a class with virtual bases point inside each other, which LLVM's back end gets wrong.
dpcpp_compile bases.o -O0 <<END
$submit
struct Top { int a = 1; };
struct Middle : virtual Top { int b = a + 1; };
struct Bottom : Middle { int c = a + b; };
void bases(unsigned long address) { submit<class Bases>([=] { *(int *)address = Bottom().c; }); }
END
link_beside_usual bases.o
expect_in explanation "is not tested on the form 'constant getelementptr"

dpcpp_compile lines.o -O1 -g <<<"$submit void lines(int *p) { submit<class Lines>([=] { *p = 1; }); }"
link_beside_usual lines.o
expect_in explanation "'lines::Lines' in lines.o: lines.o has debug info"
expect_not_in explanation 'in usual.o:'
# A word that is some variable's value too is not hidden if anyone could guess it.
cp lines.o false.o
SOME_SWITCH=false link_beside_usual false.o
expect_in explanation "false.o has debug info"
# The old driver links an archive's code as it does a device library's.
ar rc liblines.a lines.o
link_beside_usual -Wl,--whole-archive liblines.a -Wl,--no-whole-archive
expect_in explanation "liblines.a(lines.o) has debug info"
link_beside_usual -Wl,-u,_Z5linesPi liblines.a
expect_in explanation "liblines.a(lines.o) has debug info"

# The back end's time would grow with the table times the kernels.
dpcpp_compile table.o -O1 <<END
$submit
static const int table[] = { $(seq -s , 2000) };
template <int> struct K;
void look_up(int *p) { $(seq -f 'submit<K<%g>>([=] { *p = table[*p]; });' 40) }
END
link_beside_usual table.o
expect_in explanation 'the engine is slow on 2000 words of data with 40 functions'

link_beside_usual -Xspirv-translator -spirv-preserve-auxdata
expect_in explanation "left a target to the vendor's tools: it does not know '-spirv-preserve-auxdata' of llvm-spirv"

# An AOT compiler that refuses the engine's image gets the vendor's. In SPIR-V's header, generator 6
# is the vendor's translator.
fake_tool ocloc <<END
for arg; do [ "\$previous" != -file ] || image=\$arg; previous=\$arg; done
[ "\$(od -An -j10 -N2 -tu2 "\$image")" -eq 6 ] || exit 1
exec $(command -v ocloc) "\$@"
END
syclink icpx -fsycl -w -shared usual.o -O1 -fsycl-targets=spir64_gen -Xs '-device dg2' -o lib.so >/dev/null
syclink explain >explanation
expect_in explanation "a later tool failed on the engine's image"

# A real error comes in the vendor's words.
fake_tool ocloc <<<'echo "no such GPU" >&2; exit 3'
expect_status 3 syclink icpx -fsycl -w -shared usual.o -O1 -fsycl-targets=spir64_gen -Xs '-device dg2' -o lib.so
expect_in errors 'no such GPU'
expect_absent lib.so
