# shellcheck shell=bash disable=SC2154 # $fixtures is set in differential.sh.
# What the differential test's projects are made of. Without SYCL's headers, each is a few kilobytes.

# Debian's ocloc cannot compile DPC++'s -O2 code.
device_object() { dpcpp_compile "$@" -O1 "${object_flags[@]}"; }

host_object() { cc -fPIC -x c -c - -o "$1"; }

# Only device code calls scale(), so a link that drops it still succeeds, with the wrong program.
build_objects() {
    local factor source
    device_object main.o <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void launch(const Body &body) { body(); }
#ifdef __SYCL_DEVICE_ONLY__
__attribute__((sycl_device)) int scale(int x);
#else
static int scale(int x) { return x; }
#endif
int main() {
    int *data = nullptr;
    launch<class Scale>([=] { data[0] = scale(data[0]); });
    launch<class Add>([=] { data[1] += 1; });
}
END
    for factor in 2 3; do
        source="__attribute__((sycl_device)) int scale(int x) { return $factor * x; }"
        device_object "times$factor.o" <<<"$source"
        device_object "lto$factor.o" -flto <<<"$source"
        host_object "value$factor.o" <<<"int value = $factor;"
        ar rcs "value$factor.a" "value$factor.o"
    done
    host_object host-only.o <<<'int host_only;'
    host_object undefined.o <<<'int nowhere(void); int calls_nowhere(void) { return nowhere(); }'
    for source in times2 times3 lto2 lto3 host-only; do ar rcs "$source.a" "$source.o"; done
}

# build_toolchain FOLDER SPIRV_FLAG: the installed DPC++ seen through links, but for its llvm-spirv.
# The driver stays within such a directory only with -no-canonical-prefixes.
build_toolchain() {
    mkdir -p "$1/bin/compiler"
    cp "$DPCPP_ROOT/bin/icpx" "$1/bin"
    : >"$1/bin/icpx.cfg"
    ln -s "$DPCPP_ROOT"/{lib,include} "$1"
    ln -s "$DPCPP_ROOT"/bin/compiler/* "$1/bin/compiler"
    rm "$1/bin/compiler/llvm-spirv"
    script "$1/bin/compiler/llvm-spirv" <<<"exec ${DPCPP_ROOT@Q}/bin/compiler/llvm-spirv \"\$@\" $2"
}

build_fixtures() (
    mkdir "$fixtures"
    cd "$fixtures" || exit
    object_flags=("$cuda_flag" "$rocm_flag"
        '-fsycl-targets=spir64,spir64_gen,spir64_x86_64,nvidia_gpu_sm_90,amd_gpu_gfx90a')
    build_objects
    # The new offload driver has a format of its own.
    object_flags=(--offload-new-driver)
    (mkdir new-driver && cd new-driver && build_objects)
    build_toolchain same-code ''
    build_toolchain other-code --spirv-preserve-auxdata
    build_toolchain other-config ''
    echo -Wl,-z,now >other-config/bin/icpx.cfg
    ln -s "$DPCPP_ROOT" installed
)
