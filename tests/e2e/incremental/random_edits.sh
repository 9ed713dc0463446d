#!/usr/bin/env bash
# Seeded edits: the incremental output always equals a clean incremental link, whole or in pieces.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=incremental
# write FILE: it instantiates Shared<N> for each N of its set, and has a kernel that adds its constant.
declare -A set_of=([a]='1' [b]='1 2') constant_of=([a]=1 [b]=1)
write() {
    dpcpp_compile "$1.o" <<END
#include "common.hpp"
SYCL_EXTERNAL int twice(int x);
template <int N> class Shared;
template <int N> void shared(sycl::queue &q) { show<Shared<N>>(q, [](int id) { return twice(id) + N; }); }
void $1(sycl::queue &q) {
    show<class Own>(q, [](int id) { return id + ${constant_of[$1]}; });
    $(for n in ${set_of[$1]}; do echo "shared<$n>(q);"; done)
}
END
}
callee() { dpcpp_compile callee.o <<<"__attribute__((sycl_device)) int twice(int x) { return $1 * x; }"; }

# Choosing among these adds, removes and moves kernels.
sets=('' '1' '1 2')
files=(a b)
write a && write b && callee 2
objects=(a.o b.o callee.o)
# At these sizes a file is whole, some kernels share a piece, or each is alone.
sizes=(off 150 150 1)
RANDOM=5
for step in $(seq 12); do
    export SYCLINK_PIECE_SIZE=${sizes[(step - 1) / 3]}
    file=${files[RANDOM % 2]}
    case $((RANDOM % 4)) in
    0) objects=("${objects[@]:1}" "${objects[0]}") ;;
    1) callee $((RANDOM % 3 + 2)) ;;
    2) set_of[$file]=${sets[RANDOM % 3]} ;;
    3) constant_of[$file]=$((3 - ${constant_of[$file]})) ;;
    esac
    write "$file"
    syclink icpx -fsycl -shared "${objects[@]}" -o kept.so
    SYCLINK_DIR=$work/clean syclink clean >/dev/null
    SYCLINK_DIR=$work/clean syclink icpx -fsycl -shared "${objects[@]}" -o clean.so
    cmp kept.so clean.so || fail "step $step"
    icpx -fsycl -shared "${objects[@]}" -o plain.so
    expect_same_kernels kept.so plain.so
    syclink explain kept.so --json | jq '.work.group | .built + .reused' >>group-counts
done
[ "$(counter groups_reused)" -gt 4 ]
# More groups than files.
[ "$(sort -n group-counts | tail -n 1)" -gt 2 ]
