#!/usr/bin/env bash
# An object comes from the store only while all that its passes have read or looked for is the same.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
without_ptrace
mkdir early late
echo '#define FACTOR 3' >late/device.h
cat >k.cpp <<END
#ifdef __SYCL_DEVICE_ONLY__
#include <device.h>
#else
#define FACTOR 1
#endif
#warning kept with the object
$submit
void run(int *p) { submit<class K>([=] { *p *= FACTOR; }); }
END
flags=(-O2 -Iearly -Ilate -MD)
is_hit() { compiles_as_plain "${flags[@]}" "$@" && expect_counts compile_hits=1 compile_misses=0 link_hits=0; }
is_miss() { compiles_as_plain "${flags[@]}" "$@" && expect_counts compile_hits=0 compile_misses=1 link_misses=0; }

is_miss
touch k.cpp late/device.h
is_hit
expect_in k.d late/device.h
explains 'k.o: hit'
expect_in <(syclink explain) 'k.o: hit'

echo '#define FACTOR 4' >late/device.h
is_miss
explains 'file late/device.h changed'
echo '#define FACTOR 5' >early/device.h
is_miss
rm early/device.h
is_hit

# Debug info does not name the place where a pass has run.
is_miss -g
cp k.o first.o
SYCLINK_RECHECK=100 syclink icpx -fsycl -c k.cpp "${flags[@]}" -g -o k.o 2>/dev/null
cmp first.o k.o
expect_counts rechecked=1 false_hits=0

# Two headers of the same text are included twice, until they become one file.
printf '#pragma once\nstruct Once {};\n' >late/once.h
printf '#include "%s.h"\n' once twice >k.cpp
ln late/once.h late/twice.h
is_miss
cp --remove-destination late/once.h late/twice.h
is_miss
expect_in errors redefinition
printf '#pragma once\n+ 1\n' | tee late/once.h >late/twice.h
printf '%s\n' 'int count = 0' '#include "once.h"' '#include "twice.h"' ';' >k.cpp
is_miss
ln -sf once.h late/twice.h
is_miss

echo '#pragma GCC dependency "late/once.h"' >k.cpp
is_miss
touch -d tomorrow late/once.h
is_miss
expect_in errors 'older than dependency'

# The clock counts however its macro is spelled, unless the build has set it.
printf '%s\n' '#define JOIN(a, b) a##b' 'const char *today = JOIN(__DA, TE__);' >k.cpp
for _ in 1 2; do syclink icpx -fsycl -c k.cpp -o k.o; done
expect_counts compile_misses=2
explains 'reads the clock'
SOURCE_DATE_EPOCH=1 is_miss
SOURCE_DATE_EPOCH=1 is_hit

# ccache has the objects of its own misses.
echo 'int cached;' >k.cpp
for round in 1 2; do
    CCACHE_DIR=$work/ccache$round CCACHE_PREFIX=syclink ccache icpx -fsycl -c k.cpp -o k.o
    expect_counts compile_hits=0 compile_misses=1
done
