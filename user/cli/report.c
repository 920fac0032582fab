/* gctrace report: what saved files hold, in one of several formats. */
#include <string.h>

#include "cli/commands.h"
#include "cli/usage.h"
#include "input/input.h"
#include "output/io/atomic_file.h"
#include "output/report/format.h"

static const struct {
	const char *name;
	report_writer_new_fn *new_writer;
} formats[] = {
	{ "text", text_report_new },	     { "json", json_report_new },
	{ "markdown", markdown_report_new }, { "pystats", pystats_report_new },
	{ "html", html_report_new },	     { "trace", trace_report_new },
	{ "folded", folded_report_new },
};

struct reporting {
	size_t format;
	int64_t pid;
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

static int64_t pid_of(const char *value)
{
	int64_t pid;
	const char *rest = parse_pid(value, &pid);

	if (!rest || *rest)
		usage_error(
			"--pid: '%s' is not a process id; give one like 1234",
			value);
	return pid;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct reporting *reporting = state->input;

	if (key == 'f')
		reporting->format = format_named(value);
	else if (key == 'p')
		reporting->pid = pid_of(value);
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
			  "text (default), json, markdown, html, trace, folded "
			  "or "
			  "pystats",
			  0 },
			{ "pid", 'p', "PID", 0, "Only this process", 0 },
			{ "output", 'o', "OUT", 0,
			  "Write to this file, not to standard output", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Reports on recordings, snapshot files and ArkCompiler GC logs. "
	       "Needs no root.\v"
	       "A FILE may be -, for standard input.\n\n"
	       "Examples:\n"
	       "  gctrace report gc.csv\n"
	       "  gctrace report --format html -o gc.html gc.csv\n"
	       "  gctrace report --format markdown ark-*.log\n"
	       "  zcat gc.csv.*.gz | gctrace report -",
};

static int write_report(const struct reporting *reporting, FILE *out,
			struct problem *problem)
{
	struct report_writer *writer =
		formats[reporting->format].new_writer(out);
	struct input_request request = { reporting->paths.items,
					 reporting->paths.count, reporting->pid,
					 &writer->listener };
	struct report report;
	int result = input_read(&request, &report, problem);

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
	struct reporting reporting = { .pid = UNKNOWN, .out = "-" };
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
	return result != 0;
}
