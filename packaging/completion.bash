# shellcheck shell=bash
# Completes commands and options from what the program's own help lists, and otherwise file names.

_kuntur() {
    local word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") choices=
    if [[ ${command[0]##*/} == kuntur ]] && ((COMP_CWORD == 1)); then
        choices=$("${command[@]}" help 2>/dev/null | awk '/^  / { print $1 }')
    elif [[ $word == -* ]]; then
        [[ ${command[0]##*/} != kuntur ]] || command+=("${COMP_WORDS[1]}")
        choices=$("${command[@]}" -help 2>/dev/null </dev/null | grep -oE '(^ +|, )-[A-Za-z][A-Za-z0-9_-]*' | tr -d ' ,')
        [[ $word != --* ]] || choices=-${choices//$'\n'/ -}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# This file is also linked under each of HTCondor's names, and serves the one that it was loaded by.
complete -o default -F _kuntur "${BASH_SOURCE[0]##*/}"
