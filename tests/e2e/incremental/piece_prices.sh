#!/usr/bin/env bash
# By default a file is cut only where the pieces pay for themselves, also for JIT.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"

# images_for PRAGMA CALL [FLAG]: the images of six kernels with three loops each.
images_for() {
    dpcpp_compile k.o -O1 "${@:3}" <<END
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
template <int> struct K;
static const int table[] = { $(seq -s , 2000) };
struct Large { $(seq 300 | sed 's/.*/struct { int a[&]; } m&;/' | tr '\n' ' ') };
template <int N> void one(volatile int *p) {
    submit<K<N>>([=] {
        for (int i = 0; i < p[0]; i++)
            $1 for (int j = 0; j < p[1]; j++)
                $1 for (int k = 0; k < p[2]; k++) { $(seq -f 'p[%g] += N * k;' -s ' ' 3 14) $2; }
    });
}
void run(int *p) { $(seq -f 'one<%g>(p);' -s ' ' 6) }
END
    icpx -fsycl -shared "${@:3}" k.o -o plain.so
    syclink icpx -fsycl -shared "${@:3}" k.o -o lib.so
    expect_same_kernels lib.so plain.so
    images_of lib.so | wc -w
}

unroll='_Pragma("unroll")'
for SYCLINK_MODE in incremental native; do
    export SYCLINK_MODE
    expect_equal "$(images_for "$unroll" '')" 6
    expect_equal "$(images_for '' '')" 1
    expect_equal "$(images_for "$unroll" 'p[3] = table[p[4]]')" 1
    # Each piece would repeat the types, or the debug info.
    expect_equal "$(images_for "$unroll" 'p[3] = ((Large *)p)[p[4]].m7.a[p[5]]')" 1
    expect_equal "$(images_for "$unroll" '' -g)" 1
    # Pieces are compressed one by one, so what they have in common would be repeated too.
    expect_equal "$(images_for "$unroll" '' --offload-compress)" 1
    expect_in <(syclink explain) 'No image was cut into pieces: they are compressed'
    expect_equal "$(SYCLINK_PIECE_SIZE=1 images_for "$unroll" '' --offload-compress)" 6
done
