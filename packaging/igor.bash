# Bash completion for igor. Commands, options and their values are read from --help, so they cannot go stale.
# shellcheck shell=bash

_igor_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$current")
}

# The ids of the groups in the folder that the command line names.
_igor_groups() {
    local folder=igor-out i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -o || ${COMP_WORDS[i]} == --output ]] || continue
        folder=${COMP_WORDS[i + 1]}
        [[ $folder == = ]] && folder=${COMP_WORDS[i + 2]}
    done
    "$igor" report -o "${folder/#\~/$HOME}" 2>/dev/null | sed -nE 's/^([0-9a-f]{6,}) .*/\1/p' | sort -u
}

# The values that an option's line of --help lists, as in "text (default), tsv or json".
_igor_choices() {
    "$igor" "$command" --help 2>/dev/null |
        sed -nE "s/^ +$1 [A-Z]+ +//; T; s/\([^)]*\)|,| or | [a-z]+:N/ /g; p"
}

_igor_group_operand() {
    case " ${COMP_WORDS[*]:2:COMP_CWORD-2} " in
    *" split ") _igor_offer "$(_igor_groups)" ;;
    *" split "*) ;;
    *" merge "* | *" ignore "*) _igor_offer "$(_igor_groups)" ;;
    *) _igor_offer merge split ignore ;;
    esac
}

# Where this offers nothing, bash completes file names.
_igor() {
    local igor=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]}
    COMPREPLY=()
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && return
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        _igor_offer --help --version "$("$igor" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
        return
    fi
    case $command,${previous//,},${current:0:1} in
    *,--format,* | *,--method,*) _igor_offer "$(_igor_choices "$previous")" ;;
    verify,--group,*) _igor_offer "$(_igor_groups)" ;;
    debug,--debugger,*) _igor_offer gdb lldb ;;
    *,-o,* | *,--output,* | fix,--source,* | fix,--build,* | fix,--with,*) ;;
    *,*,-*)
        _igor_offer "$("$igor" "$command" --help 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z_-]+) .*/\2/p')"
        ;;
    show,* | debug,* | fix,*) _igor_offer "$(_igor_groups)" ;;
    group,*) _igor_group_operand ;;
    esac
}

complete -o default -F _igor igor
