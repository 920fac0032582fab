/* The life of one file's probes in one process: waiting for its runtime to
 * start, placing them, passing them to its forks, renewing and removing them.
 */
#include <string.h>

#include "trace/instances/process_probe.h"

/* A trace event outlasts its last process by this long, or a command's next
 * program would have to wait for its removal. */
#define KEPT_FOR_NEXT_PROGRAM (200 * MILLISECOND)

/* To remove one process's probes, the kernel compares every process that maps
 * the file with every one that has probes, and no process on the host can fork
 * meanwhile. With 16,000 that takes seconds, each time. */
#define MAX_PROCESSES_PER_FILE 2500
#define TOO_MANY_PROCESSES                                                \
	"2500 processes of this file are traced, and more would hold up " \
	"forks on the whole host; narrow the run, or see --probe-files"

static int *crowd_of(const struct attachment *attachment)
{
	struct file_notes *notes = file_notes(attachment->file);

	return attachment_traits(attachment)->by_trace_event ? &notes->joined :
							       &notes->linked;
}

void process_probe_set_attachment(struct process_probe *probe,
				  struct attachment *attachment)
{
	if (probe->attachment) {
		--*crowd_of(probe->attachment);
		attachment_end_use(probe->attachment);
	}
	probe->attachment = attachment;
	if (attachment)
		++*crowd_of(attachment);
}

void process_probe_free(struct process_probe *probe)
{
	file_end_use(probe->file);
	free(probe->obstacle);
	free(probe);
}

static bool is_owner(const struct process_probe *probe)
{
	return !memcmp(&probe->attachment->owner, &probe->subject->key,
		       sizeof(struct process_key));
}

static struct process_probe *find_probe(const struct subject *subject,
					const struct file *file)
{
	VECTOR_FOREACH(probe, &subject->probes)
		if ((*probe)->file == file)
			return *probe;
	return NULL;
}

static struct process_probe *add_probe(struct subject *subject,
				       struct file *file,
				       const struct mapping_record *mapping)
{
	struct process_probe *probe = xcalloc(1, sizeof(*probe));

	*probe = (struct process_probe){ .subject = subject,
					 .file = file_use(file),
					 .mapping = *mapping,
					 .result = PLACEMENT_TOO_EARLY };
	probe->is_surplus = file_notes(file)->wanting >= MAX_PROCESSES_PER_FILE;
	file_notes(file)->wanting += !probe->is_surplus;
	VECTOR_PUSH(&subject->probes, probe);
	return probe;
}

/* Probes that are not inherited depend on the one thread. */
static bool must_be_renewed(const struct process_probe *probe)
{
	const struct attachment *attachment = probe->attachment;

	return attachment->retiring ||
	       (!attachment_traits(attachment)->inherited &&
		attachment->tid != probe->subject->target->tid &&
		!probe->renewal_failed);
}

static bool needs_an_attempt(const struct process_probe *probe)
{
	bool awaits_retry = probe->retry && probe->result != PLACEMENT_DONE;

	if (probe->attempting || awaits_retry)
		return false;
	if (probe->attachment)
		return must_be_renewed(probe);
	return probe->result == PLACEMENT_TOO_EARLY &&
	       !(probe->waits_while_young && probe->subject->young_fork);
}

/* A fork that only runs another program has lost nothing. */
static void tell_if_late(const struct process_probe *probe)
{
	struct instance_table *table = probe->subject->table;

	if (!probe->why_late || probe->subject->young_fork ||
	    table->told_of_forks || !table->live_since)
		return;
	table->told_of_forks = true;
	log_line("forks such as pid %u are not traced in their first moments, "
		 "since %s%s",
		 probe->subject->key.pid, probe->why_late,
		 plan_suits_file_probes(file_plan(probe->file)) ?
			 "; --probe-files makes them complete" :
			 "");
}

int64_t process_probes_ensure(struct subject *subject,
			      const struct mapped_file *mapped)
{
	struct process_probe *probe = find_probe(subject, mapped->file);

	if (!probe && subject->target->ended)
		return 0;
	if (!probe)
		probe = add_probe(subject, mapped->file, &mapped->mapping);
	probe->mapping = mapped->mapping;
	if (probe->attachment && probe->attachment->failure &&
	    !probe->attempting)
		attempt_give_up_attachment(probe);
	if (probe->is_surplus && !probe->attachment) {
		probe->result = PLACEMENT_REFUSED;
		string_replace(&probe->obstacle, TOO_MANY_PROCESSES);
	}
	if (needs_an_attempt(probe))
		attempt_begin(probe);
	tell_if_late(probe);
	if (!probe->attachment || !probe->attachment->since)
		return 0;
	cost_watch_crowd(subject->table, probe->file);
	return probe->attachment->since;
}

/* Probes that a process is given outlive its exec by a moment. If it then runs
 * the same file, it can copy their breakpoints as it starts. */
static bool may_exec_at_once(const struct plan *plan, const struct fork *fork)
{
	const struct runtime *runtime = runtimes[plan->runtime];

	return fork->is_vfork || !runtime->forks ||
	       (runtime->moves_code && !plan->startup.only_workers);
}

static bool is_inherited(const struct attachment *attachment,
			 const struct fork *fork)
{
	return attachment_traits(attachment)->inherited &&
	       fork->has_perf_events && attachment->since &&
	       attachment->since < fork->child->born;
}

static void inherit_probe(struct subject *child, struct process_probe *parent,
			  const struct fork *fork)
{
	struct process_probe *probe =
		add_probe(child, parent->file, &parent->mapping);
	const struct plan *plan = file_plan(probe->file);
	struct attachment *attachment = parent->attachment;

	probe->has_started = parent->has_started;
	probe->waits_while_young = may_exec_at_once(plan, fork);
	if (!attachment)
		return;
	if (is_inherited(attachment, fork)) {
		process_probe_set_attachment(probe, attachment_use(attachment));
		subject_observe(child, plan->runtime, probe->file,
				fork->child->born);
		return;
	}
	probe->has_breakpoints = attachment->since;
	probe->why_late =
		parent->renewal_failed ?
			"the kernel refused a trace event" :
			attachment_traits(attachment)->why_not_inherited;
	if (attachment_traits(attachment)->provisional && parent->retry)
		attempt_begin(parent);
}

void process_probes_inherit(struct subject *child, struct subject *parent,
			    const struct fork *fork)
{
	VECTOR_FOREACH(probe, &parent->probes)
		if (file_state((*probe)->file) == FILE_LIVE)
			inherit_probe(child, *probe, fork);
}

static void retire(struct instance_table *table, struct attachment *attachment)
{
	struct subject *subject;

	attachment->retiring = true;
	if (attachment->users > 1)
		TAILQ_FOREACH(subject, &table->running, link)
			VECTOR_FOREACH(probe, &subject->probes)
				if ((*probe)->attachment == attachment)
					target_touch(subject->target);
}

static void drop(struct process_probe *probe)
{
	const struct target *target = probe->subject->target;
	struct instance_table *table = probe->subject->table;
	struct attachment *attachment = probe->attachment;

	if (attachment && is_owner(probe) && target->ended_by_exec)
		retire(table, attachment);
	else if (attachment && is_owner(probe) && table->setup.has_command &&
		 target->ended && !target->is_root && !table->stopping &&
		 attachment_traits(attachment)->by_trace_event)
		attachment->keep_until = target->ended + KEPT_FOR_NEXT_PROGRAM;
	tell_if_late(probe);
	file_notes(probe->file)->wanting -= !probe->is_surplus;
	attempt_cancel_retry(probe);
	process_probe_set_attachment(probe, NULL);
	probe->subject = NULL;
	if (!probe->attempting)
		process_probe_free(probe);
}

void process_probes_drop_stale(struct subject *subject)
{
	for (size_t i = subject->probes.count; i-- > 0;) {
		struct process_probe *probe = subject->probes.items[i];
		enum file_state state = file_state(probe->file);

		if (!subject->target->ended &&
		    (state == FILE_LIVE || state == FILE_TRACEABLE))
			continue;
		subject->probes.items[i] =
			subject->probes.items[--subject->probes.count];
		drop(probe);
	}
}

const char *process_probes_obstacle(const struct subject *subject,
				    const struct file *file)
{
	const struct process_probe *probe = find_probe(subject, file);

	if (!probe)
		return NULL;
	return probe->attachment ? probe->attachment->failure : probe->obstacle;
}

int64_t process_probes_since(const struct subject *subject,
			     const struct file *file)
{
	const struct process_probe *probe = find_probe(subject, file);

	return probe && probe->attachment ? probe->attachment->since : 0;
}

static bool is_placing(const struct process_probe *probe)
{
	const struct attachment *attachment = probe->attachment;

	return attachment ? !attachment->since && !attachment->failure :
			    probe->attempting && !probe->hung;
}

bool process_probes_are_placing(const struct subject *subject)
{
	VECTOR_FOREACH(probe, &subject->probes)
		if (is_placing(*probe))
			return true;
	return false;
}

/* A held process is waited for even once it has been named as slow to start,
 * since on a busy host it is the holding that makes it slow. */
static bool awaits_start(const struct process_probe *probe)
{
	return !probe->attachment && probe->result == PLACEMENT_TOO_EARLY &&
	       (!probe->obstacle || (probe->subject->was_held && !probe->hung));
}

bool process_probes_await_start(const struct subject *subject)
{
	VECTOR_FOREACH(probe, &subject->probes)
		if (awaits_start(*probe))
			return true;
	return false;
}

void process_probes_recheck(struct subject *subject)
{
	subject->was_held = true;
	VECTOR_FOREACH(probe, &subject->probes)
		if (awaits_start(*probe))
			attempt_begin(*probe);
}
