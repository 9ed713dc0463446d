#!/usr/bin/env bash
# explain names the kernels that an edit has changed, and ends with what would help.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
prelude='template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }'
long_name=Long$(printf 'Name%.0s' {1..100})End

# kernels OWN INLINE HOST MORE_KERNELS
kernels() {
    dpcpp_compile k.o "${flags[@]}" <<END
$prelude
__attribute__((sycl_device)) int other_file(int x);
inline int shared(int x) { return x + $2; }
struct Own; struct Caller; struct Importer; struct New; struct $long_name;
int host() { return $3; }
void run(int *p) {
    submit<Own>([=] { *p = $1; });
    submit<Caller>([=] { *p = shared(*p); });
    submit<$long_name>([=] { p[1] = shared(*p); });
    submit<Importer>([=] { *p = other_file(*p); });
    ${4:-}
}
END
}
callee() { dpcpp_compile callee.o "${flags[@]}" <<<"__attribute__((sycl_device)) int other_file(int x) { return x * $1; }"; }
link() {
    syclink icpx -fsycl -shared "${flags[@]}" k.o callee.o -o lib.so >/dev/null
    syclink explain >text
    syclink explain --json >json
}
expect_kernels() {
    link
    expect_equal "$(jq -r '[.kernels[] | "\(.name) \(.change)"] | sort | join(", ") | sub("^$"; "none")' json)" "$1"
}

for options in -O2 '-O0 -g'; do
    read -ra flags <<<"$options"
    kernels 1 1 1 && callee 2 && link
    kernels 2 1 1
    expect_kernels 'Own changed'
    callee 3
    expect_kernels 'Importer changed'
    kernels 2 2 1
    expect_kernels "Caller changed, $long_name changed"
    expect_in text "NameEnd' changed"
    expect_no_match -E "'[^']{71,}'" <(grep "kernel '" text)
    kernels 2 2 1 'submit<New>([=] { *p = 0; });'
    expect_kernels 'New added'
    kernels 2 2 1
    expect_kernels 'New removed'
    kernels 2 2 $'\n\n3'
    expect_kernels none
done
expect_in text "No kernel's code changed"

flags=(-O2)
kernels 2 2 1 && callee 3 && link
kernels 2 2 4 && link
expect_in text 'The device code, and all that it depends on, is as in the link before.'
expect_equal "$(jq -r '.critical_path[-1].label' json)" ld

flags=(-O2 '-fsycl-targets=spir64,spir64_x86_64')
kernels 1 1 1 && callee 2 && link
expect_equal "$(jq -c '[.jobs[] | select(.kind == "step").label] | length - (unique | length)' json)" 0
expect_in json 'llvm-link of the device code with libraries (2 of 2)'

flags=(-O2 --offload-new-driver)
kernels 1 1 1 && callee 2 && link
kernels 2 1 1
expect_kernels 'Own changed'
expect_in text 'input k.o changed'

# The command compiles the code itself.
flags=(-O2 -fPIC)
for own in 1 2; do
    kernels $own 1 1 && callee 2
    syclink icpx -fsycl -shared "${flags[@]}" k.cpp callee.o -o direct.so
done
expect_in <(syclink explain) 'compiled module 1 changed'

# The pieces that the advice promises are those that incremental mode then makes.
{
    echo "$prelude template <int> struct K;
        template <int N> void one(float *p, int n) {
            submit<K<N>>([=] { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) p[i * n + j] += p[j] * N; }); }
        void run(float *p, int n) {"
    printf 'one<%d>(p, n);\n' {1..120}
    echo '}'
} | dpcpp_compile many.o -O2 -fsycl-targets=spir64_x86_64
aot=(syclink icpx -fsycl -fsycl-targets=spir64_x86_64 -shared many.o -o many.so)
"${aot[@]}" >/dev/null
advice=$(syclink explain | tail -n 1)
SYCLINK_MODE=incremental "${aot[@]}" >/dev/null
pieces=$(images_of many.so | wc -w)
[[ $advice == "One image took "*"% of this link; SYCLINK_MODE=incremental would cut it in $pieces, "* ]] ||
    fail "$pieces pieces, but: $advice"
