# shellcheck shell=bash
# The differential test of compiles. A seed draws a mode and a series of edits to a small project that
# includes <sycl/sycl.hpp>. After each edit the messages and the dependency file must be those of plain
# icpx, and in exact mode the object too. In the other modes the program must print the same.
#
# Half of a series undoes the other half, last edit first, on an empty store. Those edits are new to
# syclink, and the plain compiler, which takes most of the time, has already seen their results.
#
# To add an edit, write edit_NAME, which changes one of project_variables, and list it.
# shellcheck source=tests/compiles.sh
. "$(dirname "${BASH_SOURCE[0]}")/compiles.sh"

# Those that a parked compiler survives are the most telling, so they are drawn more often.
all_edits=(body body body lines lines capture capture header header own_kernels own_kernels device_header size
    error error warning kernel order macro flags shadow line_ends bom nothing during)
project_variables=(in_body in_header in_kernels in_device_header macro lines fillers capture kernel warning error
    bom line_end shadow includes flags)
flag_sets=(-O2 '-O2 -DNDEBUG' '-O0 -g' '-O2 -g -DNDEBUG' '-O3 -march=native -fPIC -Wall' '-O1 -std=c++20 -MP')

# pick VALUE...: sets $picked. $RANDOM would give other numbers in another release of bash.
pick() {
    random_state=$(((random_state * 1103515245 + 12345) % 2147483648))
    local values=("$@")
    picked=${values[random_state * $# / 2147483648]}
}

# save FILE <TEXT: only if it has changed, and in place or by renaming, as editors do.
save() {
    sed "1s/^/$bom/; s/\$/$line_end/" >new
    cmp -s new "$1" && return
    pick in_place renamed
    if [ "$picked" = renamed ]; then mv new "$1"; else cat new >"$1"; fi
}

write_project() {
    if [ -n "$shadow" ]; then save early/scale.h <<<"$shadow"; else rm -f early/scale.h; fi
    save late/scale.h <<<"#pragma once
inline int scale(int x) { return x * $in_header; }"
    save late/device.h <<<"enum { ON_DEVICE = $in_device_header };"
    save kernels.hpp <<END
#pragma once
#include <sycl/sycl.hpp>
inline void prepare(sycl::queue &q, int *p) { q.parallel_for(4, [=](sycl::id<1> i) { p[i] = i + $in_kernels; }).wait(); }
END
    save k.cpp <<END
#define BIAS $macro
$(printf '#include %s\n' "${includes[@]}")
#ifdef __SYCL_DEVICE_ONLY__
#include <device.h>
#else
enum { ON_DEVICE };
#endif
$(seq -f 'float filler%g(float x) { return x / 3; }' "$fillers")
$(seq -f '// Line %g.' "$lines")
int main(int count, char **) {
    sycl::queue q;
    int *p = sycl::malloc_shared<int>(4, q);
    prepare(q, p);
    q.parallel_for<class First>(4, [=](sycl::id<1> i) { p[i] = scale(p[i]) + BIAS + ON_DEVICE + $in_body $capture; }).wait();
    $kernel
    $warning $error
    printf("%d %d %d %d\n", p[0], p[1], p[2], p[3]);
}
END
}

# toggle VARIABLE VALUE: between that and nothing.
toggle() { if [ -z "${!1}" ]; then printf -v "$1" %s "$2"; else printf -v "$1" ''; fi; }

edit_body() { pick 1 20 300 4000 50000 && in_body=$((in_body + picked)); }
edit_lines() { pick 0 1 2 9 100 && lines=$picked; }
edit_capture() { toggle capture '+ count'; }
edit_header() { in_header=$((in_header * 7 % 1000 + 1)); }
edit_own_kernels() { in_kernels=$((in_kernels * 7 % 1000 + 1)); }
edit_device_header() { in_device_header=$((in_device_header + 1)); }
edit_size() { fillers=$((fillers ? 0 : 150)); }
edit_error() { pick 'unknown();' '{' '/*' 'int z = "";' && error=$picked; }
edit_warning() { toggle warning 'count == 1;'; }
edit_kernel() { toggle kernel 'q.single_task<class Second>([=] { ++*p; }).wait();'; }
edit_order() { includes=("${includes[@]:1}" "${includes[0]}"); }
edit_macro() { macro=$((macro + 1)); }
edit_flags() { pick "${flag_sets[@]}" && flags=$picked; }
edit_line_ends() { toggle line_end '\r'; }
edit_bom() { toggle bom '\xEF\xBB\xBF'; }
edit_shadow() { toggle shadow 'inline int scale(int x) { return -x; }'; }
edit_nothing() { :; }
edit_during() { edit_body; }

common_flags=(-Iearly -Ilate -MD)

# shellcheck disable=SC2086 # A list of words.
compile_unchecked() { syclink icpx -fsycl -c k.cpp $flags "${common_flags[@]}" -o k.o 2>/dev/null; }

is_compiling_or_done() { has_job compile || ! kill -0 "$1" 2>/dev/null; }

# The compile may see either text. It must not store one under the other, so the first comes back.
edit_under_a_compile() {
    compile_unchecked &
    eventually is_compiling_or_done $!
    sed -i 's/x \* /x + /' late/scale.h
    sed -i 's/+ BIAS/- BIAS/' k.cpp
    wait $! || [ -n "$error" ]
    write_project
}

# Without debug info, only exact mode's objects can be compared.
needs_running() { [[ $SYCLINK_MODE != exact && $flags != *-g* && -z $error ]]; }

output_of() { icpx -fsycl "$1" -o app 2>/dev/null && run_dpcpp ./app; }

# The plain compiler runs once for each state of the project.
ask_plain_compiler() {
    local kept
    kept=../oracle/$(declare -p "${project_variables[@]}" | md5sum | cut -c-32)
    rm -f plain*
    if [ -d "$kept" ]; then cp "$kept"/* . && return; fi
    # shellcheck disable=SC2086 # A list of words.
    compile_plainly $flags "${common_flags[@]}"
    if needs_running; then output_of plain.o >plain-output; fi
    mkdir -p "$kept" && cp plain* "$kept"
}

# check_edit NAME LABEL: saves the project, compares its compile, and adds a line to $work/edits.
check_edit() {
    echo "$2: $1, in $SYCLINK_MODE mode with $flags"
    write_project
    if [ "$1" = during ]; then edit_under_a_compile; fi
    ask_plain_compiler
    syclink stats --zero >/dev/null
    # shellcheck disable=SC2086 # A list of words.
    expect_as_plain $flags "${common_flags[@]}"
    if needs_running; then expect_equal "$(output_of k.o)" "$(<plain-output)"; fi
    syclink stats --json | jq -r "\"$1 \(.passes_resumed) \(.compile_hits) \(.backend_hits) \(.passthrough)\"" >>"$work/edits"
}

# run_seed SEED EDITS
run_seed() (
    local number forward=$((($2 + 1) / 2)) names=() states=()
    mkdir -p "seed$1"/project/{early,late} && cd "seed$1/project"
    export SYCLINK_DIR=$work/cache-$1 TMPDIR=$work/tmp-$1
    mkdir "$TMPDIR"
    # Neighbouring seeds would otherwise start with related draws.
    random_state=$((16#$(md5sum <<<"$1" | cut -c-7)))
    in_body=1 in_header=3 in_kernels=1 in_device_header=1 macro=1 lines=0 fillers=0
    capture='' kernel='' warning='' error='' bom='' line_end='' shadow=''
    includes=('<sycl/sycl.hpp>' '"kernels.hpp"' '<scale.h>' '<cstdio>')
    pick exact exact exact incremental
    export SYCLINK_MODE=$picked
    edit_flags
    write_project
    compile_unchecked
    for ((number = 1; number <= forward; number++)); do
        states[number]=$(declare -p "${project_variables[@]}")
        error=''
        pick "${all_edits[@]}"
        names[number]=$picked
        "edit_$picked"
        check_edit "${names[number]}" "seed $1, edit $number"
    done
    syclink clean >/dev/null
    compile_unchecked || [ -n "$error" ]
    for ((number = forward; number > 2 * forward - $2; number--)); do
        eval "${states[number]}"
        check_edit "${names[number]}" "seed $1, edit $number undone"
    done
    syclink stop
    rm -r "$SYCLINK_DIR" ../oracle
)

# Prints the totals, and fails unless compiles were really served.
report_edits() {
    printf '\n%-14s %6s %8s %5s %10s\n' edit count resumed hits 'back ends'
    awk '{ for (all = 0; all < 2; all++) { e = all ? "total" : $1; n[e]++; r[e] += $2 > 0; h[e] += $3; b[e] += $4 } }
        END { for (e in n) printf "%-14s %6d %8d %5d %10d\n", e, n[e], r[e], h[e], b[e] }' "$work/edits" | sort -k2n
    awk '$2 { resumed++ } $5 { passed++ } END { exit !(resumed && !passed) }' "$work/edits" ||
        fail "no pass was resumed, or a compile passed through"
}
