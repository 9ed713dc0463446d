#!/usr/bin/env bash
# What `explain` blames for a compile or a link is what has made it miss.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"

echo "$submit" >submit.h
printf '#include "submit.h"\nvoid run(int *p) { submit<class K>([=] { *p = 1; }); }\n' >k.cpp
compile() { syclink icpx -fsycl -fPIC -c k.cpp -o k.o; }
expect_causes() { expect_equal "$(syclink explain "$1" --json | jq -r '[.changes[] | "\(.kind) \(.name) \(.change)"] | join(", ")')" "$2"; }

# The driver reads PATH, and no job does.
link() { syclink icpx -fsycl -shared -nostdlib k.o -o k.so; }
compile && link
sed -i 's/= 1/= 2/' k.cpp
compile && PATH=$PATH:/nowhere LIBRARY_PATH=/usr/lib link
expect_causes k.so 'input k.o changed'
link
expect_in <(syclink explain k.so) 'Only the driver had to be asked again'
# The other mode's tools and settings come with it, and are not listed.
SYCLINK_MODE=native link
expect_causes k.so 'setting mode changed'
SYCLINK_MODE=native syclink icpx -fsycl -shared -nostdlib k.o -fsycl-device-code-split=off -o k.so
expect_causes k.so 'option -fsycl-device-code-split=off added'

SOURCE_DATE_EPOCH=1 compile && SOURCE_DATE_EPOCH=2 compile
expect_causes k.o 'commands of the passes changed'

compile
echo 'const char *now = __TIME__;' >>k.cpp
compile
explains 'file k.cpp changed'
expect_not_in explanation removed
compile
explains 'The object is not stored'
expect_not_in explanation 'left the store'
expect_not_in explanation 'no longer'

echo 'int more;' >>k.cpp
SYCLINK_COMPILES=pass compile
explains 'The file is no longer what this compile wrote'

# A variable's value is never shown, but a flag of the command is.
LDFLAGS=-save-temps syclink icpx -fsycl -shared -nostdlib -save-temps k.o -o k.so
expect_in <(syclink explain k.so) '-save-temps makes the driver'

expect_status 1 syclink icpx -fsycl missing.o -o missing
syclink explain missing >explanation
expect_in explanation "no such file or directory: 'missing.o'"
expect_not_in explanation '-###'
