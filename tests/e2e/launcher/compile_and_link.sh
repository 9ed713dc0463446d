#!/usr/bin/env bash
# A device link that follows a compile in one command is cached; the compile always runs.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write() {
    cat >k.cpp <<END
#include "common.hpp"
int main() { sycl::queue q; show<class A>(q, [](int id) { return id; }); show<class B>(q, [](int id) { return $1; }); }
END
}
flags=(-fsycl -I"$root/tests/programs" -fsycl-device-code-split=per_kernel)

write 7
shared=("${flags[@]}" k.cpp -fPIC -shared --offload-compress)
icpx "${shared[@]}" -oplain.so
syclink icpx "${shared[@]}" -ocold.so
syclink icpx "${shared[@]}" -owarm.so
cmp plain.so cold.so
cmp plain.so warm.so
expect_counts link_misses=1 link_hits=1 plans_reused=0

early=("${flags[@]}" -fno-sycl-rdc -fsycl-targets=spir64_x86_64)
syclink icpx "${early[@]}" -c k.cpp -o k.o >/dev/null
expect_counts link_misses=1 aot_built=2
write 8
icpx "${early[@]}" -c k.cpp -o plain.o >/dev/null
for built in 1 0; do
    syclink icpx "${early[@]}" -c k.cpp -o k.o >/dev/null
    cmp plain.o k.o
    expect_counts "aot_built=$built" "link_misses=$built"
done
same_as_plain "${early[@]}" k.o
expect_counts passthrough=0
expect_prints ./app $'0 1 2 3\n8 8 8 8'

echo 'int main() { return oops; }' >bad.cpp
expect_status 1 icpx -fsycl bad.cpp
mv errors plain-errors
expect_status 1 syclink icpx -fsycl bad.cpp
cmp plain-errors errors
is_empty "$TMPDIR"
