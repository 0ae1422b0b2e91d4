# shellcheck shell=bash
# Completes Kuntur's commands and options, and otherwise file names.

_kuntur() {
    local file choices
    file=$(realpath "${BASH_SOURCE[0]}")
    choices=$("${file%/*}/../../kuntur/choices" "${COMP_WORDS[@]:0:COMP_CWORD+1}")
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}")
}

# This file is also linked under each of HTCondor's names, and serves the one that it was loaded by.
complete -o default -F _kuntur "${BASH_SOURCE[0]##*/}"
