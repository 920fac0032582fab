#include "cli/saved_options.h"

static struct when when_of(const char *option, const char *value)
{
	struct when when;

	if (!when_parse(value, &when))
		usage_error("--%s: '%s' is not one point in time; give one "
			    "like 14:02, '2026-03-01 14:02:30', "
			    "2026-03-01T13:02:30Z, or -10m from the end",
			    option, value);
	return when;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct saved_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		selection_options_init(&options->selection, &options->filters);
		state->child_inputs[0] = &options->selection;
	} else if (key == 'p') {
		add_pids(&options->filters.pids, value);
	} else if (key == OPTION_SINCE) {
		options->choice.since = when_of("since", value);
	} else if (key == OPTION_UNTIL) {
		options->choice.until = when_of("until", value);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ NULL, 0, NULL, 0,
			  "What to read (default: everything):", 1 },
			{ "pid", 'p', "PID[,PID...]", 0,
			  "These processes and their descendants", 1 },
			{ "since", OPTION_SINCE, "WHEN", 0,
			  "From 14:02, '2026-03-01 14:02:30', or -10m from the "
			  "end",
			  1 },
			{ "until", OPTION_UNTIL, "WHEN", 0, "Up to such a time",
			  1 },
			{ 0 },
		},
	.parser = parse_option,
	.children =
		(const struct argp_child[]){ { .argp = &common_filter_parser },
					     { 0 } },
};

const struct argp_child saved_children[] = { { .argp = &parser }, { 0 } };

struct input_choice saved_options_choice(const struct saved_options *options)
{
	struct input_choice choice = options->choice;
	uint32_t wanted = options->filters.wanted.runtimes;

	choice.pids.items = options->filters.pids.items;
	choice.pids.count = options->filters.pids.count;
	choice.runtimes = wanted == ALL_RUNTIMES ? 0 : wanted;
	choice.filter = options->filters.filter;
	return choice;
}

void saved_options_free(struct saved_options *options)
{
	selection_options_free(&options->selection);
}
