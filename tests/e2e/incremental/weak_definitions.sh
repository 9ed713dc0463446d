#!/usr/bin/env bash
# A group holds the definition that prevails in the whole program, whichever file it meets first.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
external='__attribute__((sycl_device))'
dpcpp_compile main.o <<'END'
#include "common.hpp"
SYCL_EXTERNAL int first(int x), second(int x);
int main() { sycl::queue q; show<class A>(q, [](int id) { int x = first(id); return x + second(id); }); }
END
dpcpp_compile weak.o <<END
$external int first(int x) { return x; }
$external __attribute__((weak)) int second(int) { return 100; }
END
dpcpp_compile strong.o <<<"$external int second(int) { return 200; }"

in_groups main.o weak.o
expect_in plain-results '100 101 102 103'

# Nothing in weak.o uses second(), but the group draws on that file before the other.
like_plain main.o weak.o strong.o
expect_in plain-results '200 201 202 203'
expect_in explanation "exact mode: the weak definition of 'second(int)' in weak.o is overridden"

# Without optimisation, an object has its own copies of helpers that the assert library defines too.
dpcpp_compile asserting.o -O0 <<'END'
#include "common.hpp"
#include <cassert>
int main(int count, char **) {
    sycl::queue q;
    show<class A>(q, [=](int id) { assert(id < 5 - count); return id; });
    show<class B>(q, [](int id) { return -id; });
}
END
SYCLINK_PIECE_SIZE=1 in_groups asserting.o -O0
expect_status 134 run_dpcpp ./app fail >output
cat errors output >messages
expect_in messages 'id < 5 - count'
