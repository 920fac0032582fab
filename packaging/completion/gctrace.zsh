#compdef gctrace
# Options, runtimes and formats come from gctrace's --help.

local program=${(Q)${words[1]/#\~/$HOME}} command line name text action
local MATCH MBEGIN MEND
local -a match mbegin mend specs subcommands=(
	'top:watch processes, sorted by their longest pause'
	'list:list processes with a collector, and how each is traced'
	'inspect:show the probes that would be placed in a binary'
	'heap:count the objects in a running Python or Ruby'
	'report:give percentiles, causes and advice from saved files'
	'diff:say whether a change helped'
	'check:hold saved files to a budget'
)

if (( CURRENT > 2 && ${subcommands[(I)${(b)words[2]}:*]} )); then
	command=$words[2]
	shift words
	(( CURRENT-- ))
fi

local -i dashes=${words[(i)--]}
if [[ -z $command ]] && (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi

for line in ${(f)"$(ARGP_HELP_FMT=rmargin=500 $program $command --help 2>/dev/null)"}; do
	[[ $line =~ '^  (-., |    )(--[a-z0-9-]+)(=[^ ]+)? +(.*)' ]] || continue
	name=$match[2] text=$match[4]
	case $name$match[3] in
	--runtime=*) action=":runtime:_sequence compadd - ${${text##*: }//,/}" ;;
	--format=*) action=":format:(${${${text/\(default\)/}//,/}/ or / })" ;;
	--method=*) action=':method:(code usdt sample)' ;;
	--pid=*) action=':process:_sequence compadd - /proc/<->(N\:t)' ;;
	--cgroup=*) action=':cgroup:_directories' ;;
	*=FILE | *=OUT) action=':file:_files' ;;
	*=*) action=":${${match[3]#=}//:/\\:}: " ;;
	*) action= ;;
	esac
	text="[${text//\]/\\]}]"
	specs+=("$name${action:+=}$text$action")
	[[ $match[1] == -* ]] && specs+=("${match[1]%, }${action:++}$text$action")
done

case $command in
inspect) specs+=(':binary:_files') ;;
report | check) specs+=('*:saved file:_files') ;;
diff) specs+=(':before:_files' ':after:_files') ;;
'') (( CURRENT == 2 )) && specs+=(':command:{_describe command subcommands}') ;;
esac
_arguments -s $specs
