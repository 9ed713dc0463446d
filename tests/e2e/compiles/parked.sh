#!/usr/bin/env bash
# From a file's second edit on, its passes go on from parked compilers, and give the plain result.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
mkdir early late
printf '#pragma once\nenum { BASE = 1 };\n' >late/base.h
printf '#pragma once\n#include <base.h>\ninline int scale(int x) { return x * 3; }\n' >scale.h
cat >k.cpp <<END
#include "scale.h"
$submit
void run(int *p, int more) {
    submit<class K>([=] { *p = scale(*p) + 1; });
}
#ifndef __SYCL_DEVICE_ONLY__
template <class T> long line() { return sycl::detail::KernelInfo<T>::getLineNumber(); }
long first = line<class K>();
#endif
END
# The unknown flag makes each pass print before it parks.
echo 'enum { FOUND = 1 };' >found.h
printf '#if __has_include("found.h")\n#endif\n' >looks.h

flags=(-O2 -MD -Iearly -Ilate -Wall -Wunknown-to-clang -Wnewline-eof)
after() { sed -i "$2" "$3" && resumes "$1" "${flags[@]}"; }

resumes 0 "${flags[@]}"
explains 'this is the first compile'
after 0 's/+ 1/+ 2/' k.cpp
after 2 's/+ 2/+ 300/' k.cpp
explains 'The host pass of k.cpp went on from a parked compiler'
# The next two change the integration header.
after 2 's/^void/\n\nvoid/' k.cpp
after 2 's/+ 300/+ more/' k.cpp

# Messages about the end of the file, and a file that grows a thousandfold.
after 1 's/^}$//' k.cpp
expect_in errors "expected '}'"
after 2 's/^#ifndef/}\n&/' k.cpp
seq -f '// line %g' 30000 >>k.cpp
printf 'int last;' >>k.cpp
resumes 2 "${flags[@]}"
expect_in errors 'no newline at end of file'
after 2 '/^\/\/ line/d' k.cpp

# A header: its first edit moves the place to park, which then serves both files.
after 0 's/\* 3/* 4/' scale.h
explains 'because ./scale.h has changed'
after 2 's/\* 4/* 50/' scale.h
after 2 's/+ more/- more/' k.cpp
# Each save has given it another inode, by which clang would not know it again.
after 2 's,^int last,#include "late/../scale.h"\n&,' k.cpp

# What a parked compiler has read or missed.
cp late/base.h early/base.h
after 0 's/- more/* more/' k.cpp
explains 'because early/base.h has changed'
after 0 '1i #define EARLY 1' k.cpp
explains 'because k.cpp has other #include lines'
after 2 's/\* more/+ EARLY/' k.cpp
sed -i 's/+ EARLY/- EARLY/' k.cpp
# pip, for one, sets variables that differ in each run. Only those that clang or its loader reads count.
SOME_VARIABLE=1 resumes 2 "${flags[@]}"
LLVM_OVERRIDE_PRODUCER=other after 0 's/- EARLY/* EARLY/' k.cpp
explains 'LLVM_OVERRIDE_PRODUCER'
after 0 's/\* EARLY/^ EARLY/' k.cpp
MALLOC_PERTURB_=1 after 0 's/\^ EARLY/- EARLY/' k.cpp

# CRLF, a byte order mark and debug info.
sed -i 's/$/\r/; 1s/^/\xEF\xBB\xBF/' k.cpp
flags=(-O0 -g -Ilate)
resumes 0 "${flags[@]}"
after 2 's/- EARLY/+ 7/; s/^void/\r\nvoid/' k.cpp

# clang leaves a header open that it has only looked for, and reads it in the copy.
printf '#include "looks.h"\n%s\n#include "found.h"\nint value = FOUND + 100;\n' "$submit" >k.cpp
flags=(-O1)
resumes 0 "${flags[@]}"
after 2 's/100/101/' k.cpp
after 2 's/101/102/' k.cpp
