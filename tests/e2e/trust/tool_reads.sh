#!/usr/bin/env bash
# Each variable and file that an AOT compiler reads reaches it, and is in its key.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
write_tiny_program -fsycl-targets=spir64_gen,spir64_x86_64
cpu=(main.o callee.o -w -fsycl-targets=spir64_x86_64)
gpu=(main.o callee.o -w "${for_gpu[@]}")
expect_aot() { expect_counts "aot_built=$1" passthrough=0 jobs_uncached=0; }

same_as_plain "${cpu[@]}"
expect_aot 1
NOBODY_READS_THIS=$RANDOM CI_JOB_ID=1 same_as_plain "${cpu[@]}"
expect_counts link_hits=1
OPENCL_PROGRAM_COMPILE_OPTIONS=-cl-opt-disable expect_new_bytes "${cpu[@]}"
expect_named variable OPENCL_PROGRAM_COMPILE_OPTIONS
expect_counts aot_built=1 images_built=0
# Both results are kept.
expect_new_bytes "${cpu[@]}"
OPENCL_PROGRAM_COMPILE_OPTIONS=-cl-opt-disable expect_new_bytes "${cpu[@]}"
expect_counts link_hits=2

# opencl-aot prefers a cl.cfg in the user's directory to its own.
echo 'CL_CONFIG_USE_VECTORIZER = False' >cl.cfg
expect_new_bytes "${cpu[@]}"
expect_aot 1
same_as_plain "${cpu[@]}"
expect_counts link_hits=1
rm cl.cfg

# ocloc opens its compiler in a way that hides it from a preloaded getenv.
same_as_plain "${gpu[@]}"
IGC_ForceOCLSIMDWidth=8 expect_new_bytes "${gpu[@]}"
expect_named variable IGC_ForceOCLSIMDWidth
syclink stats --zero >/dev/null

# A variable that only the user knows to be harmless.
export SYCLINK_IGNORED_VARIABLES='IGC_OurRun*'
IGC_OurRunId=1 same_as_plain "${gpu[@]}"
expect_named setting ignored_variables
syclink stats --zero >/dev/null
IGC_OurRunId=2 same_as_plain "${gpu[@]}"
expect_counts link_hits=1
