#!/usr/bin/env bash
# Where a parked compiler would show in the result, the pass runs without one.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
echo '#define ASSEMBLY asm volatile("nop")' >first.h
echo '#define SAVED __TIMESTAMP__' >>first.h
echo 'enum { VALUE = 1 };' >second.h

# write TEXT_IN_KERNEL [TEXT_AFTER]: each call is an edit.
edits=0
write() {
    printf '#include "%s.h"\n' first second >k.cpp
    echo "$submit void run(int *p) { submit<class K>([=] { *p = VALUE + $((++edits)); $1; }); }" >>k.cpp
    echo "${2:-}" >>k.cpp
}

# park FLAG...
park() {
    syclink clean >/dev/null
    for _ in 1 2; do write '' && syclink icpx -fsycl -c k.cpp "$@" -o k.o; done
}

# Inline assembly records an offset that padding would shift. An edit of a header needs none.
park
write ASSEMBLY
resumes 1
explains 'as inline assembly does'
for value in 2 3; do
    echo "enum { VALUE = $value };" >second.h
    resumes $((value == 3 ? 2 : 0))
done

# DWARF 5 has a checksum of the source, which the compiler takes before it reads a header.
park -g -gdwarf-5
write ''
syclink icpx -fsycl -c k.cpp -g -gdwarf-5 -o k.o
llvm-dwarfdump --debug-line k.o >lines
expect_in lines "$(md5sum <k.cpp | cut -c-32)"

# A parked compiler knows the time at which the source was saved before.
park
write '' 'const char *saved = SAVED;'
touch -d 2001-02-03 k.cpp
resumes 0
explains 'reads the clock'

# The kernels' descriptions must see the macros of the top of the file, and come before their use.
info='sycl::detail::KernelInfo<class K>'
for text in '#define  NDEBUG' '#define getName other' "long size = $info::getKernelSize();"; do
    park
    write '' "#ifndef __SYCL_DEVICE_ONLY__
template <class T> long line() { return sycl::detail::KernelInfo<T>::getLineNumber(); }
long first = line<class K>();
$text
#endif"
    resumes 1
    explains 'needs the whole integration header first'
done

# Where the source itself shows such a thing, no pass runs twice.
for text in 'void wait() { asm("nop"); }' 'const char *saved = __TIMESTAMP__;' '#define NDEBUG'; do
    park
    write '' "$text"
    compiles_as_plain
    syclink explain k.o >explanation
    expect_not_in explanation 'ran again'
done
