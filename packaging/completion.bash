# Completion for whystall. It asks the program itself for commands, options, models and terms.
# shellcheck shell=bash

# Usage: _whystall_offer < WORDS
_whystall_offer() {
    local word
    while read -r word; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}

_whystall_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
}

# Usage: _whystall_value OPTION LINE_OF_HELP
_whystall_value() {
    local choices='[a-z]+(\|[a-z]+)+'
    if [[ $2 =~ $choices ]]; then
        _whystall_offer <<<"${BASH_REMATCH[0]//|/$'\n'}"
    elif [[ $2 == *=MODEL* ]]; then
        # The error for an unknown model lists the known ones.
        _whystall_offer < <("$program" explain ipc "$1" '?' 2>&1 | sed 's/.* are //; s/\. .*//; s/, /\n/g')
    elif [[ $2 =~ =(FILE|DIR|PATH) ]]; then
        _whystall_files
    fi
}

# Usage: _whystall_option_line OPTION; prints nothing unless it takes a value.
_whystall_option_line() {
    [[ $1 =~ ^-[-a-zA-Z]+$ ]] && grep -E -- "^ +($1, --[-a-z]+|(-., )?$1)=" <<<"$help"
}

# Sets "first" to the position of the first word that is neither an option nor its value.
_whystall_find_argument() {
    for ((first = 2; first < COMP_CWORD; first++)); do
        if [[ ${COMP_WORDS[first]} == -- ]]; then
            ((first++))
            return 0
        elif [[ ${COMP_WORDS[first]} != -?* ]]; then
            return 0
        elif [[ $(_whystall_option_line "${COMP_WORDS[first]}") ]]; then
            ((first++))
        fi
        # Bash splits words at these.
        while [[ ${COMP_WORDS[first]-} == [=:] || ${COMP_WORDS[first + 1]-} == [=:] ]]; do
            ((first++))
        done
    done
    [[ $first == "$COMP_CWORD" && $current != -* ]]
}

# Completes the command to be profiled, which starts at "first".
_whystall_target() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$first"
    elif [[ $first == "$COMP_CWORD" && $current != */* ]]; then
        _whystall_offer < <(compgen -c -- "$current")
    else
        _whystall_files
    fi
}

_whystall() {
    local program=${1/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
    local option=${COMP_WORDS[COMP_CWORD - 1]} help line first
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _whystall_offer < <("$program" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p'
            printf '%s\n' --help --version)
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null) || return 0
    [[ $current != = ]] || current=
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
    line=$(_whystall_option_line "$option")

    if [[ $help == *'COMMAND...]'* ]] && _whystall_find_argument; then
        _whystall_target
    elif [[ $line ]]; then
        _whystall_value "$option" "$line"
    elif [[ $current == -* ]]; then
        _whystall_offer < <(sed -nE 's/^ +(-., )?(--[-a-z]+).*/\2/p' <<<"$help")
    elif [[ $command == explain ]] && _whystall_find_argument && ((first == COMP_CWORD)); then
        _whystall_offer < <("$program" explain --format json | sed -nE 's/^    "(.*)",?$/\1/p')
    else
        _whystall_files
    fi
}

complete -F _whystall whystall
