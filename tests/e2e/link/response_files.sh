#!/usr/bin/env bash
# 5,000 inputs in nested response files, saved as people save them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
sycl empty <<<''
syclink link a.bc b.bc twice.bc -o expected.img
mkdir 'many files'
tee 'many files/'{1..500}.bc <empty.bc >/dev/null
cp a.bc "it's a.bc"
for _ in {1..10}; do printf '"many files/%s.bc"\r\n' {1..500}; done >inner.rsp
printf '\357\273\277"it'\''s a.bc"\t@inner.rsp\r\n@wide.rsp\r\n-o out\\ put.img' >outer.rsp
echo "b.bc 'twice.bc'" | iconv -t UTF-16 >wide.rsp

(ulimit -n 1024 && syclink link @outer.rsp)
cmp expected.img 'out put.img'

echo @loop.rsp >loop.rsp
expect_error 'loop.rsp: response files may nest' @loop.rsp
expect_error 'cannot read response file absent.rsp' @absent.rsp
expect_error 'a.bc: a response file must be text' @a.bc
