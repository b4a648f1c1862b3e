# The program itself says what may come next. When it says nothing, offer files.
function __filprove_choices
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    $words[1] --complete $words[2..] "$last" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$last"
end
complete -c filprove -f -a '(__filprove_choices)'
