#!/usr/bin/env bash
# No variable's value reaches the store, its log, a trace or a remote, whoever reads that variable.
# shellcheck source=tests/trust.sh
. "$(dirname "$0")/../../trust.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
write_tiny_program -fsycl-targets=spir64_x86_64
link=(icpx -fsycl -fsycl-targets=spir64_x86_64 main.o callee.o)

# Nobody reads the first two. The driver reads the next ones, and opencl-aot the last.
export GREETING=quince-1 HOOK=https://chat.invalid/quince-2
export LIBRARY_PATH=/quince-3 NLSPATH=/quince-4 CCC_OVERRIDE_OPTIONS='+-Wl,-soname,quince-5'
export OPENCL_PROGRAM_COMPILE_OPTIONS=-DWORD=quince_6
export SYCLINK_IGNORED_VARIABLES=quince_7 SYCLINK_REMOTE=http://127.0.0.1:$nginx_port
# The loader searches these two.
mkdir -p quince-a/tls
export LD_LIBRARY_PATH=$PWD/quince-a:/quince-b
for run in miss hit; do syclink "${link[@]}" -o app >/dev/null 2>$run-messages; done
expect_counts link_hits=1 plans_reused=1
expect_in hit-messages "clang: warning: -Wl,-soname,quince-5: 'linker' input unused"
diff miss-messages hit-messages
readelf -d app >dynamic
expect_in dynamic quince-5
syclink explain app --trace trace.json >/dev/null

syclink stats --zero >/dev/null
for content in 1 1 2; do
    cc -shared -x c - -o quince-0.so <<<"int value = $content;"
    LD_PRELOAD="/quince-0.so libquince-0.so $PWD/quince-0.so" syclink "${link[@]}" -o preloaded >/dev/null 2>errors
    expect_in errors quince-0
done
expect_counts link_misses=2 link_hits=1
CCC_OVERRIDE_OPTIONS='#+--quince-0' expect_status 1 syclink "${link[@]}" -o refused
expect_in errors quince-0

# Messages may quote a value: our own, a remote's and an executor's.
kernel A id | sycl k
PATH=/quince-8:$build/bin expect_status 1 syclink link k.bc -arch=dg2 -o lost.img
expect_in errors quince-8
SYCLINK_REMOTE=http://127.0.0.1:1/quince-9 syclink link k.bc -o alone.img 2>errors
expect_in errors quince-9
# shellcheck disable=SC2016 # The executor's own text.
SYCLINK_EXECUTOR='sh -c "echo \$GREETING >&2" -' SYCLINK_EXECUTOR_MIN_MS=0 \
    syclink link k.bc -arch=dg2 -o local.img >/dev/null 2>errors
expect_in errors quince-1
syclink explain local.img >explanation
expect_in explanation GREETING
# shellcheck disable=SC2016 # The executor's own text.
PIN=plum42 SYCLINK_EXECUTOR='sh -c "echo \$PIN >&2" -' SYCLINK_EXECUTOR_MIN_MS=0 \
    syclink link k.bc -arch=pvc -o short.img >/dev/null 2>errors
expect_in errors plum42
mkdir quince-c
IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$PWD/quince-c syclink link k.bc -arch=dg2 -o dumped.img >/dev/null 2>errors
expect_in errors quince-c

# A file that a variable leads a tool to still counts.
mkdir quince-d
fake_tool ocloc <<<"cat image.spv >\"\$out\"; date -d @0 +%Z >>\"\$out\""
for zone in one two; do
    printf 'Zone Here 0 - %s\n' $zone | /usr/sbin/zic -d quince-d -
    TZ=$PWD/quince-d/Here SYCLINK_IGNORED_PATHS=$PWD/fake/ocloc syclink link k.bc -arch=dg2 -o zoned.img
    expect_in zoned.img $zone
done
rm fake/ocloc

# explain still names a variable that a tool reads.
OPENCL_PROGRAM_COMPILE_OPTIONS=-DWORD=quince_0 syclink "${link[@]}" -o app >/dev/null 2>errors
expect_named variable OPENCL_PROGRAM_COMPILE_OPTIONS
syclink flush 2>errors
syclink stop
[ -n "$(ls "$work/www/ac")" ] || fail "nothing was uploaded"
find "$SYCLINK_DIR" "$work/www" trace.json -type f -size +0 -exec zstd -dcf {} + >everything
expect_no_match -aoE 'quince.[0-9a-d]|plum42' everything
# Nor does the digest of one that no tool reads, from which a password could be guessed.
expect_not_in everything "$(printf GREETING=quince-1 | sha256sum | cut -c-64)"

# A daemon that has not seen the link has no environment for it, so watch gives its own.
syclink watch . >watching &
watcher=$!
stop_watcher() { kill "$watcher"; }
cleanups+=(stop_watcher)
eventually test -s watching
syclink stats --zero >/dev/null
CCC_OVERRIDE_OPTIONS=# dpcpp_compile next.o -O2 -fsycl-targets=spir64_x86_64 <<<'__attribute__((sycl_device)) int callee(int x) { return x - 9; }'
mv next.o callee.o
has_built() { [ "$(counter aot_built)" = 1 ]; }
eventually has_built
syclink "${link[@]}" -o app >/dev/null 2>errors
expect_counts aot_built=1
