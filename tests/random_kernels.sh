# shellcheck shell=bash
# Sourced by the test and the benchmark that compare generated kernels in native mode with the plain link's.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_dpcpp
# The driver's vectoriser would take most of the time.
export CL_CONFIG_USE_VECTORIZER=False

# results_of LIBRARY KERNEL...
results_of() {
    extract "$1"
    run-image extracted/*.spv -- "${@:2}"
}

# result_on_host SEED: what that kernel of ./kernels.cpp stores.
result_on_host() {
    clang++ -w -ffp-contract=off -Xclang -ffloat16-excess-precision=none -I"$root/tests/support" -include kernels.cpp \
        -x c++ - -o on-host <<END
extern "C" int printf(const char *, ...);
int main() {
    for (int results[4] = {}; item_on_host < 4; item_on_host++) {
        seed$1::run((u64)results);
        printf(" %d", results[item_on_host]);
    }
}
END
    ./on-host
}

# compare_kernels FIRST_SEED COUNT LEVEL: for up to 60 seeds. It adds a line for each kernel to ./compared, and for
# each that the engine refused to ./refusals. Where the two links disagree, the host decides which is wrong, and the line
# goes to ./wrong-in-native or ./wrong-in-plain.
compare_kernels() {
    local seed kernel result kernels=()
    for seed in $(seq "$1" $(($1 + $2 - 1))); do kernels+=("_ZTS$((4 + ${#seed}))Seed$seed"); done
    awk -v first="$1" -v count="$2" -f "$root/tests/support/random_kernels.awk" >kernels.cpp
    # The host's copies of the kernels never run. With icpx's default for floats, results could rightly differ.
    icpx -fsycl -fPIC -w -fp-model=precise -ffp-contract=off "$3" -Xarch_host -O0 -I"$root/tests/support" -c kernels.cpp
    icpx -fsycl -shared kernels.o -o plain.so
    SYCLINK_MODE=native SYCLINK_PIECE_SIZE=1 syclink icpx -fsycl -shared kernels.o -o native.so
    syclink explain --json | jq -r '.remarks[]' >remarks
    expect_no_match -E 'exact mode|left a target' remarks
    sed -n "s/^The vendor's tools linked /$3: /p" remarks >>refusals
    results_of plain.so "${kernels[@]}" >plain-results
    results_of native.so "${kernels[@]}" >native-results
    expect_equal "$(images_of native.so | wc -w)" "$2"
    sed "s/^/$3 /" native-results >>compared
    touch wrong-in-native wrong-in-plain
    while IFS=: read -r kernel result; do
        if [ "$result" = "$(result_on_host "${kernel#*Seed}")" ]; then
            echo "$3 $kernel" >>wrong-in-plain
        else
            echo "$3 $kernel:$result" >>wrong-in-native
        fi
    done < <(grep -vxFf plain-results native-results || true)
}
