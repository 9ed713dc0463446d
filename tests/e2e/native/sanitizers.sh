#!/usr/bin/env bash
# Sanitized files go to the vendor's tools, the others to the engine, and each sanitizer still reports.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native

dpcpp_compile main.o <<'END'
#include "common.hpp"
void faulty(sycl::queue &q), sound(sycl::queue &q);
int main(int argc, char **) {
    sycl::queue q;
    if (argc > 1) show<class Usual>(q, [](int id) { return id; });
    sound(q);
    std::fflush(stdout);
    faulty(q);
}
END

# check SANITIZER KERNEL_BODY REPORT [ARGUMENT]: with an argument, the unsanitized kernel runs too.
check() {
    local flags=(-Xarch_device "-fsanitize=$1") program
    dpcpp_compile sound.o "${flags[@]}" <<'END'
#include "common.hpp"
void sound(sycl::queue &q) { show<class Sound>(q, [](int id) { return 2 * id; }); }
END
    dpcpp_compile faulty.o "${flags[@]}" <<END
#include "common.hpp"
void faulty(sycl::queue &q) {
    int *p = sycl::malloc_device<int>(4, q);
    q.parallel_for<class Faulty>(sycl::nd_range<1>(64, 1), [=](sycl::nd_item<1> item) { $2 }).wait();
}
END
    icpx -fsycl "${flags[@]}" main.o sound.o faulty.o -o plain
    syclink icpx -fsycl "${flags[@]}" main.o sound.o faulty.o -o app
    syclink explain >explanation
    expect_not_in explanation 'exact mode'
    grep "vendor's tools" explanation >remarks
    expect_in remarks "the engine cannot lower the $1 sanitizer"
    expect_not_in remarks main.o
    for program in plain app; do
        run_dpcpp ./$program "${@:4}" >$program.out 2>$program.errors || true
        expect_equal "$(xargs <$program.out)" "${4:+0 1 2 3 }0 2 4 6"
        expect_in $program.errors "$3"
        expect_in $program.errors Faulty
    done
}

# One write just past the end, so that the program cannot spoil the runtime's own memory.
check address 'if (item.get_global_id(0) == 4) p[item.get_global_id(0)] = 1;' out-of-bounds-access all
# This one reports at random on a kernel that it has not instrumented, after a plain link too.
check memory 'if (p[0]) p[p[1] & 3] = 1;' use-of-uninitialized-value
check thread 'p[0]++;' 'data race' all
