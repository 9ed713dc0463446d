#!/usr/bin/env bash
# An input or archive member that is no ELF object goes to the real bundler.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
# Only device code calls twice(), so the host link cannot tell that its member was dropped.
dpcpp_compile main.o -O2 <<'END'
template <class N, class F> [[clang::sycl_kernel]] void kernel(const F &f) { f(); }
__attribute__((sycl_device)) int twice(int x);
#ifndef __SYCL_DEVICE_ONLY__
#define twice(x) x
#endif
int main() { int *p = nullptr; kernel<class K>([=] { *p = twice(*p); }); }
END
callee() { dpcpp_compile "$@" -O2 <<<'__attribute__((sycl_device)) int twice(int x) { return 2 * x; }'; }
callee elf.o
callee lto.o -flto
callee ipo.o -ipo
callee compressed.o -flto --offload-compress
icx -x c -flto -c - -o host.bc <<<'int host(void) { return 1; }'
ar rcs nested.a elf.o
echo 'not code' >README
link=(-flto -fuse-ld=lld main.o)

for member in lto.o ipo.o compressed.o nested.a; do
    llvm-ar rcS "lib-$member.a" "$member"
    same_as_plain "${link[@]}" "lib-$member.a"
    expect_counts passthrough=0
done
for input in lto.o compressed.o; do
    same_as_plain "${link[@]}" "$input"
    expect_counts passthrough=0
done
llvm-ar rcS mixed.a README host.bc elf.o
same_as_plain "${link[@]}" mixed.a
expect_counts passthrough=0

# A member's name may be a full path, which starts like that of the archive's own tables.
llvm-ar rcS short-name.a elf.o
name=/a/folder/elf.o
{
    printf '!<arch>\n%-48s%-10s`\n%s/\n\n' // $((${#name} + 3)) "$name"
    printf '%-16s' /0
    tail -c +25 short-name.a
} >full-path.a
same_as_plain "${link[@]}" full-path.a

# The bundler could not find a thin archive's members from the daemon's directory.
syclink stats --zero >/dev/null
llvm-ar rcST thin-lto.a lto.o
llvm-ar rcST thin-compressed.a compressed.o elf.o
llvm-ar rcST thin-mixed.a host.bc elf.o
for archive in thin-*.a; do
    same_as_plain "${link[@]}" "$archive"
    expect_counts passthrough_unknown_job=1
done
