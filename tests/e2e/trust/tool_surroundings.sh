#!/usr/bin/env bash
# A tool's wrapper may go by the user's folder, or keep files in TMPDIR. Ours cannot stand in then.
# shellcheck disable=SC2016 # The scripts' own text.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program -fsycl-targets=spir64_gen
top=$PWD
gpu=("$top/main.o" "$top/callee.o" -w "${for_gpu[@]}")
mkdir -p debug/build release/build
echo '-options -cl-opt-disable' >debug/flags

# expect_folder_matters WORDS: ocloc gets these, which differ between the two builds.
expect_folder_matters() {
    wrap_ocloc <<<'exec "$real" "$@" '"$1"
    for variant in debug release; do
        cd "$top/$variant/build" || exit
        same_as_plain "${gpu[@]}"
    done
    syclink stats --zero >/dev/null
    same_as_plain "${gpu[@]}"
    expect_counts link_hits=1
    cd "$top" || exit
    expect_different debug/build/app release/build/app
}
expect_folder_matters '$(cd .. && cat flags 2>/dev/null)'
expect_folder_matters '$(case $(pwd) in */debug/*) echo -options -cl-opt-disable ;; esac)'
expect_folder_matters '$(cat "$(realpath ..)/flags" 2>/dev/null)'

cp debug/flags "$TMPDIR/flags"
wrap_ocloc <<<'exec "$real" "$@" $(cat "$TMPDIR/flags" 2>/dev/null)'
syclink icpx -fsycl "${gpu[@]}" -o app
expect_counts passthrough_wrapper=1
cmp debug/build/app app
wrap_ocloc <<<'echo ran >"$TMPDIR/report"; exec "$real" "$@"'
syclink icpx -fsycl "${gpu[@]}" -o app
expect_in "$TMPDIR/report" ran
rm "$TMPDIR/flags" "$TMPDIR/report"

# A file that comes and goes is no reason to give up caching.
wrap_ocloc <<<'scratch=$(mktemp); rm "$scratch"; exec "$real" "$@"'
syclink stats --zero >/dev/null
same_as_plain "${gpu[@]}"
expect_counts passthrough=0 aot_built=1
