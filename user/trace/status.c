#include "trace/status.h"

#include <string.h>

#include "base/clock.h"

#define VERSIONS_LISTED 4
#define ROOTS_LISTED 8

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_TARGET(target, status)          \
	for (const struct target *target = NULL; \
	     ((target) = process_table_next((status)->processes, target));)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool has_news(const struct file *file)
{
	enum file_state state = file_state(file);

	return state == FILE_TRACEABLE || state == FILE_LIVE ||
	       state == FILE_LEFT_OUT || file_obstacle(file);
}

static struct process_status status_of_process(const struct target *target)
{
	return (struct process_status){ .pid = target->key.pid,
					.command = target->command,
					.attributes = &target->attributes,
					.reason = target->obstacle };
}

static struct process_status status_of_file(const struct status *status,
					    const struct target *target,
					    const struct mapped_file *mapped)
{
	struct process_status process = status_of_process(target);

	process.path = file_path(mapped->file);
	process.runtime = file_runtime_name(mapped->file);
	process.plan = file_plan(mapped->file);
	process.reason =
		instance_table_obstacle(status->instances, target, mapped);
	process.left_out = file_state(mapped->file) == FILE_LEFT_OUT;
	process.is_sampled =
		instance_table_samples(status->instances, target, mapped);
	process.is_waiting = !process.reason && !process.left_out &&
			     !process.is_sampled &&
			     !instance_table_has_probed(status->instances,
							target, mapped->file);
	return process;
}

static void visit_target(const struct status *status,
			 const struct target *target, status_fn *visit,
			 void *context)
{
	struct process_status unexamined = status_of_process(target);
	uint32_t seen = 0;

	VECTOR_FOREACH(mapped, &target->files) {
		struct process_status process;

		if (!has_news(mapped->file))
			continue;
		process = status_of_file(status, target, mapped);
		if (process.plan) {
			process.is_repeat = seen & 1U << process.plan->runtime;
			seen |= 1U << process.plan->runtime;
		}
		/* What hides one file from us hides them all. */
		if (process.runtime)
			visit(context, &process);
		else if (!unexamined.reason)
			unexamined = process;
	}
	if (unexamined.reason)
		visit(context, &unexamined);
}

void status_visit(const struct status *status, status_fn *visit, void *context)
{
	FOR_EACH_TARGET(target, status)
		visit_target(status, target, visit, context);
}

struct tally {
	size_t found;
	size_t traced;
	uint32_t last_pid;
	struct text versions;
	int version_count;
	struct problem first_refusal;
};

/* "python 3.11.1" is not in "python 3.11.11". */
static bool is_listed(const struct text *list, const struct text *version)
{
	const char *at = text_string(list);

	while ((at = strstr(at, version->data))) {
		at += version->length;
		if (!*at || *at == ',')
			return true;
	}
	return false;
}

static void add_version(struct tally *tally, const struct plan *plan)
{
	struct text version = { 0 };

	text_addf(&version, "%s %s", runtimes[plan->runtime]->name,
		  plan->version);
	if (*plan->version && !is_listed(&tally->versions, &version) &&
	    tally->version_count++ <= VERSIONS_LISTED)
		text_addf(&tally->versions, "%s%s",
			  tally->versions.length ? ", " : "",
			  tally->version_count > VERSIONS_LISTED ?
				  "..." :
				  version.data);
	text_free(&version);
}

static void count_process(void *context, const struct process_status *process)
{
	struct tally *tally = context;

	tally->found++;
	if (process->left_out)
		return;
	if (process->reason || !process->plan) {
		if (!*tally->first_refusal.text)
			problem_set(&tally->first_refusal,
				    "cannot trace pid %u: %s%s%s", process->pid,
				    process->path ? process->path : "",
				    process->path ? ": " : "", process->reason);
		return;
	}
	tally->traced += process->pid != tally->last_pid;
	tally->last_pid = process->pid;
	add_version(tally, process->plan);
}

static void add_roots(struct text *text, const struct status *status)
{
	int listed = 0;

	FOR_EACH_TARGET(target, status)
		if (target->is_root && listed++ < ROOTS_LISTED)
			text_addf(text, "%s%u", listed > 1 ? ", " : "",
				  target->key.pid);
	if (listed > ROOTS_LISTED)
		text_addf(text, " and %d more", listed - ROOTS_LISTED);
}

static void add_wanted_runtimes(struct text *text, uint32_t wanted)
{
	int left = __builtin_popcount(wanted & ((1U << runtime_count) - 1));

	for (size_t i = 0; i < runtime_count; i++) {
		if (!(wanted & 1U << i))
			continue;
		left--;
		text_addf(text, "%s%s", runtimes[i]->name,
			  left > 1 ? ", " :
			  left	   ? " or " :
				     "");
	}
}

int status_check_roots(const struct status *status, struct problem *problem)
{
	const struct tracer_options *options = status->options;
	struct tally tally = { 0 };
	struct text text = { 0 };

	status_visit(status, count_process, &tally);
	text_free(&tally.versions);
	if (tally.traced)
		return 0;
	*problem = tally.first_refusal;
	if (*problem->text)
		return -1;
	if (!process_table_roots_running(status->processes))
		return FAIL(problem, "the process has exited; to trace a short "
				     "one, run it with gctrace -- COMMAND");
	text_add(&text, "found no ");
	add_wanted_runtimes(&text, options->wanted.runtimes);
	text_add(&text, " in pid ");
	add_roots(&text, status);
	problem_set(problem,
		    "%s or its descendants%s; `gctrace list` shows what can be "
		    "traced",
		    text.data,
		    filter_is_set(&options->filter) ?
			    " that passes the filters" :
			    "");
	text_free(&text);
	return -1;
}

static size_t traced_descendants(const struct status *status)
{
	size_t count = 0;

	FOR_EACH_TARGET(target, status)
		count += !target->is_root &&
			 instance_table_traces(status->instances, target);
	return count;
}

void status_announce(const struct status *status)
{
	size_t descendants = traced_descendants(status);
	struct tally tally = { 0 };
	struct text line = { 0 };

	status_visit(status, count_process, &tally);
	if (status->whole_host)
		text_addf(&line, "%zu process%s", tally.traced,
			  tally.traced == 1 ? "" : "es");
	else
		add_roots(&line, status);
	if (!status->whole_host && descendants)
		text_addf(&line, " and %zu child%s", descendants,
			  descendants == 1 ? "" : "ren");
	if (tally.versions.length)
		text_addf(&line, " (%s)", tally.versions.data);
	if (status->whole_host)
		text_addf(&line, " and any that start%s",
			  tally.found ? "" : process_table_blind_spot());
	if (status->options->command)
		text_addf(&line, " (%s) and its descendants",
			  status->options->command[0]);
	else
		text_add(&line, "; Ctrl-C to stop");
	log_line("tracing %s; %stimes are %s", line.data,
		 status->options->wanted.method == METHOD_SAMPLE ?
			 "~ marks an estimate from samples; " :
			 "",
		 zone_label(clock_read(CLOCK_REALTIME)).text);
	text_free(&line);
	text_free(&tally.versions);
}

void status_tell_left_out(struct status *status)
{
	uint32_t runtime;
	size_t count = instance_table_left_out(status->instances, &runtime);

	if (count == status->left_out_told)
		return;
	status->left_out_told = count;
	log_line("%zu %s process%s left out, since probes slow that runtime; "
		 "name it with -r, use -r all, or choose processes with -p",
		 count, runtimes[runtime]->name, count == 1 ? " is" : "es are");
}
