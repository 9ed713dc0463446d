#!/usr/bin/env bash
# A header with a static device global, under -fno-sycl-rdc, as in Kokkos. Each copy of a parked
# compiler must name it by a prefix of its own.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"

cat >counter.hpp <<'END'
#include <sycl/sycl.hpp>
static sycl::ext::oneapi::experimental::device_global<int> counter;
END
prefix_of() { strings "$1" | grep -om1 'uid[0-9a-f]\{16\}' | head -n 1; }

for number in 1 2 3 4; do
    cat >k.cpp <<END
#include "counter.hpp"
// The flags --help and -v mean nothing here.
int add(sycl::queue &q) {
    int value = 0;
    q.single_task<class K>([] { counter.get() += $((number < 3 ? number : 3)); }).wait(); // Edit $number.
    q.copy(counter, &value).wait();
    return value;
}
END
    syclink stats --zero >/dev/null
    syclink icpx -fsycl -fno-sycl-rdc -O1 -c k.cpp
    cp k.o "k$number.o"
done
expect_counts passes_resumed=2 backend_hits=1 compile_misses=1 link_misses=0 passthrough=0
[ "$(prefix_of k3.o)" != "$(prefix_of k4.o)" ]
icpx -fsycl -fno-sycl-rdc -O1 -c k.cpp -Xclang "-fsycl-unique-prefix=$(prefix_of k4.o)"
cmp k.o k4.o
