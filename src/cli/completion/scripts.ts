// Each script hands the line up to the cursor to `lading __complete`, so it never goes stale. The answer is `files`,
// `folders` or `words`, and then a line for each word, with a tab before its description. After `--flag=` the words are
// the flag's values alone.

const bash = `_lading() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <(lading __complete -- "\${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
  esac
}
complete -F _lading lading`;

const zsh = `#compdef lading
_lading() {
  local -a answer
  answer=("\${(@f)$(lading __complete -- "\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
  local kind=$answer[1]
  answer=("\${(@)\${(@)answer[2,-1]//:/\\\\:}/$'\\t'/:}")
  compset -P 1 '--*='
  case $kind in
    files) _files ;;
    folders) _files -/ ;;
    *) _describe lading answer ;;
  esac
}
if [[ $funcstack[1] == _lading ]]; then _lading; else compdef _lading lading; fi`;

const fish = `function __lading_complete
    set -l answer (lading __complete -- (commandline -cp | string collect) 2>/dev/null)
    set -l flag (commandline -ct | string match -r -- '^--[^=]*=')
    set -l value (commandline -ct | string replace -r -- '^--[^=]*=' '')
    switch "$answer[1]"
        case files
            set answer (__fish_complete_path "$value")
        case folders
            set answer (__fish_complete_directories "$value")
        case '*'
            set answer $answer[2..]
    end
    for word in $answer
        printf '%s%s\\n' "$flag" $word
    end
end
complete -c lading -f -a '(__lading_complete)'`;

export const SCRIPTS = { bash, zsh, fish };
