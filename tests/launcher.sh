# shellcheck shell=bash
# Sourced by the launcher's tests: a small DPC++ program, and the plain compiler as the oracle.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_dpcpp

# write_second CONSTANT HOST_CONSTANT FLAG...
write_second() {
    dpcpp_compile second.o "${@:3}" <<END
#include "common.hpp"
int host_value() { return $2; }
void second(sycl::queue &q) {
    show<class B>(q, [](int id) { return id * id; });
    show<class C>(q, [](int id) { return id + $1; });
}
END
}

# main.o, second.o and callee.o, whose program prints $printed.
write_program() {
    dpcpp_compile main.o "$@" <<'END'
#include "common.hpp"
SYCL_EXTERNAL int twice(int x);
void second(sycl::queue &q);
int main() { sycl::queue q; show<class A>(q, [](int id) { return twice(id); }); second(q); }
END
    dpcpp_compile callee.o "$@" <<<'__attribute__((sycl_device)) int twice(int x) { return 2 * x; }'
    write_second 10 1 "$@"
    printed=$'0 2 4 6\n0 1 4 9\n10 11 12 13'
}

expect_prints() { expect_equal "$(run_dpcpp "$1")" "${2:-$printed}"; }

# same_as_plain ARG...: links to ./app with and without the launcher, and compares the bytes.
same_as_plain() {
    icpx -fsycl "$@" -o app >/dev/null
    mv app plain
    syclink icpx -fsycl "$@" -o app >/dev/null
    cmp plain app
    is_empty "$TMPDIR" || fail "left in TMPDIR: $(ls "$TMPDIR")"
}

# cold_warm_edited ARG...: the same, three times, with second.o edited before the last.
# $compile_flags are those of the objects; $after_edit runs once the edit is compiled.
compile_flags=()
after_edit=true
cold_warm_edited() {
    write_second 10 1 "${compile_flags[@]}"
    "$after_edit"
    syclink clean >/dev/null
    syclink stats --zero >/dev/null
    same_as_plain "$@"
    expect_counts link_misses=1 passthrough=0
    rm app
    syclink icpx -fsycl "$@" -o app >/dev/null
    cmp plain app
    expect_counts link_hits=1 link_misses=0 images_built=0 aot_built=0 plans_reused=1
    write_second 20 1 "${compile_flags[@]}"
    "$after_edit"
    same_as_plain "$@"
    printed=$'0 2 4 6\n0 1 4 9\n20 21 22 23'
}
