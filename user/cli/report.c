/* gctrace report: what saved files hold, in one of several formats. */
#include <string.h>

#include "cli/commands.h"
#include "cli/saved_options.h"
#include "output/io/atomic_file.h"
#include "output/report/format.h"

static const struct {
	const char *name;
	report_writer_new_fn *new_writer;
} formats[] = {
	{ "text", text_report_new },	     { "json", json_report_new },
	{ "markdown", markdown_report_new }, { "pystats", pystats_report_new },
	{ "html", html_report_new },	     { "trace", trace_report_new },
	{ "folded", folded_report_new },     { "summary", summary_report_new },
};

struct reporting {
	size_t format;
	struct saved_options saved;
	bool each;
	int64_t min_pause_ns;
	const char *out;
	VECTOR(char *) paths;
};

static size_t format_named(const char *name)
{
	struct text known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return i;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		text_addf(&known, "%s%s", i ? ", " : "", formats[i].name);
	usage_error("--format: '%s' is not a format; choose from %s", name,
		    known.data);
}

static void check_combination(const struct reporting *reporting)
{
	if (reporting->each && reporting->format)
		usage_error("--each gives lines of text; leave --format out, "
			    "or read the recording itself, which is CSV");
	if (reporting->min_pause_ns && !reporting->each)
		usage_error("--min-pause chooses the lines of --each; add "
			    "that, or leave it out");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct reporting *reporting = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &reporting->saved;
	else if (key == 'f')
		reporting->format = format_named(value);
	else if (key == 'e')
		reporting->each = true;
	else if (key == 'm')
		reporting->min_pause_ns =
			duration_of("min-pause", value, MILLISECOND, 0);
	else if (key == OPTION_REDACT)
		reporting->saved.choice.redact = true;
	else if (key == ARGP_KEY_END)
		check_combination(reporting);
	else if (key == 'o')
		reporting->out = value;
	else if (key == ARGP_KEY_ARG)
		VECTOR_PUSH(&reporting->paths, value);
	else if (key == ARGP_KEY_NO_ARGS)
		usage_error("report needs a file; save one with gctrace -w "
			    "FILE or --csv FILE, or give - for standard input");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ "format", 'f', "FORMAT", 0,
			  "text (default), summary, json, html, trace, folded, "
			  "markdown or pystats",
			  0 },
			{ "each", 'e', NULL, 0, "A line for each pause", 0 },
			{ "min-pause", 'm', "TIME", 0,
			  "Leave shorter pauses out of -e", 0 },
			REDACT_OPTION,
			{ "output", 'o', "OUT", 0,
			  "Write to this file, not to standard output", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.children = saved_children,
	.args_doc = "FILE...",
	.doc = "Reports on recordings, snapshot files and ArkCompiler GC logs. "
	       "Needs no root.\v"
	       "A FILE may be -, for standard input.\n\n"
	       "Examples:\n"
	       "  gctrace report gc.csv\n"
	       "  gctrace report --since 14:02 --until 14:03 -e -m 10ms "
	       "gc.csv\n"
	       "  gctrace report --format html -o gc.html gc.csv\n"
	       "  gctrace report --format markdown ark-*.log\n"
	       "  zcat gc.csv.*.gz | gctrace report -",
};

static int write_report(const struct reporting *reporting, FILE *out,
			struct problem *problem)
{
	struct report_writer *writer =
		reporting->each ?
			each_report_new(out, reporting->min_pause_ns) :
			formats[reporting->format].new_writer(out);
	struct input_request request = {
		reporting->paths.items, reporting->paths.count,
		&writer->listener, saved_options_choice(&reporting->saved)
	};
	struct report report;
	int result;

	/* That format is for one process, so there -p names just one. */
	request.choice.without_descendants =
		formats[reporting->format].new_writer == pystats_report_new;
	result = input_read(&request, &report, problem);
	if (!result)
		result = writer->finish(writer, &report, problem);
	if (writer->release)
		writer->release(writer);
	free(writer);
	report_free(&report);
	return result;
}

int command_report(int argc, char **argv)
{
	struct reporting reporting = { .out = "-" };
	struct problem problem;
	struct atomic_file output;
	int result;

	parse_arguments(&parser, "gctrace report", argc, argv, &reporting);
	VECTOR_FOREACH(path, &reporting.paths)
		if (is_same_file(*path, reporting.out))
			usage_error("-o would overwrite %s, which is being "
				    "read; name another file",
				    *path);
	/* pystats may find, at the very end, that its rows are not wanted. */
	result = atomic_file_begin(&output, reporting.out,
				   formats[reporting.format].new_writer ==
					   pystats_report_new,
				   &problem);
	if (!result)
		result = write_report(&reporting, output.file, &problem);
	result = atomic_file_end(&output, result, &problem);
	if (result)
		log_line("%s", problem.text);
	VECTOR_FREE(&reporting.paths);
	saved_options_free(&reporting.saved);
	return result != 0;
}
