#!/usr/bin/env bash
# Whatever can change an AOT result changes its key, and nothing else does.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
kernel A id | sycl a
mkdir bin lib
# Debian 12's, which seeks its libraries on LD_LIBRARY_PATH first.
cp /usr/bin/ocloc bin/
export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PWD/lib
relink() {
    syclink link a.bc -arch=dg2 -o app.img "${@:2}" >/dev/null
    expect_counts "aot_built=$1"
}
relink 1
sleep 2.1 # An identity is remembered only for a tool that is two seconds old.
relink 0

cp --remove-destination /usr/bin/ocloc bin/
relink 0
echo upgraded >>bin/ocloc
relink 1

# ocloc only loads its compiler once it runs.
cp -L /usr/lib/*/libigc.so.1 lib/
relink 0
echo upgraded >>lib/libigc.so.1
relink 1

UNRELATED=1 relink 0
IGC_DisableCodeScheduling=1 relink 1
relink 1 --ocloc-options=-q

fake_tool ocloc <<'END'
for arg; do [[ $arg != --config=* ]] || cat "${arg#*=}"; done >"$out"
END
mkdir settings
echo one >settings/file
relink 1 --ocloc-options=--config=settings/file --output-format=spirv
echo two >settings/file
relink 1 --ocloc-options=--config=settings/file --output-format=spirv
expect_equal "$(cat app.img)" two
