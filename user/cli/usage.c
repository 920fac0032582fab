#include "cli/usage.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "cli/commands.h"
#include "trace/kernel/cgroup.h"

/* packaging.mk reads this line. */
#define VERSION "0.1.0"

void usage_error(const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	log_line("%s", message);
	exit(EXIT_USAGE);
}

int64_t duration_of(const char *option, const char *value, int64_t bare_unit,
		    int64_t least)
{
	int64_t ns;

	if (!parse_duration(value, bare_unit, &ns))
		usage_error("--%s: '%s' is not a time; give one like 250us, "
			    "5ms, 1.5s, 2m or 1h",
			    option, value);
	if (ns < least)
		usage_error("--%s: %s is too short; give at least %s", option,
			    value, duration_label(least).text);
	return ns;
}

/* The caller frees the result. */
static char *runtime_names_after(const char *words)
{
	struct text names = { 0 };

	for (size_t i = 0; i < runtime_count; i++)
		text_addf(&names, "%s%s", i ? ", " : words, runtimes[i]->name);
	return names.data;
}

static uint32_t runtime_bit(const char *name, size_t length)
{
	/* Not ALL_RUNTIMES, the default, under which a runtime with hot probes
	 * is only sampled on the whole host. */
	if (length == strlen("all") && !strncasecmp(name, "all", length))
		return (1U << runtime_count) - 1;
	for (size_t i = 0; i < runtime_count; i++)
		if (strlen(runtimes[i]->name) == length &&
		    !strncasecmp(name, runtimes[i]->name, length))
			return 1U << i;
	usage_error("--runtime: '%.*s' is not a runtime; choose from %s",
		    (int)length, name, runtime_names_after(""));
}

static void add_runtimes(uint32_t *wanted, const char *list)
{
	if (*wanted == ALL_RUNTIMES)
		*wanted = 0;
	do {
		size_t length = strcspn(list, ",");

		*wanted |= runtime_bit(list, length);
		list += length;
	} while (*list++);
}

static void set_pattern(const regex_t **slot, regex_t *compiled,
			const char *option, const char *pattern)
{
	char reason[128];
	int error;

	if (*slot)
		usage_error("--%s is given twice; join the patterns with |",
			    option);
	error = regcomp(compiled, pattern, MATCH_FLAGS);
	if (error) {
		regerror(error, compiled, reason, sizeof(reason));
		usage_error(
			"--%s: '%s' is not an extended regular expression: %s",
			option, pattern, reason);
	}
	*slot = compiled;
}

static void set_container(struct process_filter *filter, const char *name)
{
	if (filter->container)
		usage_error("--container is given twice; give one, or choose "
			    "with --match");
	if (!*name)
		usage_error("--container: the name is empty; give a "
			    "container's name, its pod or its id");
	filter->container = name;
}

static void set_cgroup(struct selection_options *selection, const char *given)
{
	struct problem problem;

	if (selection->cgroup)
		usage_error("--cgroup is given twice; name a cgroup that holds "
			    "both");
	selection->tracer->filter.cgroup = selection->cgroup =
		cgroup_resolve(given, &problem);
	if (!selection->cgroup)
		usage_error("--cgroup: %s", problem.text);
}

static enum method method_named(const char *name)
{
	if (!strcmp(name, "code"))
		return METHOD_CODE;
	if (!strcmp(name, "sample"))
		return METHOD_SAMPLE;
	if (strcmp(name, "usdt") != 0)
		usage_error("--method: '%s' is not a method; choose code, usdt "
			    "or sample",
			    name);
	return METHOD_USDT;
}

static error_t parse_common_filter(int key, char *value,
				   struct argp_state *state)
{
	struct selection_options *selection = state->input;
	struct process_filter *filter = &selection->tracer->filter;

	if (key == 'r')
		add_runtimes(&selection->tracer->wanted.runtimes, value);
	else if (key == OPTION_MATCH)
		set_pattern(&filter->match, &selection->match, "match",
			    filter->pattern = value);
	else if (key == OPTION_EXCLUDE)
		set_pattern(&filter->exclude, &selection->exclude, "exclude",
			    value);
	else if (key == OPTION_CONTAINER)
		set_container(filter, value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static error_t parse_selection(int key, char *value, struct argp_state *state)
{
	struct selection_options *selection = state->input;

	if (key == ARGP_KEY_INIT && state->child_inputs)
		state->child_inputs[0] = selection;
	else if (key == OPTION_CGROUP)
		set_cgroup(selection, value);
	else if (key == OPTION_METHOD)
		selection->tracer->wanted.method = method_named(value);
	else if (key == OPTION_DEEP)
		selection->tracer->wanted.deep = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* The shells' completions take the names from here. */
static char *complete_help(int key, const char *help, void *input)
{
	(void)input;
	return key == 'r' ? runtime_names_after(help) : (char *)help;
}

const struct argp common_filter_parser = {
	.options =
		(const struct argp_option[]){
			{ "runtime", 'r', "LIST", 0,
			  "Only these, with commas between: ", 1 },
			{ "match", OPTION_MATCH, "REGEX", 0,
			  "Only processes whose command line matches", 1 },
			{ "exclude", OPTION_EXCLUDE, "REGEX", 0,
			  "Leave out those whose command line matches", 1 },
			{ "container", OPTION_CONTAINER, "NAME", 0,
			  "Only this container: its name, pod or id", 1 },
			{ 0 },
		},
	.parser = parse_common_filter,
	.help_filter = complete_help,
};

const struct argp filter_parser = {
	.options =
		(const struct argp_option[]){
			{ "cgroup", OPTION_CGROUP, "PATH", 0,
			  "Only processes in this cgroup or below it", 1 },
			{ 0 },
		},
	.parser = parse_selection,
	.children =
		(const struct argp_child[]){ { .argp = &common_filter_parser },
					     { 0 } },
};

const struct argp method_parser = {
	.options =
		(const struct argp_option[]){
			{ "method", OPTION_METHOD, "code|usdt|sample", 0,
			  "Force a way of tracing (default: the best probes). "
			  "sample sets no breakpoint and costs far less, but "
			  "estimates the times",
			  4 },
			{ "deep", OPTION_DEEP, NULL, 0,
			  "Add the exact counts that slow the target", 4 },
			{ 0 },
		},
	.parser = parse_selection,
};

void selection_options_init(struct selection_options *selection,
			    struct tracer_options *tracer)
{
	*tracer =
		(struct tracer_options){ .wanted = { .runtimes = ALL_RUNTIMES },
					 .ring_bytes = DEFAULT_RING_BYTES };
	*selection = (struct selection_options){ .tracer = tracer };
}

void selection_options_free(struct selection_options *selection)
{
	if (selection->tracer->filter.match)
		regfree(&selection->match);
	if (selection->tracer->filter.exclude)
		regfree(&selection->exclude);
	free(selection->cgroup);
	VECTOR_FREE(&selection->tracer->pids);
}

struct invocation {
	const char *name;
	void *input;
};

static error_t parse_common(int key, char *value, struct argp_state *state)
{
	const struct invocation *invocation = state->input;

	(void)value;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = invocation->input;
		return 0;
	case 'v':
		log_set_verbose(true);
		return 0;
	case 'h':
		argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP,
			  (char *)invocation->name);
		exit(0);
	case 'V':
		puts("gctrace " VERSION);
		exit(0);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void parse_arguments(const struct argp *parser, const char *name, int argc,
		     char **argv, void *input)
{
	static const struct argp_option common[] = {
		{ "verbose", 'v', NULL, 0,
		  "Say what is probed, and what that cost", -1 },
		{ "version", 'V', NULL, 0, "Print the version", -1 },
		{ "help", 'h', NULL, 0, "Print this help", -1 },
		{ 0 },
	};
	const struct argp_child children[] = { { .argp = parser }, { 0 } };
	const struct argp whole = { .options = common,
				    .parser = parse_common,
				    .children = children };
	struct invocation invocation = { name, input };
	char complaint[512] = "";
	FILE *usual = stderr;
	error_t error;

	/* Only getopt knows which option is wrong, and it tells only stderr. */
	stderr = fmemopen(complaint, sizeof(complaint) - 1, "w");
	argv[0] = "gctrace";
	error = argp_parse(&whole, argc, argv,
			   ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_EXIT, NULL,
			   &invocation);
	fclose(stderr);
	stderr = usual;
	if (error) {
		const char *words = complaint + strcspn(complaint, " ");

		words += strspn(words, " ");
		usage_error("%.*s; see %s --help", (int)strcspn(words, "\n"),
			    words, name);
	}
}

/* Reads the process id at the start of a string. Returns what follows it, or
 * NULL if there is none. */
static const char *parse_pid(const char *string, int64_t *pid)
{
	const size_t max_digits = 9;
	size_t digits = strspn(string, "0123456789");

	*pid = strtol(string, NULL, 10);
	return digits && digits <= max_digits ? string + digits : NULL;
}

void add_pids(pid_list *pids, const char *list)
{
	/* Spaces and newlines too, for -p "$(pidof ruby)". */
	static const char separators[] = ", \n";
	const char *rest = list;

	do {
		int64_t pid;

		rest = parse_pid(rest, &pid);
		if (!rest || !pid || (*rest && !strchr(separators, *rest)))
			usage_error("--pid: '%s' is not a list of process ids; "
				    "give one like 1234 or 1234,1240, or use "
				    "--match for a name",
				    list);
		VECTOR_PUSH(pids, (uint32_t)pid);
		rest += strspn(rest, separators);
	} while (*rest);
}

int print_and_free(struct text *text)
{
	bool failed = fputs(text_string(text), stdout) < 0 || fflush(stdout);

	if (failed)
		log_line("cannot write to standard output: %s",
			 strerror(errno));
	text_free(text);
	return failed;
}
