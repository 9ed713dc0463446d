#!/usr/bin/env bash
# An assertion about what is not there fails, and so does one whose status nobody reads.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# expect_test STATUS LINE: a test of that one line, with a file ./here, ends with STATUS.
expect_test() {
    printf '. %q\n. %q\necho text >here\n%s\n' "$root/tests/lib.sh" "$root/tests/farm.sh" "$2" >inner.sh
    SYCLINK_BUILD=$build expect_status "$1" bash inner.sh
}

expect_test 0 'expect_not_in here other; expect_different here /dev/null; true & wait $!'
expect_test 1 'expect_not_in here text'
expect_test 1 'expect_not_in missing text'
expect_test 1 'expect_different here here'
expect_test 1 'expect_different here missing'
expect_test 1 'expect_empty_file here'
expect_test 1 'expect_empty_file missing'
expect_test 1 'ln -s missing dangling; expect_absent dangling'
expect_test 1 'is_empty missing'
expect_test 1 'is_gone ""'
expect_test 0 'touch errors; expect_kept_secret sesame'
expect_test 1 'expect_kept_secret sesame'
expect_test 1 'false & wait'
# shellcheck disable=SC2016 # This is the inner test's own text.
expect_test 1 'expect_equal "$(ls missing)" "$(ls absent)"'
expect_test 0 'expect_silent true'
expect_test 1 'expect_silent false'
expect_test 1 'expect_silent cat here'
