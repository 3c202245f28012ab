#!/usr/bin/env bash
# Completion for `starling`. It learns the subcommands and their options from --help.

_starling() {
  local current=$2 line words=() asked=("${1/#\~/$HOME}")
  ((COMP_CWORD == 1)) || asked+=("${COMP_WORDS[1]}")
  while IFS= read -r line; do
    if [[ $current == -* && $line =~ ^\ +(-[a-zA-Z],\ *)?(--[a-z-]+) ]]; then
      words+=("${BASH_REMATCH[2]}")
    elif ((COMP_CWORD == 1)) && [[ $line =~ ^\ \ ([a-z]+)\ \  ]]; then
      words+=("${BASH_REMATCH[1]}")
    fi
  done < <("${asked[@]}" --help 2>/dev/null)
  mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
}

complete -o default -F _starling starling
