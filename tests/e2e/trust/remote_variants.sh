#!/usr/bin/env bash
# Results travel between CI jobs whatever their own variables are, and each setting gets its own.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
write_tiny_program -fsycl-targets=spir64_gen
gpu=(main.o callee.o "${for_gpu[@]}")
ci_job() {
    next_machine
    CI_JOB_ID=$RANDOM UNHEARD_OF_RUN=$RANDOM HOME=$work/home$RANDOM same_as_plain "${gpu[@]}"
    expect_counts "$@" passthrough=0
}

ci_job link_misses=1
ci_job link_hits=1
IGC_ForceOCLSIMDWidth=8 ci_job aot_built=1 images_built=0
IGC_ForceOCLSIMDWidth=8 ci_job link_hits=1
ci_job link_hits=1
