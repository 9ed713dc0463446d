#!/usr/bin/env bash
# The plan is remembered only while all that the driver and its wrapper looked at stays the same.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program
objects=(main.o callee.o)
expect_plan() { expect_counts "plans_$1=1" passthrough=0; }

# A config file includes another, by a link that is then turned.
mkdir settings
echo @chosen.cfg >settings/top.cfg
echo -O2 >settings/one.cfg
echo -s >settings/two.cfg
ln -s one.cfg settings/chosen.cfg
export ICPXCFG=$PWD/settings/top.cfg
same_as_plain "${objects[@]}"
expect_plan asked
CI_JOB_ID=7 GITHUB_RUN_ID=8 MAKEFLAGS=-j9 same_as_plain "${objects[@]}"
expect_plan reused
echo -Wl,-z,now >settings/one.cfg
expect_new_bytes "${objects[@]}"
expect_plan asked
expect_named file "$PWD/settings/chosen.cfg"
ln -sfn two.cfg settings/chosen.cfg
expect_new_bytes "${objects[@]}"
expect_plan asked

# A flag that the job list does not show may come from there too.
echo -v >settings/two.cfg
syclink icpx -fsycl "${objects[@]}" -o app 2>errors
expect_in errors 'Found candidate GCC'
expect_counts passthrough_side_files=1
unset ICPXCFG

# A shared library may be rebuilt, and an object edited.
clang -shared -x c - -o libhost.so <<<'int host(void) { return 1; }'
same_as_plain "${objects[@]}" ./libhost.so
expect_plan asked
clang -shared -x c - -o libhost.so <<<'int host(void) { return 2; } int more;'
dpcpp_compile callee.o -O2 <<<'__attribute__((sycl_device)) int callee(int x) { return x * x + 5; }'
expect_new_bytes "${objects[@]}" ./libhost.so
expect_plan reused

# A wrapper takes flags from a variable, from one that CI sets, and from a file that may appear.
wrap_compiler <<'END'
[ ! -e site.flags ] || read -r more <site.flags
exec "$real" "$@" $SITE_FLAGS $more -Wl,--defsym=build=${BUILD_NUMBER:-0}
END
same_as_plain "${objects[@]}"
expect_plan asked
CI_JOB_ID=9 same_as_plain "${objects[@]}"
expect_plan reused
SITE_FLAGS=-s expect_new_bytes "${objects[@]}"
same_as_plain "${objects[@]}"
BUILD_NUMBER=5 expect_new_bytes "${objects[@]}"
same_as_plain "${objects[@]}"
echo -Wl,-z,now >site.flags
expect_new_bytes "${objects[@]}"
expect_counts passthrough=0

# recheck finds a plan that is stale because the user had us ignore what decides it.
export SYCLINK_IGNORED_VARIABLES=CCC_OVERRIDE_OPTIONS
same_as_plain "${objects[@]}"
SYCLINK_RECHECK=100 same_as_plain "${objects[@]}"
expect_counts false_hits=0 plans_asked=2
CCC_OVERRIDE_OPTIONS='# +-s' SYCLINK_RECHECK=100 expect_new_bytes "${objects[@]}"
expect_counts false_hits=1
