#!/usr/bin/env bash
# make and ninja read odd names in a dependency file, or else a warning names them.
# shellcheck disable=SC1003,SC2016 # The names and rules are meant as they stand.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
touch -d 2020-01-01 a.bc

# The name comes from the environment, so that only the dependency file tells the build of it.
cat >link.sh <<'END'
echo >>runs
exec syclink link a.bc "$INPUT" --dependency-file=app.d -o app.img 2>warnings
END
printf 'app.img:\n\tsh link.sh\n-include app.d\n' >Makefile
printf 'rule link\n  command = sh link.sh\n  depfile = app.d\nbuild app.img: link\n' >build.ninja

# links_run TOOL NAME: how often it links in a first build, a second, and one after an edit.
links_run() {
    local -x INPUT=$2
    rm -f app.img app.d .ninja_log
    cp twice.bc "./$2"
    touch -d 2020-01-01 "./$2"
    for round in first second edited; do
        [ $round != edited ] || touch -d tomorrow "./$2"
        : >runs
        "$1" >log 2>&1 || fail "$1 with '$2': $(<log)"
        wc -l <runs
    done | xargs
    rm "./$2"
}

for name in 'a b' 'a$b' 'a$(b)c' 'a#b' 'a:b' 'a: b' 'a%b' 'a=b' 'a\b' 'a\\b' 'a\ b' 'a\\ b' 'a[b]' 'a(b)c' 'a{b},~@!+é'; do
    for tool in make ninja; do
        expect_equal "$tool $name: $(links_run $tool "$name")" "$tool $name: 1 0 1"
        expect_empty_file warnings
    done
done

for name in "a'b" 'a"b' 'a`b' 'a&b' 'a*b' 'a?b' 'a<b>' 'a^b'; do
    expect_equal "$name: $(links_run make "$name")" "$name: 1 0 1"
    [[ $(links_run ninja "$name") == '1 '?' 1' ]]
    expect_in warnings "'$name' is a name that ninja may misread"
done

for name in $'a\nb' $'a\tb' 'a;b' 'a|b' 'a\' 'a\#b' 'a\:b' 'a\$b' 'a:' 'a ' 'a(b)' '~'; do
    for tool in make ninja; do
        expect_equal "$tool $name: $(links_run $tool "$name")" "$tool $name: 1 1 1"
        [[ $(<warnings) == *"'$name' is a name that the file cannot hold"* ]]
    done
done

# The output's name.
output='a b$c#d:e\f'
syclink link a.bc twice.bc --dependency-file=app.d -o "$output"
printf '%%::\n\ttrue\ninclude app.d\n' >Makefile
printf 'rule link\n  command = true\n  depfile = app.d\nbuild a$ b$$c#d$:e\\f: link\n' >build.ninja
ninja >log
touch -d 2020-01-01 twice.bc
make -q "$output"
ninja -n >log
expect_in log 'no work to do'
touch -d tomorrow twice.bc
expect_status 1 make -q "$output"
ninja -n >log
expect_not_in log 'no work to do'

syclink link a.bc twice.bc --dependency-file=app.d -o 'a%b' 2>warnings
expect_in warnings "'a%b' is a name that make misreads"
expect_status 1 syclink link a.bc twice.bc --dependency-file=new.d -o $'a\nb'
expect_in errors 'a dependency file cannot hold the name'
expect_absent new.d
expect_absent $'a\nb'
