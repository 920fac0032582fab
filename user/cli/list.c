/* gctrace list: the processes that have a collector, and how each is traced. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/usage.h"
#include "output/rows/json.h"
#include "output/text/terminal.h"
#include "trace/kernel/cgroup.h"

struct listing {
	struct tracer_options tracer;
	struct selection_options selection;
	bool json;
	VECTOR(struct process_status) findings;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct listing *listing = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->child_inputs[1] =
			&listing->selection;
	else if (key == OPTION_JSON)
		listing->json = true;
	else if (key == ARGP_KEY_ARG)
		usage_error("unexpected '%s'; to narrow the list, use --match "
			    "or -r",
			    value);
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
	.doc = "Lists the processes that have a collector: how each would be "
	       "traced, or why not. Places no probes.\v"
	       "Examples:\n"
	       "  sudo gctrace list\n"
	       "  sudo gctrace list --json -r ruby",
	.children = (const struct argp_child[]){ { .argp = &filter_parser },
						 { .argp = &method_parser },
						 { 0 } },
};

static void keep(void *context, const struct process_status *finding)
{
	VECTOR_PUSH(&((struct listing *)context)->findings, *finding);
}

static int compare_pids(const void *one, const void *other)
{
	const struct process_status *first = one, *second = other;

	return (first->pid > second->pid) - (first->pid < second->pid);
}

static const char *version_of(const struct process_status *finding)
{
	return finding->plan ? finding->plan->version : NULL;
}

static const char *method_of(const struct process_status *finding)
{
	return finding->reason ? NULL : method_name(finding->plan->method);
}

static void add_json(struct text *text, const struct listing *listing)
{
	json_t *processes = json_array();

	VECTOR_FOREACH(finding, &listing->findings)
		json_array_append_new(
			processes,
			json_pack("{sI ss? so ss? so so so so}", "pid",
				  (json_int_t)finding->pid, "runtime",
				  finding->runtime, "version",
				  json_words(version_of(finding)), "method",
				  method_of(finding), "file",
				  json_words(finding->path), "reason",
				  json_words(finding->reason), "container",
				  json_words(cgroup_container(finding->cgroups)
						     .text),
				  "command", json_words(finding->command)));
	json_add_line(text, json_pack("{so}", "processes", processes));
}

static void add_line(struct text *text, const struct terminal *terminal,
		     const struct process_status *finding)
{
	struct text version = { 0 };
	size_t start = text->length;

	text_add_escaped(&version, name_or_dash(version_of(finding)));
	text_addf(text, "%7u %-7s %-9s %-12s ", finding->pid,
		  name_or_dash(finding->runtime), version.data,
		  finding->reason ? "none" : method_of(finding));
	text_free(&version);
	terminal_add_command(text, finding->command,
			     name_or_dash(finding->runtime),
			     terminal->columns - (int)(text->length - start));
	text_add_char(text, '\n');
	if (!finding->reason)
		return;
	text_add(text, "        ");
	if (finding->path) {
		text_add_escaped(text, finding->path);
		text_add(text, ": ");
	}
	text_add_escaped(text, finding->reason);
	text_add_char(text, '\n');
}

static void add_text(struct text *text, const struct listing *listing)
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);

	terminal_add_bold(text, &terminal, "%7s %-7s %-9s %-12s COMMAND", "PID",
			  "RUNTIME", "VERSION", "METHOD");
	text_add_char(text, '\n');
	VECTOR_FOREACH(finding, &listing->findings)
		add_line(text, &terminal, finding);
	if (!listing->findings.count)
		log_line("no process runs a collector that gctrace knows%s",
			 process_table_blind_spot());
}

static int print_statuses(struct listing *listing, const struct tracer *tracer)
{
	struct text text = { 0 };

	tracer_visit_statuses(tracer, keep, listing);
	VECTOR_SORT(&listing->findings, compare_pids);
	(listing->json ? add_json : add_text)(&text, listing);
	VECTOR_FREE(&listing->findings);
	return print_and_free(&text);
}

int command_list(int argc, char **argv)
{
	static struct listing
		listing; /* A hung thread may outlive this function. */
	struct event_base *base;
	struct tracer *tracer;
	struct problem problem;
	int status = 1;

	selection_options_init(&listing.selection, &listing.tracer);
	parse_arguments(&parser, "gctrace list", argc, argv, &listing);
	listing.tracer.survey = true;
	listing.tracer.ring_bytes = SMALLEST_RING_BYTES;
	base = tracer_event_base();
	tracer = tracer_new(base, &listing.tracer, &problem);
	if (tracer) {
		status = print_statuses(&listing, tracer);
		tracer_free(tracer);
	} else {
		log_line("%s", problem.text);
	}
	event_base_free(base);
	selection_options_free(&listing.selection);
	return status;
}
