/* gctrace diff: did the change help? */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/usage.h"
#include "input/input.h"
#include "output/text/comparison.h"

#define OPTION_LONG FIRST_OWN_OPTION

struct diffing {
	char *paths[SIDES];
	int64_t long_ns;
	bool json;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct diffing *diffing = state->input;

	if (key == OPTION_JSON)
		diffing->json = true;
	else if (key == OPTION_LONG)
		diffing->long_ns =
			duration_of("long", value, MILLISECOND, MICROSECOND);
	else if (key == ARGP_KEY_ARG && state->arg_num < SIDES)
		diffing->paths[state->arg_num] = value;
	else if (key == ARGP_KEY_ARG ||
		 (key == ARGP_KEY_END && !diffing->paths[AFTER]))
		usage_error("diff takes two files: one from before the change, "
			    "and one from after");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ "json", OPTION_JSON, NULL, 0,
			  "One JSON object in place of text", 0 },
			{ "long", OPTION_LONG, "TIME", 0,
			  "Pauses from this length on are long (10ms)", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.args_doc = "BEFORE AFTER",
	.doc = "Compares two recordings, snapshot files or Ark GC logs. "
	       "Processes are matched by their command. Needs no root.\v"
	       "Examples:\n"
	       "  gctrace diff before.csv after.csv\n"
	       "  gctrace diff --json --long 50ms before.csv after.csv",
};

static int print_comparison(const struct diffing *diffing,
			    const struct report reports[SIDES])
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);
	struct comparison comparison;
	struct text text = { 0 };

	comparison_make(&comparison, reports, diffing->long_ns);
	if (diffing->json)
		comparison_add_json(&text, &comparison);
	else
		comparison_add_text(&text, &terminal, &comparison);
	comparison_free(&comparison);
	return print_and_free(&text);
}

int command_diff(int argc, char **argv)
{
	struct diffing diffing = { .long_ns = 10 * MILLISECOND };
	struct report reports[SIDES] = { 0 };
	struct problem problem;
	int failed = 0;

	parse_arguments(&parser, "gctrace diff", argc, argv, &diffing);
	for (int side = 0; side < SIDES && !failed; side++)
		failed = input_read(
			&(struct input_request){ &diffing.paths[side], 1,
						 UNKNOWN, NULL },
			&reports[side], &problem);
	if (failed)
		log_line("%s", problem.text);
	else
		failed = print_comparison(&diffing, reports);
	for (int side = 0; side < SIDES; side++)
		report_free(&reports[side]);
	return failed != 0;
}
