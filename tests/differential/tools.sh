# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # Scripts as text, and differential.sh's state.
# The differential test's shapes of toolchain, each followed by the changes that it offers: the host
# linker, the AOT compiler and the driver, as installed or behind a site's scripts.

real_icpx=$DPCPP_ROOT/bin/icpx
real_ld=$(command -v ld.gold) || skip "needs ld.gold"
real_ocloc=$(command -v ocloc) || skip "needs ocloc"
toolchains=(installed same-code other-code other-config)

# The host linker.

shape linker 2 default_linker
shape_default_linker() { :; }

shape linker 4 gold
shape_gold() { arguments+=(-fuse-ld=gold); }

shape linker 1 lld
shape_lld() { arguments+=(-fuse-ld=lld); }

shape linker 2 linker_script
shape_linker_script() {
    script linkers/other <<<"exec ${real_ld@Q} \"\$@\" -z now"
    script linkers/reads-variable <<<"exec ${real_ld@Q} \"\$@\" -rpath \"/opt/\$CI_JOB_ID\""
    script linkers/dies <<<"${real_ld@Q} \"\$@\"; kill -KILL \$\$"
    mkdir tools
    arguments+=(-Btools)
    offer linker killed_linker
}

change_linker() {
    pick_new gone other reads-variable
    rm -f tools/ld
    [ "$picked" = gone ] || ln -s "../linkers/$picked" tools/ld
}

change_killed_linker() { this_link_only=("--ld-path=$PWD/linkers/dies"); }

# The target. AOT is slow, so it has a modest share, and spends it mostly on its own changes.

shape target 18 jit
shape_jit() { :; }

shape target 3 jit_options
shape_jit_options() {
    # A value that looks like a joined -o.
    arguments+=(-fsycl-targets=spir64 -Xsycl-target-backend=spir64 "-options '-cl-mad-enable'")
}

shape target 1 cpu
shape_cpu() {
    arguments+=(-fsycl-targets=spir64_x86_64)
    libraries=(times2 times3)
    offer opencl_options opencl_options
}

change_opencl_options() {
    pick_new '' -cl-opt-disable
    set_variable OPENCL_PROGRAM_COMPILE_OPTIONS "$picked"
}

target_gpu() {
    arguments+=(-fsycl-targets=spir64_gen -Xs '-device tgllp')
    # Two runs of ocloc can disagree on a kernel that calls an undefined function.
    libraries=(times2 times3)
    # Debian's ocloc cannot compile what other-code's llvm-spirv writes.
    toolchains=(installed same-code other-config)
}

shape target 1 gpu
shape_gpu() { target_gpu && offer igc_variable igc_variable dumps dumps; }

change_igc_variable() { pick_new '' 8 16 && set_variable IGC_ForceOCLSIMDWidth "$picked"; }

change_dumps() {
    # Of two ocloc that create it at once, one writes its dumps to the current directory.
    mkdir -p dumps
    pick_new '' 1
    set_variable IGC_ShaderDumpEnable "$picked"
    set_variable IGC_DumpToCustomDir "${picked:+dumps}"
}

# site_ocloc FOLDER OPTIONS: a script that gives ocloc the options that this shell text expands to.
site_ocloc() { script "$1/ocloc" <<<"exec ${real_ocloc@Q} \"\$@\" -internal_options \"$2\""; }

gpu_options=(-cl-mad-enable -cl-intel-greater-than-4GB-buffer-required)

shape target 1 ocloc_reads_variable
shape_ocloc_reads_variable() {
    target_gpu
    site_ocloc gpu '$SITE_GPU_OPTIONS'
    put_on_path "$PWD/gpu"
    offer ocloc_variable ocloc_variable
}

change_ocloc_variable() { pick_new "${gpu_options[@]}" && set_variable SITE_GPU_OPTIONS "$picked"; }

shape target 1 ocloc_reads_file
shape_ocloc_reads_file() {
    target_gpu
    pick gpu-options "$PWD/gpu-options"
    site_ocloc gpu "\$(cat ${picked@Q})"
    arguments+=(-Bgpu)
    offer ocloc_file ocloc_file
}

change_ocloc_file() { pick_new "${gpu_options[@]}" && echo "$picked" >gpu-options; }

shape target 1 several_oclocs
shape_several_oclocs() {
    target_gpu
    site_ocloc oclocs/old "${gpu_options[0]}"
    site_ocloc oclocs/new "${gpu_options[1]}"
    script oclocs/reporting/ocloc <<<"echo compiled >>gpu-report; exec ${real_ocloc@Q} \"\$@\""
    put_on_path "$PWD/gpu"
    offer ocloc_switch ocloc_switch
}

change_ocloc_switch() { pick_new old new reporting && ln -sfn "oclocs/$picked" gpu; }

shape target 1 nvidia
shape_nvidia() { target_other_vendor -fsycl-targets=nvidia_gpu_sm_90,spir64 "$cuda_flag"; }

shape target 1 amd
shape_amd() { target_other_vendor -fsycl-targets=amd_gpu_gfx90a "$rocm_flag"; }

target_other_vendor() {
    arguments+=("$@")
    # These targets refuse a kernel that calls an undefined function.
    libraries=(times2 times3)
    toolchains=(installed same-code other-config)
}

shape target 3 new_driver
shape_new_driver() {
    arguments+=(--offload-new-driver)
    objects_from=$fixtures/new-driver
    cp "$objects_from/main.o" .
}

# The driver.

shape compiler 7 icpx_by_name
shape_icpx_by_name() { :; }

shape compiler 2 linked_toolchain
shape_linked_toolchain() {
    compiler=$PWD/toolchain/bin/icpx
    arguments+=(-no-canonical-prefixes)
    offer toolchain_link
}

change_toolchain_link() { pick_new "${toolchains[@]}" && ln -sfn "$fixtures/$picked" toolchain; }

shape compiler 1 toolchain_on_path
shape_toolchain_on_path() {
    path_without_toolchain=${variables[PATH]:-$PATH}
    seed_state+=(path_without_toolchain)
    arguments+=(-no-canonical-prefixes)
    offer toolchain_on_path
}

change_toolchain_on_path() {
    pick_new "${toolchains[@]}"
    set_variable PATH "$fixtures/$picked/bin:$path_without_toolchain"
}

# wrap_compiler TEXT: a script named icpx, like those of MPI libraries and package managers.
wrap_compiler() {
    script wrapper/icpx <<<"icpx=${real_icpx@Q}"$'\n'"$1"
    pick wrapper/icpx "$PWD/wrapper/icpx" icpx
    compiler=$picked
    [ "$compiler" != icpx ] || put_on_path "$PWD/wrapper"
}

shape compiler 1 wrapper_reads_variable
shape_wrapper_reads_variable() {
    wrap_compiler 'exec "$icpx" "$@" $SITE_EXTRAS'
    offer wrapper_variable
}

change_wrapper_variable() { pick_new '' "${telling_flags[@]}" && set_variable SITE_EXTRAS "$picked"; }

shape compiler 1 wrapper_reads_file
shape_wrapper_reads_file() {
    wrap_compiler 'exec "$icpx" "$@" $(cat "${0%/*}/flags")'
    offer wrapper_file
}

change_wrapper_file() { pick_new "${telling_flags[@]}" && echo "$picked" >wrapper/flags; }

shape compiler 1 wrapper_exports
shape_wrapper_exports() {
    wrap_compiler 'LD_RUN_PATH=$SITE_PREFIX/lib exec "$icpx" "$@"'
    arguments+=(-fuse-ld=bfd)
    offer wrapper_export
}

change_wrapper_export() { pick_new /opt/one /opt/two && set_variable SITE_PREFIX "$picked"; }

shape compiler 1 mpi_wrapper
shape_mpi_wrapper() {
    compiler=$TOOLCHAIN/mpich/bin/mpicxx
    offer mpi_compiler
}

change_mpi_compiler() { pick_new icpx 'icpx -s' && set_variable MPICH_CXX "$picked"; }

shape compiler 1 behind_ccache
shape_behind_ccache() {
    mkdir links
    ln -s "$(command -v ccache)" links/icpx
    set_variable CCACHE_DIR "$PWD/../ccache"
    put_on_path "$PWD/links"
}

shape compiler 1 wrapper_signs_output
shape_wrapper_signs_output() {
    wrap_compiler '"$icpx" "$@" || exit
output='"${output@Q}"'
[ ! -e "$output" ] || echo "signed by $SITE_SIGNER" >>"$output"'
    offer wrapper_signature
}

change_wrapper_signature() { pick_new Ann Bob && set_variable SITE_SIGNER "$picked"; }
