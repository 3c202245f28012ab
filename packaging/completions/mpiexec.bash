#!/usr/bin/env bash
# Completion for Starling's mpiexec. It learns the options from --help, and serves the command that this file is named
# for, so that another MPI's mpiexec is left alone.

_starling_mpiexec() {
  local current=$2 line spelling word words parts='' wanted='' in_program=''
  local -A values=()
  while IFS= read -r line; do
    if [[ $line =~ ^\ \ ((-[^ ,]+,\ )*-[^ ]+)\ ([^ ]+(\ [^ ]+)*)? ]]; then
      for spelling in ${BASH_REMATCH[1]//,/}; do values[$spelling]=${BASH_REMATCH[3]}; done
    elif [[ $line =~ ^PART\ is\ one\ of:\ (.*)\.$ ]]; then
      parts=${BASH_REMATCH[1]//,/}
    fi
  done < <("${1/#\~/$HOME}" --help 2>/dev/null)

  # COMP_WORDS is split at ":" and "=" too. The last word is the one that is being typed, even if that is empty.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}x"
  for word in "${words[@]:1:${#words[@]}-2}"; do
    if [[ $wanted == *"NAME VALUE" && $word != *=* ]]; then
      wanted=VALUE
    elif [[ -n $wanted ]]; then
      wanted=
    elif [[ $word == : ]]; then
      in_program=
    elif [[ -z $in_program && $word == -* ]]; then
      word=${word/#--/-}
      wanted=${values[$word]-${values[-$word]-}}
    else
      in_program=yes
    fi
  done

  local source
  case $in_program,$wanted,$current in
    ,PART*) source=(-W "$parts none") ;;
    ,*PART*,*) source=(-W "$parts slot") ;;
    ,ORDER*) source=(-W "$parts slot fill span") ;;
    ,FOLDER*) source=(-d) && compopt -o filenames 2>/dev/null ;;
    ,HOST*) source=(-A hostname) ;;
    ,,-*) source=(-W "${!values[*]}") ;;
    ,,*/*) return 0 ;;
    ,,?*) source=(-c) ;;
    *) return 0 ;;
  esac
  mapfile -t COMPREPLY < <(compgen "${source[@]}" -- "$current")
}

complete -o default -F _starling_mpiexec "${BASH_SOURCE[0]##*/}"
