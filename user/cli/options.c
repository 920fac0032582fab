#include "cli/options.h"

#include <string.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define SMALLEST_ROTATION (64 * KIB)
#define USUALLY_KEPT 9
#define MOST_KEPT 999
#define LARGEST_RING_BYTES (1024 * MIB)

enum {
	OPTION_CSV = FIRST_OWN_OPTION,
	OPTION_RING_SIZE,
	OPTION_PROBE_FILES,
	OPTION_STACKS,
	OPTION_GARBAGE,
	OPTION_LISTEN,
	OPTION_ROTATE,
	OPTION_KEEP,
	OPTION_AS_ROOT
};

#define PROBE_FILES_OPTION                                                     \
	{                                                                      \
		"probe-files", OPTION_PROBE_FILES, NULL, 0,                    \
			"Probe files, not processes: short processes are "     \
			"complete, and thousands cost no more than one. This " \
			"can crash any process that runs those files under "   \
			"Valgrind or with its code moved to huge pages, and "  \
			"corrupts what git add or llvm-objcopy read from "     \
			"them",                                                \
			4                                                      \
	}

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0,
	  "What to trace (default: every process, now and later):", 1 },
	{ "pid", 'p', "PID[,PID...]", 0,
	  "These processes and their descendants", 1 },
	{ "duration", 'd', "TIME", 0, "Stop after this long", 1 },
	{ "as-root", OPTION_AS_ROOT, NULL, 0,
	  "Under sudo, run COMMAND as root, not as you", 1 },
	{ NULL, 0, NULL, 0, "What to show:", 2 },
	{ "interval", 'i', "TIME", 0,
	  "Length of a table block and a snapshot (1s)", 2 },
	{ "each", 'e', NULL, 0, "A line per pause in place of the table", 2 },
	{ "min-pause", 'm', "TIME", 0, "Leave shorter pauses out of -e and -w",
	  2 },
	{ "stacks", OPTION_STACKS, NULL, 0,
	  "Find the stack behind each pause (Python, Ruby, PHP, Go)", 2 },
	{ "garbage", OPTION_GARBAGE, NULL, 0,
	  "Find the types of the cyclic garbage (Python)", 2 },
	{ "json", OPTION_JSON, NULL, 0, "JSON Lines in place of text", 2 },
	{ "quiet", 'q', NULL, 0, "No table and no summary", 2 },
	{ NULL, 0, NULL, 0, "What to save (FILE may be -):", 3 },
	{ "csv", OPTION_CSV, "FILE", 0, "Append a snapshot every interval", 3 },
	{ "record", 'w', "FILE", 0,
	  "Write every pause; an old FILE becomes FILE.old", 3 },
	{ "rotate", OPTION_ROTATE, "SIZE", 0,
	  "With -w: append, and start a new FILE at this size", 3 },
	{ "keep", OPTION_KEEP, "COUNT", 0,
	  "With --rotate: keep FILE.1 to FILE.COUNT (9)", 3 },
	{ "listen", OPTION_LISTEN, "[HOST:]PORT", 0,
	  "Serve Prometheus metrics; a bare PORT is loopback", 3 },
	{ NULL, 0, NULL, 0, "How to probe:", 4 },
	{ "ring-size", OPTION_RING_SIZE, "SIZE", 0,
	  "Size of the ring buffer, 4K to 1G (4M)", 4 },
	PROBE_FILES_OPTION,
	{ 0 },
};

static const char documentation[] =
	"Times every garbage-collection pause in running programs, from "
	"outside.\v"
	"TIME is like 250us, 5ms, 1.5s, 2m or 1h. A bare number is seconds, "
	"but\n"
	"milliseconds for -m.\n\n"
	"Other commands, each with a --help of its own:\n"
	"  gctrace top              a live, full-screen view of the longest "
	"pauses\n"
	"  gctrace list             processes with a collector, and how each "
	"is traced\n"
	"  gctrace inspect FILE     the probes that gctrace would place in a "
	"binary\n"
	"  gctrace heap -p PID      what fills the heap of a Python or a Ruby\n"
	"  gctrace report FILE...   percentiles, causes and advice from saved "
	"files\n"
	"  gctrace diff OLD NEW     whether a change helped\n"
	"  gctrace check FILE...    whether saved files keep to a budget, for "
	"CI\n\n"
	"Examples:\n"
	"  sudo gctrace                        every process on the host\n"
	"  sudo gctrace -p 1234                a service and its workers\n"
	"  sudo gctrace -p 1234 -e -m 10ms     each pause of 10 ms or more\n"
	"  sudo gctrace -- python3 job.py      a command, from its first "
	"collection\n"
	"  sudo gctrace -q -i 1m --csv gc.csv  a snapshot every minute";

static const struct argp_option top_option_list[] = {
	{ NULL, 0, NULL, 0,
	  "What to trace (default: every process, now and later):", 1 },
	{ "pid", 'p', "PID[,PID...]", 0,
	  "These processes and their descendants", 1 },
	{ "duration", 'd', "TIME", 0, "Stop after this long", 1 },
	{ NULL, 0, NULL, 0, "What to show:", 2 },
	{ "interval", 'i', "TIME", 0,
	  "Time between updates (1s); the view covers 60", 2 },
	{ "stacks", OPTION_STACKS, NULL, 0,
	  "Find the stack behind each pause (Python, Ruby, PHP, Go)", 2 },
	{ "garbage", OPTION_GARBAGE, NULL, 0,
	  "Find the types of the cyclic garbage (Python)", 2 },
	{ NULL, 0, NULL, 0, "What to save:", 3 },
	{ "csv", OPTION_CSV, "FILE", 0, "Append a snapshot every interval", 3 },
	{ "record", 'w', "FILE", 0,
	  "Write every pause; an old FILE becomes FILE.old", 3 },
	{ "rotate", OPTION_ROTATE, "SIZE", 0,
	  "With -w: append, and start a new FILE at this size", 3 },
	{ "keep", OPTION_KEEP, "COUNT", 0,
	  "With --rotate: keep FILE.1 to FILE.COUNT (9)", 3 },
	{ "min-pause", 'm', "TIME", 0, "Leave shorter pauses out of -w", 3 },
	{ "listen", OPTION_LISTEN, "[HOST:]PORT", 0,
	  "Serve Prometheus metrics; a bare PORT is loopback", 3 },
	{ NULL, 0, NULL, 0, "How to probe:", 4 },
	{ "ring-size", OPTION_RING_SIZE, "SIZE", 0,
	  "Size of the ring buffer, 4K to 1G (4M)", 4 },
	PROBE_FILES_OPTION,
	/* Known only so that the refusal can say what to do. */
	{ "each", 'e', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "json", OPTION_JSON, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "quiet", 'q', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "as-root", OPTION_AS_ROOT, NULL, OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static const char top_documentation[] =
	"A live, full-screen view of the processes with the longest pauses.\v"
	"In the view, ? lists the keys and q quits.";

bool is_standard_output(const char *path)
{
	return path && !strcmp(path, "-");
}

/* The kernel takes only powers of two, and at least a page. */
static uint32_t ring_size_of(const char *value)
{
	uint32_t size = (uint32_t)getpagesize();
	int64_t bytes;

	if (!parse_size(value, &bytes) || !bytes || bytes > LARGEST_RING_BYTES)
		usage_error("--ring-size: '%s' is not a size from 4K to 1G; "
			    "give one like 16M",
			    value);
	while (size < bytes)
		size *= 2;
	return size;
}

static int64_t rotation_size_of(const char *value)
{
	int64_t bytes;

	if (!parse_size(value, &bytes) || bytes < SMALLEST_ROTATION)
		usage_error("--rotate: '%s' is not a size of 64K or more; give "
			    "one like 100M",
			    value);
	return bytes;
}

static int keep_count_of(const char *value)
{
	char *rest;
	long count = strtol(value, &rest, 10);

	if (*rest || count < 1 || count > MOST_KEPT)
		usage_error("--keep: '%s' is not a number of files from 1 to "
			    "%d; give one like 9",
			    value, MOST_KEPT);
	return (int)count;
}

static void take_command(struct options *options, struct argp_state *state)
{
	char **words = state->argv + state->next - 1;

	if (!state->quoted && strspn(*words, "0123456789") == strlen(*words))
		usage_error("unexpected '%s'; to trace a process, use -p %s",
			    *words, *words);
	if (!state->quoted)
		usage_error("'%s' is not one of gctrace's commands; to run and "
			    "trace a program, use gctrace -- %s",
			    *words, *words);
	options->tracer.command = words;
	state->next = state->argc;
}

static void check_combination(const struct options *options,
			      const struct argp_state *state)
{
	int on_standard_output = is_standard_output(options->csv_path) +
				 is_standard_output(options->record_path) +
				 options->json;

	if (state->quoted && !options->tracer.command)
		usage_error("no command follows --; give one, or leave -- out");
	if (options->tracer.command && options->tracer.pids.count)
		usage_error("-p and -- COMMAND exclude each other; give one of "
			    "them");
	if (options->rotate_bytes &&
	    (!options->record_path || is_standard_output(options->record_path)))
		usage_error(
			"--rotate is for a recording in a file; add -w FILE");
	if (options->keep && !options->rotate_bytes)
		usage_error("--keep is for a recording that is rotated; add "
			    "--rotate SIZE");
	if (on_standard_output > 1)
		usage_error("only one of --csv -, --record - and --json can "
			    "have standard output; give the others a file");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] =
			&options->selection;
		break;
	case 'p':
		add_pids(&options->tracer.pids, value);
		break;
	case 'd':
		options->duration_ns =
			duration_of("duration", value, SECOND, MILLISECOND);
		break;
	case 'i':
		options->interval_ns = duration_of("interval", value, SECOND,
						   SHORTEST_INTERVAL);
		break;
	case 'm':
		options->min_pause_ns =
			duration_of("min-pause", value, MILLISECOND, 0);
		break;
	case OPTION_CSV:
		options->csv_path = value;
		break;
	case 'w':
		options->record_path = value;
		break;
	case OPTION_LISTEN:
		if (!endpoint_parse(value, &options->endpoint))
			usage_error("--listen: '%s' is not an address; give "
				    "one like 9464, 0.0.0.0:9464 or [::1]:9464",
				    value);
		break;
	case OPTION_ROTATE:
		options->rotate_bytes = rotation_size_of(value);
		break;
	case OPTION_KEEP:
		options->keep = keep_count_of(value);
		break;
	case OPTION_RING_SIZE:
		options->tracer.ring_bytes = ring_size_of(value);
		break;
	case 'e':
		options->each = true;
		break;
	case OPTION_PROBE_FILES:
		options->tracer.probe_files = true;
		break;
	case OPTION_GARBAGE:
		options->tracer.wanted.garbage = true;
		break;
	case OPTION_STACKS:
		options->tracer.stacks = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_AS_ROOT:
		options->as_root = true;
		break;
	case ARGP_KEY_ARG:
		take_command(options, state);
		break;
	case ARGP_KEY_END:
		check_combination(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void refuse_in_top(bool given, const char *option)
{
	if (given)
		usage_error("top has the terminal to itself, and does not take "
			    "%s; use gctrace %s, without top",
			    option, option);
}

static error_t parse_top_option(int key, char *value, struct argp_state *state)
{
	const struct options *options = state->input;

	if (key == ARGP_KEY_ARG && !state->quoted)
		usage_error("unexpected '%s'; to choose processes, use -p PID "
			    "or --match REGEX",
			    value);
	refuse_in_top(key == ARGP_KEY_ARG || key == OPTION_AS_ROOT,
		      "-- COMMAND");
	refuse_in_top(key == 'e', "--each");
	refuse_in_top(key == 'q', "--quiet");
	refuse_in_top(key == OPTION_JSON, "--json");
	refuse_in_top(is_standard_output(options->csv_path), "--csv -");
	refuse_in_top(is_standard_output(options->record_path), "--record -");
	if (key == ARGP_KEY_END && options->min_pause_ns &&
	    !options->record_path)
		usage_error(
			"top shows every pause, and --min-pause is only for "
			"its recording; add -w FILE, or leave it out");
	return parse_option(key, value, state);
}

static const struct argp_child children[] = { { .argp = &filter_parser },
					      { .argp = &method_parser },
					      { 0 } };

static void parse_with(const struct argp *parser, const char *name,
		       struct options *options, int argc, char **argv)
{
	*options = (struct options){ .interval_ns = SECOND };
	selection_options_init(&options->selection, &options->tracer);
	parse_arguments(parser, name, argc, argv, options);
	options->keep = options->keep ?: USUALLY_KEPT;
	sudo_user_find(&options->sudo_user);
	options->tracer.run_as = options->as_root ? NULL : &options->sudo_user;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp parser = { .options = option_list,
					    .parser = parse_option,
					    .args_doc = "[-- COMMAND [ARG...]]",
					    .doc = documentation,
					    .children = children };

	parse_with(&parser, "gctrace", options, argc, argv);
}

void options_parse_top(struct options *options, int argc, char **argv)
{
	static const struct argp parser = { .options = top_option_list,
					    .parser = parse_top_option,
					    .doc = top_documentation,
					    .children = children };

	parse_with(&parser, "gctrace top", options, argc, argv);
	options->full_screen = true;
}

void options_free(struct options *options)
{
	selection_options_free(&options->selection);
	sudo_user_free(&options->sudo_user);
}
