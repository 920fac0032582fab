/* gctrace inspect: the probes that gctrace would place in a binary. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/usage.h"
#include "output/rows/json.h"
#include "trace/files/analyser.h"

struct inspection {
	struct tracer_options tracer;
	struct selection_options selection;
	const char *path;
	bool json;
	struct analysis analysis;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct inspection *inspection = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &inspection->selection;
	else if (key == OPTION_JSON)
		inspection->json = true;
	else if (key == ARGP_KEY_ARG && !inspection->path)
		inspection->path = value;
	else if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
		usage_error("inspect takes one file, such as /usr/bin/python3");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ "json", OPTION_JSON, NULL, 0,
			  "One JSON object in place of text", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.args_doc = "FILE",
	.doc = "Shows the probes that gctrace would place in a binary. Needs "
	       "no root.\v"
	       "The exit status is 1 for a file that cannot be traced.\n\n"
	       "Examples:\n"
	       "  gctrace inspect /usr/bin/python3\n"
	       "  gctrace inspect --json "
	       "/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1",
	.children = (const struct argp_child[]){ { .argp = &method_parser },
						 { 0 } },
};

static void analyse_path(struct inspection *inspection)
{
	struct analysis *analysis = &inspection->analysis;
	int fd = strcmp(inspection->path, "-") ?
			 open(inspection->path,
			      O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) :
			 dup(STDIN_FILENO);
	struct analyser analyser;
	struct stat status;

	analysis->verdict = VERDICT_FAILED;
	if (fd < 0 || fstat(fd, &status)) {
		problem_set(&analysis->reason,
			    "%s; check the path and its permissions",
			    strerror(errno));
	} else if (!S_ISREG(status.st_mode)) {
		problem_set(&analysis->reason, "it is not a regular file; name "
					       "a program or a library");
	} else if (!analyser_start(&analyser, 0, &analysis->reason)) {
		analyser_ask(&analyser, fd, (uint64_t)status.st_size,
			     &inspection->tracer.wanted, analysis);
		analyser_stop(&analyser);
	}
	if (fd >= 0)
		close(fd);
	if (analysis->verdict == VERDICT_NO_RUNTIME)
		problem_set(&analysis->reason,
			    "%s; name the interpreter itself, or its library "
			    "if ldd shows one such as libpython or libruby",
			    analysis->reason.text);
}

static const char *role_of(const struct plan *plan, const struct site *site)
{
	return name_at(&runtimes[plan->runtime]->roles, site->cookie.role);
}

static void add_json(struct text *text, const struct inspection *inspection)
{
	const struct analysis *analysis = &inspection->analysis;
	const struct plan *plan = &analysis->plan;
	bool accepted = analysis->verdict == VERDICT_ACCEPTED;
	json_t *probes = json_array(), *result;

	for (uint32_t i = 0; accepted && i < plan->site_count; i++) {
		const struct site *site = &plan->sites[i];

		json_array_append_new(
			probes,
			json_pack("{ss sI sI}", "role", role_of(plan, site),
				  "offset", (json_int_t)site->offset, "address",
				  (json_int_t)site->address));
	}
	result = json_pack(
		"{so ss? so ss? so}", "file", json_words(inspection->path),
		"runtime", analysis_runtime_name(analysis), "version",
		json_words(plan->version), "method",
		accepted ? method_name(plan->method) : NULL, "probes", probes);
	if (*analysis->reason.text)
		json_object_set_new(result, accepted ? "note" : "reason",
				    json_words(analysis->reason.text));
	json_add_line(text, result);
}

static void add_text(struct text *text, const struct inspection *inspection)
{
	const struct plan *plan = &inspection->analysis.plan;

	text_add_escaped(text, inspection->path);
	text_addf(text, ": %s%s", runtimes[plan->runtime]->name,
		  *plan->version ? " " : "");
	text_add_escaped(text, plan->version);
	text_addf(text, ", method %s\n", method_name(plan->method));
	if (plan->site_count)
		text_addf(text, "%-18s %10s %10s\n", "ROLE", "OFFSET",
			  "ADDRESS");
	for (uint32_t i = 0; i < plan->site_count; i++)
		text_addf(text, "%-18s %#10" PRIx64 " %#10" PRIx64 "\n",
			  role_of(plan, &plan->sites[i]), plan->sites[i].offset,
			  plan->sites[i].address);
}

int command_inspect(int argc, char **argv)
{
	struct inspection inspection = { 0 };
	const struct analysis *analysis = &inspection.analysis;
	struct text text = { 0 };
	bool accepted;

	selection_options_init(&inspection.selection, &inspection.tracer);
	parse_arguments(&parser, "gctrace inspect", argc, argv, &inspection);
	inspection.tracer.wanted.any_architecture = true;
	analyse_path(&inspection);
	accepted = analysis->verdict == VERDICT_ACCEPTED;
	if (inspection.json)
		add_json(&text, &inspection);
	else if (accepted)
		add_text(&text, &inspection);
	if (!inspection.json && *analysis->reason.text)
		log_line("%s%s: %s", accepted ? "" : "cannot trace ",
			 inspection.path, analysis->reason.text);
	return print_and_free(&text) || !accepted;
}
