/* Has a worker try to give a process its probes, acts on the result, and tries
 * again when that is due. */
#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/process_probe.h"

/* A program that has not started is asked again after an eighth of its age. */
#define SOONEST_RETRY (200 * MICROSECOND)
#define LATEST_RETRY (30 * SECOND)
#define RETRY_WHEN_BLOCKED (5 * SECOND)
/* A younger program may not have collected yet. */
#define URGENT_WHILE_YOUNGER (1 * SECOND)
/* Removing a file's trace event stalls forks and new threads in all processes
 * that have one. So a program that ends this soon, without a fork, never causes
 * one to be defined. */
#define PROVISIONAL_FOR (50 * MILLISECOND)
/* With this many attempts waiting, probes are deferred: see probes.h. */
#define CROWD 8

struct attempt {
	struct job job;
	struct instance_table *table;
	struct process_probe *probe;
	struct placement placement;
	struct plan plan;
	int64_t finished;
};

static int64_t age_of(const struct target *target)
{
	return target->born ?
		       clock_monotonic() - target->born :
		       clock_read(CLOCK_BOOTTIME) - (int64_t)target->key.start;
}

static void on_retry(evutil_socket_t fd, short what, void *probe)
{
	(void)fd;
	(void)what;
	attempt_begin(probe);
}

static void retry_after(struct process_probe *probe, int64_t ns)
{
	struct timeval delay = timeval_of(MAX(ns, 0));

	if (!probe->retry)
		probe->retry = evtimer_new(probe->subject->table->setup.base,
					   on_retry, probe);
	event_add(probe->retry, &delay);
}

void attempt_cancel_retry(struct process_probe *probe)
{
	if (probe->retry)
		event_free(probe->retry);
	probe->retry = NULL;
}

static void log_placement(const struct attempt *attempt)
{
	const struct plan *plan = &attempt->plan;
	const struct probe_traits *traits =
		probes_traits(attempt->placement.probes);

	log_verbose("placed %u probes in pid %u, %s (%s %s, by %s, %s)",
		    plan->site_count, attempt->placement.request.process.pid,
		    file_path(attempt->probe->file),
		    runtimes[plan->runtime]->name, plan->version,
		    method_name(plan->method),
		    traits->by_trace_event ? "as a trace event" : "as links");
}

static void take_probes(struct process_probe *probe,
			const struct attempt *attempt)
{
	const struct placement *placement = &attempt->placement;
	struct attachment *attachment =
		attachment_new(attempt->table, probe->file, placement->probes,
			       &placement->request);

	if (!attachment_traits(attachment)->deferred)
		attachment->since = attempt->finished;
	if (!probe->subject) {
		attachment_end_use(attachment);
		return;
	}
	log_placement(attempt);
	if (probe->attachment &&
	    attachment_traits(probe->attachment)->provisional)
		probe->attachment->keep_until =
			attempt->finished + ROUTES_OVERLAP_NS;
	process_probe_set_attachment(probe, attachment);
	if (attachment_traits(attachment)->provisional)
		retry_after(probe,
			    PROVISIONAL_FOR - age_of(probe->subject->target));
}

static void wait_for_start(struct process_probe *probe)
{
	int64_t age = age_of(probe->subject->target);

	if (age >= SLOWEST_START && probe->result == PLACEMENT_TOO_EARLY)
		string_replace(&probe->obstacle,
			       "its runtime has not started; it will be traced "
			       "once it has");
	retry_after(probe, MIN(MAX(age / 8, SOONEST_RETRY), LATEST_RETRY));
}

/* A provisional link goes on working. Any other probes must go. */
static void renewal_has_failed(struct process_probe *probe,
			       const struct problem *problem)
{
	probe->renewal_failed = true;
	if (attachment_traits(probe->attachment)->provisional)
		return;
	process_probe_set_attachment(probe, NULL);
	string_replace(&probe->obstacle, problem->text);
}

void attempt_give_up_attachment(struct process_probe *probe)
{
	probe->result = PLACEMENT_BLOCKED;
	string_replace(&probe->obstacle, probe->attachment->failure);
	process_probe_set_attachment(probe, NULL);
	retry_after(probe, RETRY_WHEN_BLOCKED);
}

static void act_on_result(struct process_probe *probe,
			  const struct placement *placement)
{
	probe->result = placement->result;
	string_replace(&probe->obstacle, NULL);
	switch (placement->result) {
	case PLACEMENT_DONE:
		probe->has_started = true;
		break;
	case PLACEMENT_TOO_EARLY:
	case PLACEMENT_NOT_A_WORKER:
		wait_for_start(probe);
		break;
	case PLACEMENT_FILE_CHANGED:
		file_invalidate(probe->file);
		break;
	case PLACEMENT_BLOCKED:
	case PLACEMENT_REFUSED:
		if (probe->attachment)
			renewal_has_failed(probe, &placement->problem);
		else
			string_replace(&probe->obstacle,
				       placement->problem.text);
		if (placement->result == PLACEMENT_BLOCKED &&
		    !probe->attachment)
			retry_after(probe, RETRY_WHEN_BLOCKED);
	}
}

static void run_attempt(struct job *job)
{
	struct attempt *attempt = CONTAINER_OF(job, struct attempt, job);

	placement_run(&attempt->placement);
	attempt->finished = clock_monotonic();
}

static void attempt_done(struct job *job)
{
	struct attempt *attempt = CONTAINER_OF(job, struct attempt, job);
	struct process_probe *probe = attempt->probe;
	struct instance_table *table = attempt->table;
	struct file *file = probe->file;

	/* The process may have gone, or forked, in the meantime. */
	process_table_catch_up(table->setup.processes);
	table->placing -= !probe->hung;
	probe->attempting = probe->hung = false;
	if (attempt->placement.probes)
		take_probes(probe, attempt);
	if (probe->subject) {
		act_on_result(probe, &attempt->placement);
		if (probe->ask_again && probe->result == PLACEMENT_TOO_EARLY)
			attempt_begin(probe);
		target_touch(probe->subject->target);
	} else {
		process_probe_free(probe);
	}
	open_file_close_later(&attempt->placement.file, table->setup.workers,
			      job->owner);
	file_unpin(file);
	attachments_apply_if_due(table);
	free(attempt);
}

static void attempt_hangs(struct job *job)
{
	struct attempt *attempt = CONTAINER_OF(job, struct attempt, job);
	struct process_probe *probe = attempt->probe;

	attempt->table->placing--;
	probe->hung = true;
	if (!probe->subject || probe->attachment)
		return;
	string_replace(&probe->obstacle,
		       "its file system or its memory does not answer; it will "
		       "be traced if that changes");
	target_touch(probe->subject->target);
}

static void describe_attempt(struct attempt *attempt)
{
	const struct process_probe *probe = attempt->probe;
	const struct instance_table *table = attempt->table;
	const struct target *target = probe->subject->target;
	const struct file_notes *notes = file_notes(probe->file);
	int64_t age = age_of(target);

	attempt->plan = *file_plan(probe->file);
	attempt->placement = (struct placement){
		.kernel = table->setup.kernel,
		.prober = table->setup.prober,
		.request = { .plan = &attempt->plan,
			     .slot = file_slot(probe->file),
			     .process = target->key,
			     .tid = target->tid,
			     .urgent = !probe->attachment &&
				       !target->is_early &&
				       (!table->setup.has_command ||
					probe->has_breakpoints) &&
				       age < URGENT_WHILE_YOUNGER,
			     .replaces = probe->attachment != NULL,
			     .has_breakpoints = probe->has_breakpoints,
			     .crowded = table->placing >= CROWD },
		.mapping = probe->mapping,
		.analysed = *file_stamp(probe->file),
		.file_in_use = notes->linked || notes->joined,
		.age = age,
		.has_started = probe->has_started,
	};
	attempt->placement.mapping.process = target->key;
}

void attempt_begin(struct process_probe *probe)
{
	struct instance_table *table = probe->subject->table;
	struct attempt *attempt;

	attempt_cancel_retry(probe);
	probe->ask_again = probe->attempting;
	if (probe->attempting || table->stopping ||
	    probe->subject->target->ended)
		return;
	attempt = xcalloc(1, sizeof(*attempt));
	attempt->job = (struct job){ .owner = probe->subject->target->uid,
				     .run = run_attempt,
				     .late = attempt_hangs,
				     .done = attempt_done };
	attempt->table = table;
	attempt->probe = probe;
	describe_attempt(attempt);
	probe->attempting = true;
	table->placing++;
	file_pin(probe->file);
	workers_submit(table->setup.workers, &attempt->job);
}
