#!/usr/bin/env bash
# Another machine takes an object from the remote cache, unless one of its headers differs there.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port/team/ DB_PW=sesame-$RANDOM
echo 'enum { VALUE = 1 };' >value.h
printf '#include "value.h"\n#warning shared\nint value = VALUE;\n' >k.cpp
compiles_as_plain -MD
syclink flush --strict

next_machine
compiles_as_plain -MD
expect_counts compile_hits=1 remote_hits=1

next_machine
echo 'enum { VALUE = 2 };' >value.h
compiles_as_plain -MD
expect_counts compile_misses=1 remote_hits=0
echo '// Parked, with the environment in memory.' >>k.cpp
compiles_as_plain -MD
syclink stop
expect_no_match -rlF -- "$DB_PW" "$SYCLINK_DIR"
