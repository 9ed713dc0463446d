#!/usr/bin/env bash
# The host's back end is skipped while its IR stays the same, which outside exact mode it does when
# only a kernel is edited.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
cat >k.cpp <<'END'
#include "common.hpp"
int main() { sycl::queue q; show<class K>(q, [](int id) { return id + 10; }); }
END
flags=(-O2 -I"$root/tests/programs")

# edit_to NUMBER BACK_END_HITS
edit_to() {
    sed -i -E "s/id \+ [0-9]+/id + $1/" k.cpp
    syclink icpx -fsycl "${flags[@]}" -c k.cpp -o k.o
    expect_counts compile_misses=1 "backend_hits=$2"
}

export SYCLINK_MODE=incremental
edit_to 20 0
cp k.o whole.o
edit_to 30 0
edit_to 40 1
icpx -fsycl k.o -o app
expect_prints ./app '40 41 42 43'
# Parked and in two steps, it is the same object.
echo '// A comment.' >>k.cpp
edit_to 20 1
cmp whole.o k.o

unset SYCLINK_MODE
resumes 0 "${flags[@]}"
expect_different whole.o k.o
echo '// Another.' >>k.cpp
compiles_as_plain "${flags[@]}"
expect_counts backend_hits=1 passes_resumed=2

# From IR, this warning would have no place in the source.
for size in 1000 2000; do
    echo "[[gnu::warning(\"slow\")]] void use(int); void call() { use($size); }" >k.cpp
    compiles_as_plain -O2
    expect_in errors 'k.cpp:1'
    [ $size != 1000 ] || explains 'ran again in one step'
done
syclink explain k.o >explanation
expect_not_in explanation 'ran again'
