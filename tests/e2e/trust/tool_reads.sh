#!/usr/bin/env bash
# Each variable and file that an AOT compiler or its wrapper reads reaches it, and is in its key.
# shellcheck disable=SC2016 # The scripts' own text.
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

# opencl-aot prefers a cl.cfg in the user's folder to its own.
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

export GPU_TOOLS=${real_ocloc%/*}
wrap_ocloc <<'END'
for settings in "${0%/*}/beside.sh" ./here.sh ~/home.sh; do [ ! -e "$settings" ] || . "$settings"; done
exec "$GPU_TOOLS/ocloc" "$@" -options "$SITE_OPTIONS -cl-mad-enable"
END
mkdir home other-home
export HOME=$PWD/home
same_as_plain "${gpu[@]}"
expect_aot 1
CI_JOB_ID=2 GITHUB_RUN_ID=3 SLURM_JOB_ID=4 same_as_plain "${gpu[@]}"
expect_counts link_hits=1
SITE_OPTIONS=-cl-opt-disable expect_new_bytes "${gpu[@]}"
expect_named variable SITE_OPTIONS
for settings in site/beside.sh here.sh home/home.sh; do
    same_as_plain "${gpu[@]}"
    echo SITE_OPTIONS=-cl-opt-disable >"$settings"
    expect_new_bytes "${gpu[@]}"
    echo SITE_OPTIONS=-cl-no-signed-zeros >"$settings"
    expect_new_bytes "${gpu[@]}"
    syclink stats --zero >/dev/null
    same_as_plain "${gpu[@]}"
    expect_counts link_hits=1
    rm "$settings"
done
same_as_plain "${gpu[@]}"
echo SITE_OPTIONS=-cl-opt-disable >other-home/home.sh
HOME=$PWD/other-home expect_new_bytes "${gpu[@]}"

# The same script in another folder has other files beside it.
same_as_plain "${gpu[@]}"
cp -r site other-site
echo SITE_OPTIONS=-cl-opt-disable >other-site/beside.sh
PATH=$PWD/other-site:$PATH expect_new_bytes "${gpu[@]}"

# Where a wrapper could read a variable without naming it, even those of CI count.
unnamed_variable_counts() {
    CI_SIMD=8 same_as_plain "${gpu[@]}"
    CI_SIMD=16 expect_new_bytes "${gpu[@]}"
}
cp site/ocloc plain-wrapper
echo 'export IGC_ForceOCLSIMDWidth=$CI_SIMD' >width.txt
wrap_ocloc <<<"eval \"\$(cat $PWD/width.txt)\"; exec \"\$real\" \"\$@\""
unnamed_variable_counts
cc -xc - -DREAL="\"$real_ocloc\"" -o site/ocloc <<'END'
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words, char **variables) {
    for (; *variables; variables++)
        if (strncmp(*variables, "CI_SIMD=", 8) == 0)
            setenv("IGC_ForceOCLSIMDWidth", *variables + 8, 1);
    return execv(REAL, words);
}
END
unnamed_variable_counts
# A script that env starts names its variables in the files that it includes, too.
printf '#!/usr/bin/env bash\n. %s; exec %s "$@"\n' "$PWD/width.txt" "$real_ocloc" >site/ocloc
unnamed_variable_counts
syclink stats --zero >/dev/null
CI_SIMD=16 CI_JOB_ID=5 same_as_plain "${gpu[@]}"
expect_counts link_hits=1
cp plain-wrapper site/ocloc

# A variable that only the user knows to be harmless.
export SYCLINK_IGNORED_VARIABLES='OUR_RUN_*'
OUR_RUN_ID=1 same_as_plain "${gpu[@]}"
expect_named setting ignored_variables
syclink stats --zero >/dev/null
OUR_RUN_ID=2 same_as_plain "${gpu[@]}"
expect_counts link_hits=1
