#!/usr/bin/env bash
# A wrapper of any name runs as it is, and the driver that it starts is cached.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
need_toolchain mpich
write_library
real_icpx=$(command -v icpx)
export CCACHE_DIR=$PWD/ccache

# expect_behind WRAPPER...: the wrapper's own bytes, from a hit that is counted once.
expect_behind() {
    "$@" "${link[@]}" -o app
    mv app plain
    syclink "$@" "${link[@]}" -o app
    cmp plain app
    expect_counts link_hits=1 link_misses=0 passthrough=0
    is_empty "$TMPDIR"
}

# script NAME <TEXT
script() { { echo '#!/bin/sh' && cat; } >"$1" && chmod +x "$1"; }

same_as_plain "${link[@]}"
expect_counts link_misses=1
expect_behind ccache icpx -fsycl
MPICH_CXX=icpx expect_behind "$TOOLCHAIN/mpich/bin/mpicxx" -fsycl
expect_behind env nice icpx -fsycl

# Like Spack's: it has the driver's name, adds -fsycl itself, and keeps a log. Another goes before it.
mkdir spack
script spack/icpx <<<"echo ran >>wrapper.log; env >seen; exec $real_icpx -fsycl \"\$@\""
script CC <<<'umask 077; spack/icpx "$@" && echo signed >>app'
expect_behind ./CC
expect_equal "$(wc -l <wrapper.log) $(stat -c %a app)" '2 700'
expect_status 1 syclink ./CC "${link[@]}" -lnowhere -o app
expect_in errors 'cannot find -lnowhere'
expect_counts link_errors=1 passthrough=0

# The driver's own jobs see the user's preloads, and not ours.
fake_tool ld <<<"echo \"\$LD_PRELOAD\" >preloaded; exec $(command -v ld) \"\$@\""
LD_PRELOAD=libm.so.6 expect_status 0 syclink ./CC "${link[@]}" -B fake -o app
expect_equal "$(<preloaded)" libm.so.6
rm fake/ld
syclink stats --zero >/dev/null

# One that cannot be followed still links, and leaves a record.
script hermetic <<<"exec env -u LD_PRELOAD $(command -v env) $real_icpx \"\$@\""
syclink ./hermetic -fsycl "${link[@]}" -oapp
expect_counts passthrough_wrapper=1 passthrough=1
expect_explained './hermetic linked without a DPC++ driver'
SYCLINK_REQUIRE=on expect_status 1 syclink ./hermetic -fsycl "${link[@]}" -o app
expect_absent app
SYCLINK_REQUIRE=on syclink ./hermetic -fsycl --version >/dev/null
script secretive <<<'exec ./hermetic -fsycl "$@"'
SYCLINK_REQUIRE=on expect_status 1 syclink ./secretive "${link[@]}" -o app
expect_in errors './secretive linked without a DPC++ driver'
script plain-c <<<'exec cc -x c - "$@"'
SYCLINK_REQUIRE=on syclink ./plain-c -o app <<<'int main(void) { return 0; }'

# Once it follows the advice, the link is cached, and counts once.
script hermetic <<<"exec env -u LD_PRELOAD -u SYCLINK_INTERCEPTOR -u SYCLINK_INTERCEPT_MARK syclink icpx \"\$@\""
syclink stats --zero >/dev/null
SYCLINK_REQUIRE=on syclink ./hermetic -fsycl "${link[@]}" -o app
expect_counts link_misses=1 link_errors=0 passthrough=0

# A wrapper's later steps neither see our library nor trip over it.
cc -fsanitize=address -x c - -o sanitized <<<'int main(void) { return 0; }'
script packaging <<<'icpx "$@" && ldd ./sanitized >needed && ./sanitized'
syclink ./packaging -fsycl "${link[@]}" -o app
expect_in needed libasan
expect_not_in needed exec-hook

# Ending syclink ends the wrapper.
script slow <<<'echo $$ >slow.pid; exec sleep 100'
syclink ./slow &
launcher=$!
eventually test -s slow.pid
kill "$launcher"
expect_status 143 wait "$launcher"
is_gone "$(<slow.pid)"
is_empty "$TMPDIR"
