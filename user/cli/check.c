/* gctrace check: holds saved files to a budget, for CI. */
#include "cli/commands.h"
#include "cli/saved_options.h"
#include "model/budget.h"
#include "output/text/terminal.h"

#define OPTION_OF(figure) (FIRST_OWN_OPTION + (figure))

struct checking {
	struct saved_options saved;
	VECTOR(char *) paths;
	bool is_limited[BUDGET_FIGURES];
	double limits[BUDGET_FIGURES];
	size_t outcomes[BUDGET_OUTCOMES];
};

/* In the order of the figures. */
static const struct argp_option options[] = {
	{ "max-pause", OPTION_OF(BUDGET_PAUSE), "TIME", 0,
	  "No pause may be longer", 0 },
	{ "max-p99", OPTION_OF(BUDGET_P99), "TIME", 0,
	  "99 in 100 pauses may be no longer", 0 },
	{ "max-paused", OPTION_OF(BUDGET_PAUSED), "PERCENT", 0,
	  "The most of its time that it may be paused", 0 },
	{ "max-gc-cpu", OPTION_OF(BUDGET_GC_CPU), "PERCENT", 0,
	  "The most of its CPU that may go to GC", 0 },
	{ 0 },
};

static bool is_time(enum budget_figure figure)
{
	return figure == BUDGET_PAUSE || figure == BUDGET_P99;
}

static double limit_of(enum budget_figure figure, const char *value)
{
	char *rest;
	double percent = strtod(value, &rest);

	if (is_time(figure))
		return (double)duration_of(options[figure].name, value,
					   MILLISECOND, 0);
	if (rest == value || (*rest && strcmp(rest, "%") != 0) ||
	    !(percent >= 0 && percent <= 100))
		usage_error("--%s: '%s' is not a percentage from 0 to 100; "
			    "give one like 5 or 2.5%%",
			    options[figure].name, value);
	return percent;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct checking *checking = state->input;
	int figure = key - OPTION_OF(0);

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &checking->saved;
	} else if (figure >= 0 && figure < BUDGET_FIGURES) {
		checking->limits[figure] = limit_of(figure, value);
		checking->is_limited[figure] = true;
	} else if (key == ARGP_KEY_ARG) {
		VECTOR_PUSH(&checking->paths, value);
	} else if (key == ARGP_KEY_END && !checking->paths.count) {
		usage_error("check needs a file; save one with gctrace -w FILE "
			    "-- COMMAND");
	} else if (key == ARGP_KEY_END &&
		   !memchr(checking->is_limited, true, BUDGET_FIGURES)) {
		usage_error("check needs a limit, such as --max-pause 100ms; "
			    "see gctrace check --help");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.children = saved_children,
	.args_doc = "FILE... LIMIT...",
	.doc = "Holds each workload in saved files to a budget. Needs no "
	       "root.\v"
	       "The exit status is 0 if every limit holds, 3 if one does not, "
	       "and 1 if nothing was traced or a figure is not known.\n\n"
	       "Example:\n"
	       "  sudo gctrace -q -w gc.csv -- ./load-test\n"
	       "  gctrace check gc.csv --max-pause 100ms --max-gc-cpu 10",
};

static struct label label_of(enum budget_figure figure, double value)
{
	struct label label;

	if (is_time(figure))
		return duration_label((int64_t)value);
	snprintf(label.text, sizeof(label.text), "%.3g%%", value);
	return label;
}

static void add_line(struct text *text, const struct pool *pool,
		     enum budget_figure figure, double limit,
		     struct budget_result result)
{
	static const char *const outcomes[] = { [BUDGET_HOLDS] = "ok",
						[BUDGET_EXCEEDED] = "FAILED",
						[BUDGET_UNKNOWN] = "UNKNOWN" };
	static const char *const names[] = { "longest pause", "p99",
					     "time paused",
					     "GC's share of CPU" };

	text_addf(text, "%-7s ", outcomes[result.outcome]);
	text_add_escaped(text, process_workload(pool->sum));
	text_addf(text, " (%s): %s ", pool->sum->runtime, names[figure]);
	if (result.outcome == BUDGET_UNKNOWN)
		text_addf(text, "is not known, since %s\n", result.why_unknown);
	else
		text_addf(text, "%s%s, limit %s\n",
			  result.is_upper_bound ? "at most " : "",
			  label_of(figure, result.value).text,
			  label_of(figure, limit).text);
}

static void check_pool(struct checking *checking, const struct pool *pool,
		       struct text *text)
{
	for (int figure = 0; figure < BUDGET_FIGURES; figure++) {
		struct budget_result result;

		if (!checking->is_limited[figure])
			continue;
		result = budget_judge(pool->sum, figure,
				      checking->limits[figure]);
		checking->outcomes[result.outcome]++;
		add_line(text, pool, figure, checking->limits[figure], result);
	}
}

/* Idle workloads keep to any budget, so they get no lines. If all are idle, the
 * first stands for them. */
static int check_report(struct checking *checking, const struct report *report)
{
	struct text text = { 0 };

	if (!report->pools.count) {
		log_line("nothing was traced, so there is nothing to check; "
			 "see the messages of the run that saved the file");
		return 1;
	}
	VECTOR_FOREACH(pool, &report->pools)
		if (!pool_is_idle(*pool) || pool == report->pools.items)
			check_pool(checking, *pool, &text);
	if (print_and_free(&text))
		return 1;
	if (checking->outcomes[BUDGET_EXCEEDED])
		return EXIT_OVER_BUDGET;
	return checking->outcomes[BUDGET_UNKNOWN] > 0;
}

int command_check(int argc, char **argv)
{
	struct checking checking = { 0 };
	struct problem problem;
	struct report report;
	int status = 1;

	parse_arguments(&parser, "gctrace check", argc, argv, &checking);
	if (input_read(
		    &(struct input_request){
			    checking.paths.items, checking.paths.count, NULL,
			    saved_options_choice(&checking.saved) },
		    &report, &problem))
		log_line("%s", problem.text);
	else
		status = check_report(&checking, &report);
	report_free(&report);
	VECTOR_FREE(&checking.paths);
	saved_options_free(&checking.saved);
	return status;
}
