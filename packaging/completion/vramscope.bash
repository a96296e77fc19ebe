# shellcheck shell=bash
# The program lists what can come next. Where it lists nothing, file names do.
_vramscope() {
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _vramscope vramscope
