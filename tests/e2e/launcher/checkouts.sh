#!/usr/bin/env bash
# The same sources in several directories, compiled by absolute path as CMake does.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
top=$PWD
submit='template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }'

# write NAME EXPRESSION FLAG...: src/NAME.cpp and, in the build directory, NAME.o.
write() {
    echo "$submit void $1(int *p, int i) { submit<class K_$1>([=] { *p = $2; }); }" >"../src/$1.cpp"
    icpx -fsycl -O2 -fPIC "${@:3}" -c "${source_folder:-${PWD%/*}/src}/$1.cpp"
}
enter() { mkdir -p "$top/$1"/{src,build} && cd "$top/$1/build"; }
check_out() { enter "$1" && write b 1 "${@:2}" && write a 2 "${@:2}"; }
link=(-shared -O2 b.o a.o)
link_in() { SYCLINK_MODE=$1 syclink icpx -fsycl "${link[@]}" -o "$1.so"; }

check_out first
same_as_plain "${link[@]}"
link_in incremental && link_in native
syclink stats --zero >/dev/null
check_out 'für the second, with a longer name'
same_as_plain "${link[@]}"
for mode in incremental native; do
    link_in $mode
    mv $mode.so cached.so
    SYCLINK_DIR=$work/empty link_in $mode
    cmp $mode.so cached.so
done
expect_counts link_hits=3 link_misses=0

# After an edit, the other file's image is still reused.
write a 3
same_as_plain "${link[@]}"
expect_counts link_misses=1 images_built=1 images_reused=1

# Images are in the order of their sources' paths, so that counts.
enter third
write b 1
mkdir ../tail && cp ../../first/src/a.cpp ../tail
icpx -fsycl -O2 -fPIC -c "${PWD%/*}/tail/a.cpp"
same_as_plain "${link[@]}"
expect_counts link_misses=1
expect_different app ../../first/build/app

# Debug info and __FILE__ hold the path, until the flags of the manual take it out.
link=(-shared -O2 -g a.o)
link_twice() {
    for folder in one another; do
        enter $folder
        write a "$1" "${@:2}" ${maps_prefix:+"-ffile-prefix-map=${PWD%/*}=."}
        syclink stats --zero >/dev/null
        syclink icpx -fsycl "${link[@]}" -o app
    done
    syclink explain >explanation
}
link_twice 4 -g
expect_counts link_misses=1
expect_in explanation "differs from that of $top/one/build/app only in a path"
write a 5 -g
syclink icpx -fsycl "${link[@]}" -o app
syclink explain >explanation
expect_not_in explanation 'only in a path'
link_twice '__FILE__[i]'
expect_in explanation "$top/one there, and $top/another here"
link_twice '__FILE__[i]' -g
expect_in explanation "$top/one there, and $top/another here"
maps_prefix=yes link_twice '__FILE__[i] + 1' -g -Xarch_device -g0
expect_counts link_hits=1
source_folder=../src link_twice 6 -g -fdebug-compilation-dir=.
expect_counts link_hits=1
