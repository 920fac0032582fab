/* gctrace diff: did the change help? */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/saved_options.h"
#include "output/diff/comparison.h"

enum {
	OPTION_LONG = FIRST_OWN_OPTION,
	OPTION_PAIR
};

struct diffing {
	char *paths[SIDES];
	struct saved_options saved;
	struct comparison_request request;
	bool json;
};

static struct pairing pairing_of(char *value)
{
	char *sign = strchr(value, '=');

	if (!sign || sign == value || !sign[1])
		usage_error("--pair: '%s' is not two workloads; give them as "
			    "BEFORE=AFTER",
			    value);
	*sign = '\0';
	return (struct pairing){ { value, sign + 1 } };
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct diffing *diffing = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &diffing->saved;
	else if (key == OPTION_REDACT)
		diffing->saved.choice.redact = true;
	else if (key == OPTION_PAIR)
		VECTOR_PUSH(&diffing->request.pairings, pairing_of(value));
	else if (key == OPTION_JSON)
		diffing->json = true;
	else if (key == OPTION_LONG)
		diffing->request.long_ns =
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
			{ "pair", OPTION_PAIR, "BEFORE=AFTER", 0,
			  "Compare these two workloads, whose names differ",
			  0 },
			REDACT_OPTION,
			{ 0 },
		},
	.parser = parse_option,
	.children = saved_children,
	.args_doc = "BEFORE AFTER",
	.doc = "Compares two recordings, snapshot files or Ark GC logs. "
	       "Processes are matched by their workload. Needs no root.\v"
	       "Examples:\n"
	       "  gctrace diff before.csv after.csv\n"
	       "  gctrace diff --json --long 50ms before.csv after.csv",
};

static int print_comparison(const struct diffing *diffing,
			    const struct report reports[SIDES],
			    struct problem *problem)
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);
	struct comparison comparison;
	struct text text = { 0 };

	if (comparison_make(&comparison, reports, &diffing->request, problem)) {
		log_line("%s", problem->text);
		comparison_free(&comparison);
		return 1;
	}
	if (diffing->json)
		comparison_add_json(&text, &comparison);
	else
		comparison_add_text(&text, &terminal, &comparison);
	comparison_free(&comparison);
	return print_and_free(&text);
}

int command_diff(int argc, char **argv)
{
	struct diffing diffing = { .request.long_ns = 10 * MILLISECOND };
	struct report reports[SIDES] = { 0 };
	struct problem problem;
	int failed = 0;

	parse_arguments(&parser, "gctrace diff", argc, argv, &diffing);
	for (int side = 0; side < SIDES && !failed; side++)
		failed = input_read(
			&(struct input_request){
				&diffing.paths[side], 1, NULL,
				saved_options_choice(&diffing.saved) },
			&reports[side], &problem);
	if (failed)
		log_line("%s", problem.text);
	else
		failed = print_comparison(&diffing, reports, &problem);
	for (int side = 0; side < SIDES; side++)
		report_free(&reports[side]);
	VECTOR_FREE(&diffing.request.pairings);
	saved_options_free(&diffing.saved);
	return failed != 0;
}
