# shellcheck shell=bash
# The program itself says what may come next. When it says nothing, bash offers files.
_filprove() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _filprove filprove
