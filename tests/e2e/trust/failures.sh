#!/usr/bin/env bash
# A failure is the user's only once the job has failed for them, and leaves what the driver leaves.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program -fsycl-targets=spir64_gen
gpu=(main.o callee.o "${for_gpu[@]}" -fsycl-device-code-split=per_kernel)

# This one cannot work when it is observed, as a setuid program cannot.
vouch_for site/ocloc
wrap_ocloc <<<'! grep -q syclink-stub /proc/self/maps || exit 3; exec "$real" "$@"'
same_as_plain "${gpu[@]}" 2>errors
expect_in errors 'ocloc runs uncached, because it failed with exit status 3'
expect_counts jobs_repeated=2 link_errors=0 passthrough=0

# Of a link with a real error, only the failing job runs again.
SYCLINK_IGNORED_PATHS+=:$work/runs
wrap_ocloc <<END
for arg; do [ "\$previous" != -file ] || input=\$arg; previous=\$arg; done
if grep -q Second "\$input"; then echo second >>$work/runs; echo 'error: no registers left' >&2; exit 9; fi
echo first >>$work/runs
exec "\$real" "\$@"
END
expect_status 9 syclink icpx -fsycl "${gpu[@]}" -o app >/dev/null
expect_equal "$(grep -c 'no registers left' errors)" 1
expect_equal "$(grep -c second "$work/runs")" 2
[ "$(grep -c first "$work/runs")" -le 1 ]
expect_counts jobs_repeated=1 link_errors=1 passthrough=0
expect_absent app
rm site/ocloc

# Each kind of job can be repeated, those that read tables too.
mkdir tools
for tool in sycl-post-link llvm-spirv clang-offload-wrapper; do
    printf '#!/bin/sh\n! grep -q syclink-stub /proc/self/maps && exec "%s" "$@"\n' \
        "$DPCPP_ROOT/bin/compiler/$tool" >"tools/$tool"
    chmod +x "tools/$tool"
    vouch_for "tools/$tool"
done
ar rc libcallee.a callee.o
same_as_plain -Btools main.o libcallee.a "${for_gpu[@]}" 2>errors
for tool in sycl-post-link llvm-spirv clang-offload-wrapper; do expect_in errors "$tool runs uncached"; done
expect_counts link_misses=1 passthrough=0

# expect_same_remains ARG...: a failing link keeps or removes an old output as the driver does.
expect_same_remains() {
    local launcher remains=()
    for launcher in env syclink; do
        echo old >app
        if "$launcher" icpx -fsycl "$@" -o app >/dev/null 2>&1; then fail "it linked"; fi
        remains+=("$(cat app 2>/dev/null || echo nothing)")
    done
    expect_equal "${remains[1]}" "${remains[0]}"
}
cp callee.o twin.o
expect_same_remains "${gpu[@]}" twin.o
expect_same_remains "${gpu[@]}" twin.o -fsycl-link
expect_same_remains "${gpu[@]}" -lmissing
expect_same_remains "${gpu[@]}" missing.o
mkdir dying
printf '#!/bin/sh\necho half >app\nkill -KILL $$\n' >dying/ld
chmod +x dying/ld
expect_same_remains "${gpu[@]}" -Bdying
expect_counts link_errors=4

# Another flag's value that starts with -o is not the output.
syclink icpx -fsycl main.o callee.o -oapp -fsycl-targets=spir64_gen -Xs '-device tgllp' -Xs -options -Xs -cl-mad-enable >/dev/null
expect_equal "$(syclink explain --json | jq -r .output)" "$PWD/app"
