#!/usr/bin/env bash
# The store keeps no bitcode of the whole program, and a link that needs some makes it again.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
write_program
objects=(main.o second.o callee.o)
steps_run() { syclink explain --json | jq -r '[.jobs[].label | split(" ")[0] | select(test("link$"))] | sort | join(" ")'; }

same_as_plain "${objects[@]}"
# Each object's own device code stays, but nothing that names both main.o's kernel and second.o's.
find "$SYCLINK_DIR/store/blobs" -type f -exec sh -c 'for blob; do
    zstd -dcf "$blob" >plain-blob
    if [ "$(head -c 2 plain-blob)" = BC ]; then grep -aoE "_ZTSZ(4main|6second)" plain-blob | sort -u | wc -l; fi
done' - {} + | sort -u >kernel-files
expect_in kernel-files 1
expect_not_in kernel-files 2

# Their digests are enough to get past those steps.
same_as_plain "${objects[@]}" --offload-compress
expect_silent steps_run
syclink stats --zero >/dev/null
same_as_plain "${objects[@]}" -fsycl-device-code-split=per_kernel
expect_equal "$(steps_run)" 'llvm-link llvm-link sycl-post-link'
expect_counts link_misses=1 store_errors=0 plans_asked=1 plans_reused=0
expect_prints ./app
