# shellcheck shell=bash
# Sourced by the post-link tests. DPC++'s sycl-post-link and its plain link are the oracles.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_dpcpp
need_validator
vendor=$DPCPP_ROOT/bin/compiler
libraries=("$DPCPP_ROOT"/lib/libsycl-{crt,complex,complex-fp64,cmath,cmath-fp64}.bc)
fallbacks=("$DPCPP_ROOT"/lib/libsycl-fallback-{cassert,cstring,complex,complex-fp64,cmath,cmath-fp64}.bc)
with_fallbacks=("${libraries[@]}" "${fallbacks[@]}")

# compile NAME: sets $objects and $flags. An object has code for both JIT and CPU AOT.
compile() {
    local source
    read -ra flags <<<"-O2 -w $(sed -n 's|^// flags: ||p' "$root/tests/programs/postlink/$1.cpp")"
    objects=()
    for source in "$root/tests/programs/postlink/$1".{,part.}cpp; do
        [ -e "$source" ] || continue
        objects+=("$(basename "$source" .cpp).o")
        dpcpp_compile "${objects[-1]}" "${flags[@]}" -fsycl-targets=spir64,spir64_x86_64 <"$source"
    done
}

# vendor_table TARGET MODE OPTION...: theirs.table, from $objects and $device_libraries.
vendor_table() {
    local object
    for object in "${objects[@]}"; do
        objcopy --dump-section "__CLANG_OFFLOAD_BUNDLE__sycl-$1-unknown-unknown=$object.bc" "$object" /dev/null
    done
    "$vendor/llvm-link" --suppress-warnings "${objects[@]/%/.bc}" -o linked.bc
    "$vendor/llvm-link" --suppress-warnings -only-needed linked.bc "${device_libraries[@]}" -o all.bc
    "$vendor/sycl-post-link" -O2 -device-globals -properties "-spec-const=$2" -split=source -symbols \
        -emit-param-info -emit-exported-symbols -emit-imported-symbols -split-esimd -lower-esimd "${@:3}" \
        -o theirs.table all.bc
}

# native_table TARGET OPTION...: ours.table.
native_table() {
    syclink link "${objects[@]}" "-triple=$1-unknown-unknown" --output-format=table -o ours.table \
        "--device-libs=$(IFS=, && echo "${device_libraries[*]}")" "${@:2}" >/dev/null
}

# Each kernel's properties, without what depends on the order of specialization constants.
properties_by_kernel() {
    syclink inspect "$1" --json | jq -S -f "$root/tests/support/properties_by_kernel.jq"
}

expect_same_properties() {
    properties_by_kernel theirs.table >theirs.json
    properties_by_kernel ours.table >ours.json
    expect_in ours.json optLevel
    diff theirs.json ours.json
}

# plain_link FLAG...: links $objects to ./plain with DPC++ alone, and keeps its SPIR-V in ./vendor.
plain_link() {
    rm -rf vendor && mkdir vendor
    icpx -fsycl -save-offload-code=vendor "$@" "${objects[@]}" -o plain
}

spirv_by_kernel() {
    local image
    for image in "$@"; do
        od -An -v -w4 -tu4 "$image" | LC_ALL=C awk -f "$root/tests/support/spirv_without_debug_info.awk" |
            "$TOOLCHAIN/spirv/bin/spirv-dis" --raw-id --handle-unknown-opcodes - |
            awk -f "$root/tests/support/spirv_by_kernel.awk"
    done | grep -vEf <(grep '^[^#]' "$root/tests/support/spirv_differences.txt") | sort -u
}

# Each kernel of ours.table has the modes, capabilities, linkage and decorations that it has in ./vendor.
expect_same_spirv() {
    extract ours.table
    spirv_by_kernel vendor/*.spv >theirs.facts
    spirv_by_kernel extracted/*.spv >ours.facts
    expect_in ours.facts 'capability Kernel'
    diff theirs.facts ours.facts
}

# wrap_and_run TARGET: prints what the program prints, with ours.table as its device code.
wrap_and_run() {
    "$vendor/clang-offload-wrapper" -o=wrapper.bc -host=x86_64-unknown-linux-gnu "-target=$1" -kind=sycl \
        -batch ours.table
    "$vendor/clang" -fPIC -c wrapper.bc -o wrapper.o
    icpx "${objects[@]}" wrapper.o -lsycl -lsycl-devicelib-host -o native
    run_dpcpp ./native
}

# check NAME...: properties and results agree with DPC++'s, for JIT and for CPU AOT.
device_libraries=("${with_fallbacks[@]}")
check() {
    local name expected
    for name in "$@"; do
        echo "checking $name"
        compile "$name"
        plain_link "${flags[@]}"
        expected=$(run_dpcpp ./plain)
        [ -n "$expected" ]

        vendor_table spir64 native -emit-only-kernels-as-entry-points
        native_table spir64 --spirv-ext=+SPV_INTEL_optnone
        expect_same_properties
        validate ours.table
        expect_same_spirv
        expect_equal "$(wrap_and_run spir64)" "$expected"

        vendor_table spir64_x86_64 emulation -emit-only-kernels-as-entry-points
        native_table spir64_x86_64 -arch=x86_64
        expect_same_properties
        expect_equal "$(wrap_and_run spir64_x86_64)" "$expected"
    done
}
