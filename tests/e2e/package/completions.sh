#!/usr/bin/env bash
# Completion in bash and in a real zsh.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
command -v zsh >/dev/null || skip "needs zsh: run scripts/setup --tests"
cmake --install "$build" --prefix prefix >/dev/null
# shellcheck source=packaging/completion.bash
. prefix/share/bash-completion/completions/syclink

in_bash() {
    COMP_WORDS=(syclink "$@") COMP_CWORD=$#
    _syclink syclink 2>/dev/null || true
    echo "${COMPREPLY[*]}"
}
expect_equal "$(in_bash sta)" 'stats status start'
expect_equal "$(in_bash stats --)" '--json --prometheus --zero'
expect_equal "$(in_bash link a.bc --mod)" '--module-split-mode='
expect_equal "$(in_bash config remote_r)" remote_read_only
expect_silent in_bash link a.b

# in_zsh TYPED: the line after a tab.
in_zsh() {
    # shellcheck disable=SC2016 # For zsh.
    timeout 30 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "fpath=($PWD/prefix/share/zsh/site-functions \$fpath); autoload compinit; compinit -uD"
        zpty -w shell "bindkey -e; save() { print -r -- \$BUFFER >line; exit }; zle -N save; bindkey ^X save; echo re\$((1))dy"
        zpty -r shell ignored "*re1dy*"
        zpty -wn shell "$1"$'"'\t\C-X'"'
        while zpty -r shell ignored; do :; done' - "$1"
    xargs <line
}
touch input.bc
expect_equal "$(in_zsh 'syclink expl')" 'syclink explain'
expect_equal "$(in_zsh 'syclink stats --pro')" 'syclink stats --prometheus'
expect_equal "$(in_zsh 'syclink link --allow')" 'syclink link --allow-undefined'
expect_equal "$(in_zsh 'syclink config remote_r')" 'syclink config remote_read_only'
expect_equal "$(in_zsh 'syclink link inp')" 'syclink link input.bc'
