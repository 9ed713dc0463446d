#!/usr/bin/env bash
# In a large file, a kernel that is changed, added or removed costs its own piece.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_PIECE_SIZE=1500
aot=(-O1 -w -fsycl-targets=spir64_x86_64)

# write OBJECT FIRST_LINES CONSTANT: always from one source path. Loops make a kernel heavy.
write() {
    dpcpp_compile part.o "${aot[@]}" <<END
#include "common.hpp"
#define HEAVY(NAME, N) show<class NAME>(q, [=](int id) { int sum = N; \\
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) \\
        sum = (sum * 31 + i * j) % (k + id + 7) + (sum >> j) - (sum ^ i) / (k + 1); \\
    return sum + #NAME[id]; })
#define LIGHT(NAME, N) show<class NAME>(q, [](int id) { return id + N; })
void $1(sycl::queue &q, int n) {
    $2
    HEAVY(First, $3); HEAVY(Second, 2); HEAVY(Third, 3);
    LIGHT(A, 1); LIGHT(B, 2); LIGHT(C, 3);
}
END
    mv part.o "$1.o"
}
dpcpp_compile main.o "${aot[@]}" <<<$'#include "common.hpp"\nvoid large(sycl::queue &, int);\nint main() { sycl::queue q; large(q, 3); }'

write large '' 1
in_groups main.o large.o "${aot[@]}"
expect_counts groups_built=4 aot_built=4
write large '' 9
in_groups main.o large.o "${aot[@]}"
expect_counts groups_built=1 groups_reused=3 aot_built=1

# A kernel in front moves the lines, and the numbers in the names of types and strings.
write large $'HEAVY(Added, 4);\n' 9
in_groups main.o large.o "${aot[@]}"
expect_counts aot_built=1
write large '' 1
in_groups main.o large.o "${aot[@]}"
expect_counts aot_built=0

# The vendor makes one image of objects from one source path. Their light kernels share a piece.
write other '' 1
in_groups main.o other.o large.o "${aot[@]}"
expect_counts groups_built=4 groups_reused=3

# Another machine finds the pieces, and a node builds the one that is new.
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_MODE=incremental SYCLINK_REMOTE=http://127.0.0.1:$nginx_port/team/
syclink icpx -fsycl main.o large.o "${aot[@]}" -o app >/dev/null
next_machine
write large '' 9
SYCLINK_EXECUTOR=env SYCLINK_EXECUTOR_MIN_MS=0 in_groups main.o large.o "${aot[@]}"
expect_counts groups_reused=3 aot_built=1 cluster_jobs=1
