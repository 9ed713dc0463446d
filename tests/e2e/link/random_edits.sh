#!/usr/bin/env bash
# Seeded random programs and edits: the incremental output always equals the clean one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need_validator
files=5

# File N has a function fN, which may call later files' functions, and up to three kernels.
expression() {
    local terms=("x * $((RANDOM % 9))" "shared<$((RANDOM % 3))>(x)" "own(Pair{ x, $((RANDOM % 9)) })"
        "table[x & 3]" "f$((RANDOM % (files - $1) + $1 + 1))(x)")
    text="${terms[RANDOM % 5]} + ${terms[RANDOM % 5]}"
}

write() {
    local source kernel
    source="template <int N> [[gnu::noinline]] int shared(int x) { return x << N; }
        template <int N> struct Common; struct Pair { int a, b; };
        template <int N> void common(int *p) { launch<Common<N>>([=] { *p = shared<N>(*p); }); }
        static const int table[] = { 1, $((RANDOM % 9)), 3, $1 };
        [[gnu::noinline]] static int own(Pair p) { return p.a - p.b; }
        $(printf '[[clang::sycl_external]] int f%s(int);' $(seq 0 "$files"))"
    text=x
    [ "$1" = "$files" ] || expression "$1"
    source+="int f$1(int x) { return $text; } void use$1(int *p) { common<$((RANDOM % 3))>(p); }"
    for ((kernel = $1 < files ? RANDOM % 4 : 0; kernel > 0; kernel--)); do
        expression "$1"
        source+=$(kernel "K$1_$kernel" "[](int x) { return $text; }(id)")
    done
    local level=$((RANDOM % 3))
    sycl "f$1" "-O$level" <<<"$source"
}

for seed in 1 2 3; do
    RANDOM=$seed
    inputs=()
    for file in $(seq 0 "$files"); do write "$file" && inputs+=("f$file.bc"); done
    modes=(translation_unit kernel link_unit)
    mode=${modes[seed - 1]}
    for step in $(seq 12); do
        case $((RANDOM % 5)) in
        0) inputs=("${inputs[@]:1}" "${inputs[0]}") ;;
        1) mode=${modes[RANDOM % 3]} ;;
        *) write $((RANDOM % (files + 1))) ;;
        esac
        syclink link "${inputs[@]}" "--module-split-mode=$mode" -o incremental.img
        mkdir -p elsewhere && cp "${inputs[@]}" elsewhere
        (cd elsewhere && SYCLINK_DISABLE=1 SYCLINK_JOBS=$((step % 4 + 1)) \
            syclink link "${inputs[@]}" "--module-split-mode=$mode" -o ../clean.img)
        cmp incremental.img clean.img || fail "seed $seed, step $step"
        validate incremental.img
    done
done
[ "$(counter images_reused)" -gt 20 ]
