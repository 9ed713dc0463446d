#!/usr/bin/env bash
# Device code in static libraries: member order, --whole-archive, -L shadowing, thin archives.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
mkdir first later
clang -x c -c - -o host.o <<<'int unrelated(void) { return 1; }'
pack() {
    rm -f later/*.a thin.a
    ar rcT thin.a second.o callee.o
    ar rc later/libparts.a second.o host.o callee.o
    ar rc later/libreversed.a callee.o second.o
    ar rcT later/libthin.a second.o callee.o
}
after_edit=pack
cold_warm_edited main.o -Lfirst -Llater -lparts
expect_prints ./app
same_as_plain main.o later/libreversed.a
same_as_plain -shared -Wl,--whole-archive later/libparts.a -Wl,--no-whole-archive
cold_warm_edited main.o thin.a
expect_prints ./app
same_as_plain main.o -Llater -lthin

# A host-only edit of a member.
same_as_plain main.o -Lfirst -Llater -lparts
write_second 20 2 && pack
syclink stats --zero >/dev/null
same_as_plain main.o -Lfirst -Llater -lparts
expect_counts link_hits=1 plans_reused=1

# A library appears in an earlier directory.
write_second 10 1
ar rc first/libparts.a second.o callee.o
same_as_plain main.o -Lfirst -Llater -lparts
expect_counts plans_asked=1
expect_prints ./app $'0 2 4 6\n0 1 4 9\n10 11 12 13'
