#compdef filprove
# The program itself says what may come next. When it says nothing, offer files.
local -a choices=(${(f)"$($words[1] --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#choices )); then compadd -a choices; else _files; fi
