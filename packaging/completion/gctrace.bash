# shellcheck shell=bash
# Completion for gctrace. Options, runtimes and formats come from its --help.

_gctrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Completes the last item of a list with commas.
_gctrace_offer_in_list() {
	local last=${cur##*,}
	mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$1" -- "$last")
}

# Takes an option's line of the help.
_gctrace_value() {
	local choices
	case $1 in
	*--runtime=*) _gctrace_offer_in_list "$(tr , ' ' <<<"${1##*: }")" ;;
	*--format=*)
		choices=$(sed 's/.*FORMAT//; s/(default)//; s/,\| or / /g' <<<"$1")
		_gctrace_offer "$choices"
		;;
	*--method=*) _gctrace_offer 'code usdt sample' ;;
	*--pid=*) _gctrace_offer_in_list "$(cd /proc && compgen -G '[0-9]*')" ;;
	*--cgroup=*)
		cur=${cur:-/sys/fs/cgroup/}
		_filedir -d
		;;
	*=FILE* | *=OUT*) _filedir ;;
	esac
}

_gctrace() {
	local commands='top list inspect heap report diff check'
	# shellcheck disable=SC2034
	local cur prev words cword split command='' options line i
	_init_completion -s || return

	[[ $cword -gt 1 && " $commands " == *" ${words[1]} "* ]] && command=${words[1]}
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ -z $command && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	options=$(ARGP_HELP_FMT=rmargin=500 "${1/#\~/$HOME}" ${command:+"$command"} --help 2>/dev/null |
		grep -E '^  (-., |    )--')
	while read -r line; do
		if [[ $prev == -* && ($line == "$prev, --"*=* || " $line" == *" $prev="*) ]]; then
			_gctrace_value "$line"
			return
		fi
	done < <(grep -E '^.{6}--[a-z0-9-]+=' <<<"$options")

	if [[ $cur != -* && $command =~ ^(inspect|report|diff|check)$ ]]; then
		_filedir
	elif [[ $cur != -* && $cword == 1 ]]; then
		_gctrace_offer "$commands"
	else
		_gctrace_offer "$(sed -E 's/^.{6}(--[a-z0-9-]+).*/\1/' <<<"$options")"
	fi
}

complete -F _gctrace gctrace
