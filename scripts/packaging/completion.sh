# shellcheck shell=bash
# Completion for rpcscope. Subcommands, options and the kinds of their values are read from --help.

_rpcscope_offer() { # COMPGEN-OPTION...
    mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_rpcscope_offer_paths() { # -f | -d
    compopt -o filenames 2>/dev/null
    _rpcscope_offer "$1"
}

# Not compgen -W, which would expand a name that any user can choose.
_rpcscope_offer_process_names() {
    local file name
    for file in /proc/[0-9]*/comm; do
        read -r name 2>/dev/null <"$file" || continue
        [[ $name == "${COMP_WORDS[COMP_CWORD]}"* && $name != *[^[:alnum:]._-]* ]] && COMPREPLY+=("$name")
    done
}

_rpcscope_offer_value() { # OPTION VALUE-NAME
    local processes
    case $1:$2 in
    *:FILE) _rpcscope_offer_paths -f ;;
    *:DIR) _rpcscope_offer_paths -d ;;
    *:PID) processes=(/proc/[0-9]*) && _rpcscope_offer -W "${processes[*]#/proc/}" ;;
    --comm:*) _rpcscope_offer_process_names ;;
    esac
}

_rpcscope() {
    local program=${1/#\~\//$HOME/} previous=${COMP_WORDS[COMP_CWORD - 1]} subcommand=() words=()
    local index help line names
    COMPREPLY=()
    for ((index = 2; index < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
        return
    done

    ((COMP_CWORD == 1)) || subcommand=("${COMP_WORDS[1]}")
    help=$("$program" "${subcommand[@]}" --help 2>/dev/null) || return
    while IFS= read -r line; do
        if [[ $line =~ ^\ \ (-[-a-z0-9,]+)(\ ([A-Z]+))? ]]; then
            IFS=, read -ra names <<<"${BASH_REMATCH[1]}"
            words+=("${names[@]}")
            if [[ -n ${BASH_REMATCH[3]} && " ${names[*]} " == *" $previous "* ]]; then
                _rpcscope_offer_value "$previous" "${BASH_REMATCH[3]}"
                return
            fi
        elif ((COMP_CWORD == 1)) && [[ $line =~ ^\ \ ([a-z]+)\ \  ]]; then
            words+=("${BASH_REMATCH[1]}")
        fi
    done <<<"$help"

    if [[ $help == *$'\nPositionals:'* && ${COMP_WORDS[COMP_CWORD]} != -* ]]; then
        _rpcscope_offer_paths -f
    else
        _rpcscope_offer -W "${words[*]}"
    fi
}

complete -F _rpcscope rpcscope
