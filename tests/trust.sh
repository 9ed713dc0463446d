# shellcheck shell=bash
# Sourced by the tests of what the driver and the tools read and write.
# shellcheck source=tests/launcher.sh
. "$(dirname "${BASH_SOURCE[0]}")/launcher.sh"
real_icpx=$(command -v icpx)
real_ocloc=$(command -v ocloc)

# write_tiny_program FLAG...: main.o has two kernels, which call into callee.o. Without SYCL's
# headers, it links in a fraction of a second.
write_tiny_program() {
    dpcpp_compile main.o -O2 "$@" <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
__attribute__((sycl_device)) int callee(int x);
int main() {
    int *cell = nullptr;
    submit<class First>([=] { *cell = callee(*cell); });
    submit<class Second>([=] { *cell = callee(*cell + 7); });
}
END
    dpcpp_compile callee.o -O2 "$@" <<<'__attribute__((sycl_device)) int callee(int x) { return 3 * x; }'
}

# shellcheck disable=SC2034 # For the tests.
for_gpu=(-fsycl-targets=spir64_gen -Xs '-device tgllp')

# wrap_compiler <SCRIPT: puts a script named icpx first on PATH. In it, $real is the true one.
wrap_compiler() { install_wrapper icpx "$real_icpx"; }

# wrap_compiler_in_program <SCRIPT: the same behind a compiled program.
wrap_compiler_in_program() {
    install_wrapper icpx.sh "$real_icpx"
    cc -xc - -DSCRIPT="\"$PWD/site/icpx.sh\"" -o site/icpx <<'END'
#include <unistd.h>
int main(int count, char **words) { return execv(SCRIPT, words); }
END
}

wrap_ocloc() { install_wrapper ocloc "$real_ocloc"; }

# vouch_for WRAPPER: it counts as the vendor's tool from now on, so it can stand in for an odd one.
vouch_for() { export SYCLINK_IGNORED_PATHS=${SYCLINK_IGNORED_PATHS:+$SYCLINK_IGNORED_PATHS:}$PWD/$1; }

install_wrapper() {
    mkdir -p site
    { printf '#!/bin/sh\nreal="%s"\n' "$2" && cat; } >site/new
    chmod +x site/new
    mv site/new "site/$1"
    [[ $PATH == "$PWD/site:"* ]] || PATH=$PWD/site:$PATH
}

# expect_new_bytes ARG...: like same_as_plain, and the program is not the one of the link before.
expect_new_bytes() {
    cp app before
    same_as_plain "$@"
    expect_different before app
}

# expect_named KIND NAME: explain gives this among the causes of the last link.
expect_named() {
    syclink explain --json | jq -r '.changes[] | "\(.kind) \(.name)"' >causes
    expect_in causes "$1 $2"
}
