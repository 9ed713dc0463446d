#!/usr/bin/env bash
# Both offload drivers, several targets, and a command that links too are stored and resumed.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
touch empty.h
write() {
    printf '#include "empty.h"\n%s\n' "$submit" >k.cpp
    echo "int main() { int *p = nullptr; submit<class K>([=] { *p = $1; }); }" >>k.cpp
}

for driver in --no-offload-new-driver --offload-new-driver; do
    syclink clean >/dev/null
    flags=("$driver" -w -O2 '-fsycl-targets=spir64,spir64_x86_64')
    for number in 1 2; do write $number && syclink icpx -fsycl -c k.cpp "${flags[@]}" -o k.o; done
    write 3
    resumes 3 "${flags[@]}"
    write 1
    compiles_as_plain "${flags[@]}"
    expect_counts compile_hits=1

    echo 'int other;' >other.cpp
    for number in 1 2; do write $number && syclink icpx -fsycl "$driver" -O2 k.cpp other.cpp -o app; done
    syclink stats --zero >/dev/null
    write 3
    same_as_plain "$driver" -O2 k.cpp other.cpp
    expect_counts compile_misses=1 passes_resumed=2 compile_hits=1 link_misses=1
    for number in 4 5; do write $number && syclink icpx -fsycl "${flags[@]}" k.cpp -o app >/dev/null; done
    syclink stats --zero >/dev/null
    write 6
    same_as_plain "${flags[@]}" k.cpp
    expect_counts passes_resumed=3
    same_as_plain "${flags[@]}" k.cpp
    expect_counts compile_misses=0
    write 'unknown()'
    expect_status 1 syclink icpx -fsycl "$driver" -O2 k.cpp other.cpp -o app
    expect_equal "$(grep -c undeclared errors)" 1
    expect_absent app
done

# A config file may be all that makes it a SYCL compile.
echo -fsycl >sycl.cfg
write 1
syclink stats --zero >/dev/null
for _ in 1 2; do syclink icpx --config=./sycl.cfg -c k.cpp; done
expect_counts compile_misses=1 compile_hits=1
icpx --config=./sycl.cfg -c k.cpp -o plain.o
cmp plain.o k.o
