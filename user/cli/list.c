/* gctrace list: the processes that have a collector, and how each is traced. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/usage.h"
#include "output/rows/json.h"
#include "output/text/terminal.h"

struct listing {
	struct tracer_options tracer;
	struct selection_options selection;
	bool json;
	VECTOR(struct process_status) statuses;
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

static void keep(void *context, const struct process_status *status)
{
	VECTOR_PUSH(&((struct listing *)context)->statuses, *status);
}

static int compare_pids(const void *one, const void *other)
{
	const struct process_status *first = one, *second = other;

	return (first->pid > second->pid) - (first->pid < second->pid);
}

static const char *version_of(const struct process_status *status)
{
	return status->plan ? status->plan->version : NULL;
}

static const char *method_of(const struct process_status *status)
{
	if (status->reason)
		return NULL;
	return method_name(status->is_sampled ? METHOD_SAMPLE :
						status->plan->method);
}

static json_t *object_of(const struct process_status *status)
{
	json_t *object =
		json_pack("{sI ss? so ss? so so so}", "pid",
			  (json_int_t)status->pid, "runtime", status->runtime,
			  "version", json_words(version_of(status)), "method",
			  method_of(status), "file", json_words(status->path),
			  "reason", json_words(status->reason), "command",
			  json_words(status->command));

	json_set_attributes(object, status->attributes);
	return object;
}

static void add_json(struct text *text, const struct listing *listing)
{
	json_t *processes = json_array();

	VECTOR_FOREACH(status, &listing->statuses)
		json_array_append_new(processes, object_of(status));
	json_add_line(text, json_pack("{so}", "processes", processes));
}

static void add_line(struct text *text, const struct terminal *terminal,
		     const struct process_status *status)
{
	struct text version = { 0 };
	size_t start = text->length;

	text_add_escaped(&version, name_or_dash(version_of(status)));
	text_addf(text, "%7u %-7s %-9s %-12s ", status->pid,
		  name_or_dash(status->runtime), version.data,
		  status->reason ? "none" : method_of(status));
	text_free(&version);
	terminal_add_command(text, status->command,
			     name_or_dash(status->runtime),
			     status->attributes->values[ATTRIBUTE_WORKLOAD],
			     terminal->columns - (int)(text->length - start));
	text_add_char(text, '\n');
	if (!status->reason)
		return;
	text_add(text, "        ");
	if (status->path) {
		text_add_escaped(text, status->path);
		text_add(text, ": ");
	}
	text_add_escaped(text, status->reason);
	text_add_char(text, '\n');
}

static void add_text(struct text *text, const struct listing *listing)
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);

	terminal_add_bold(text, &terminal, "%7s %-7s %-9s %-12s COMMAND", "PID",
			  "RUNTIME", "VERSION", "METHOD");
	text_add_char(text, '\n');
	VECTOR_FOREACH(status, &listing->statuses)
		add_line(text, &terminal, status);
	if (!listing->statuses.count)
		log_line("no process runs a collector that gctrace knows%s",
			 process_table_blind_spot());
}

static int print_statuses(struct listing *listing, const struct tracer *tracer)
{
	struct text text = { 0 };

	tracer_visit_statuses(tracer, keep, listing);
	VECTOR_SORT(&listing->statuses, compare_pids);
	(listing->json ? add_json : add_text)(&text, listing);
	VECTOR_FREE(&listing->statuses);
	return print_and_free(&text);
}

int command_list(int argc, char **argv)
{
	/* Static, since a hung thread may outlive this function. */
	static struct listing listing;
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
