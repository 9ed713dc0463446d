#!/usr/bin/env bash
# An image's AOT starts once its own SPIR-V is there, and does not wait for that of the others.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_JOBS=2
write_program -O1 -fsycl-targets=spir64_gen

# Of the three images, that of kernel B is held on its way to SPIR-V. This ocloc copies its input,
# so that a result in the wrong place changes the output.
fake_tool llvm-spirv <<END
if grep -qa '_ZTSZ6second[[:alnum:]_]*E1B' "\${!#}"; then touch $PWD/held; $(after_go); fi
exec $DPCPP_ROOT/bin/compiler/llvm-spirv "\$@"
END
fake_tool ocloc <<END
while [ "\$1" != -file ]; do shift; done
echo >>$PWD/compiled
cp "\$2" "\$out"
END
link=(icpx -fsycl main.o second.o callee.o -O1 -fsycl-targets=spir64_gen -Xs '-device dg2'
    -fsycl-device-code-split=per_kernel "-B$PWD/fake" -o app)

: >compiled
has_compiled() { [ "$(wc -l <compiled)" = "$1" ]; }
syclink "${link[@]}" &
eventually test -e held
eventually has_compiled 2
touch go
wait $!
expect_counts images_built=3 aot_built=3 passthrough=0

mv app launched
"${link[@]}"
cmp app launched
