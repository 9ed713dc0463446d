#!/usr/bin/env bash
# A job is given the memory that the last one like it took, and not that of one with the same name.
# shellcheck disable=SC2016 # The quoted text is the tools' own.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
export SYCLINK_EXECUTOR=./node SYCLINK_EXECUTOR_MIN_MS=0
printf '#!/bin/sh\necho "$SYCLINK_JOB_MEMORY_MB" >%s/asked\nexec "$@"\n' "$PWD" >node
chmod +x node
fake_tool ocloc <<<'cp image.spv "$out"'

# memory_for KERNEL EXPRESSION [DEVICE]: the megabytes that the shim asks a node for. As under a
# driver, its input has a new name each time.
memory_for() {
    local input
    input=$(mktemp -p . --suffix=.spv)
    kernel "$1" "$2" | sycl k
    syclink link k.bc --output-format=spirv -o "$input"
    rm -f asked
    PATH=$shims:$PATH ocloc -output k.out -file "$input" -output_no_suffix -spirv_input -device "${3:-dg2}"
    cat asked
}
# with_table BYTES: an expression that makes the image that much larger.
with_table() { echo "\"$(head -c "$1" /dev/zero | tr '\0' x)\"[id]"; }

# A guess is over 400 MB with the node's headroom, and this tool needs next to nothing.
is_guess() { [ "$(memory_for "$@")" -gt 400 ]; }
is_learnt() { [ "$(memory_for "$@")" -lt 300 ]; }

is_guess A 'id + 1'
is_learnt A 'id + 2'
is_guess B 'id + 2'
is_guess A 'id + 3' pvc
is_guess A "$(with_table 30000)"
is_learnt A 'id + 4'

# A job that has grown by half is expected to need more.
fake_tool ocloc <<<'dd if=/dev/zero of=/dev/null bs=100M count=1 status=none; cp image.spv "$out"'
is_guess C "$(with_table 7000)"
same=$(memory_for C "$(with_table 6999)")
grown=$(memory_for C "$(with_table 10500)")
[ "$grown" -gt $((same + 50)) ]
