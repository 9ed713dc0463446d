#!/usr/bin/env bash
# Settings come from the config file and from variables, which win.
# shellcheck disable=SC2016,SC2088 # The config file's own text.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
expect_equal "$(syclink config max_size)" 10G
long=$PWD/$(printf 'folder/%.0s' {1..40})cache
printf '\357\273\277# mine\r\n[syclink]\r\n  Max-Size = 1.5 GB # plenty\r\njobs=3\r\ndir = "%s"\r\n' "$long" \
    >"$SYCLINK_CONFIG"
expect_equal "$(SYCLINK_DIR='' syclink config dir)" "$long"
expect_equal "$(SYCLINK_JOBS=5 syclink config jobs)" 5
expect_equal "$(counter store_max_bytes)" 1610612736
expect_equal "$(syclink status --json | jq .job_limit)" 3

# A shared daemon's file stays readable by its group.
chmod 640 "$SYCLINK_CONFIG"
syclink config jobs 7
expect_equal "$(stat -c %a "$SYCLINK_CONFIG")" 640
expect_equal "$(syclink config jobs)" 7
expect_in "$SYCLINK_CONFIG" '# mine'
expect_status 1 syclink config jobs many

echo 'max_size = lots' >"$SYCLINK_CONFIG"
expect_error "$SYCLINK_CONFIG:1: max_size must be a size" a.bc
syclink config max_size 1G
echo 'colour = blue' >>"$SYCLINK_CONFIG"
expect_status 0 syclink config
expect_in errors "unknown setting 'colour'"
SYCLINK_DISABLE=perhaps expect_error 'SYCLINK_DISABLE: disable must be on or off' a.bc

# Paths may have ~ and variables. A relative one starts from the file, so every directory gets the same store.
unset SYCLINK_DIR
export HOME="$work/my home" PART=part
expect_read() {
    echo "$1 = $2" >"$SYCLINK_CONFIG"
    expect_equal "$(syclink config "$1")" "$3"
}
expect_unreadable() {
    echo "dir = $1" >"$SYCLINK_CONFIG"
    expect_error "$SYCLINK_CONFIG:1: dir $2" a.bc
}
for key in dir socket remote_token_file remote_password_file remote_ca_file; do
    expect_read "$key" '$HOME/${PART}s/$$1' "$HOME/parts/\$1"
    expect_read "$key" '~/x' "$HOME/x"
    expect_read "$key" x "$(realpath "$work")/x"
done
for key in ignored_paths toolchains; do expect_read "$key" '~/a:/b/$PART' "$HOME/a:/b/part"; done
expect_read executor_program '~/syclinkd' "$HOME/syclinkd"
expect_read executor 'sh -c "$0"' 'sh -c "$0"'
mkdir "$HOME"
ln -s "$(type -P echo)" "$HOME/launcher"
echo 'compiler_launcher = ~/launcher $PART' >"$SYCLINK_CONFIG"
expect_equal "$(syclink cc -c a.c)" '$PART cc -c a.c'

expect_unreadable '~other/x' "cannot name another user's home"
expect_unreadable '${PART:-x}' 'may have $NAME'
expect_unreadable '$ABSENT/x' 'needs the variable ABSENT'
expect_equal "$(SYCLINK_DIR='$HOME/x' syclink config dir)" "$HOME/x"
expect_equal "$(SYCLINK_DIR='/a$b' syclink config dir)" '/a$b'
expect_status 1 syclink config dir '$ABSENT'
mkdir 'a$b'
(cd 'a$b' && syclink config dir store)
expect_equal "$(syclink config dir)" "$(pwd -P)/a\$b/store"
