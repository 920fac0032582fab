/* Finds why a process is not traced, and tells the user. */
#include "trace/instances/startup.h"
#include "trace/instances/subject.h"

/* For each file, and for all processes whose files are not known. */
#define MOST_NAMED 10
#define OVER_LIMIT                                                             \
	"its user had " STRINGIFY(                                             \
		PROCESSES_PER_USER) " traced processes, "                      \
				    "which is the limit; narrow the run with " \
				    "-p, --match or --cgroup"

bool has_moved_from_file_probes(const struct mapped_file *mapped)
{
	const struct plan *plan = file_plan(mapped->file);

	if (!file_probed_since(mapped->file))
		return false;
	for (uint32_t i = 0; i < plan->site_count; i++)
		if (plan->sites[i].offset >= mapped->moved_from &&
		    plan->sites[i].offset < mapped->moved_to)
			return true;
	return mapped->mapping.is_of_program && !mapped->mapping.executable;
}

bool subject_samples(const struct subject *subject,
		     const struct mapped_file *mapped)
{
	const struct plan *plan = file_plan(mapped->file);

	if (!plan || file_obstacle(mapped->file))
		return false;
	if (plan->method == METHOD_SAMPLE)
		return true;
	return subject->table->setup.may_sample && plan_can_be_sampled(plan) &&
	       (has_moved_from_file_probes(mapped) ||
		same_string(process_probes_obstacle(subject, mapped->file),
			    CODE_HAS_MOVED));
}

bool instance_table_samples(const struct instance_table *table,
			    const struct target *target,
			    const struct mapped_file *mapped)
{
	const struct subject *subject = subject_find(table, &target->key);

	return subject && subject_samples(subject, mapped);
}

static const char *obstacle_to(const struct subject *subject,
			       const struct mapped_file *mapped)
{
	if (file_obstacle(mapped->file))
		return file_obstacle(mapped->file);
	if (subject->over_limit && file_state(mapped->file) == FILE_LIVE)
		return OVER_LIMIT;
	if (subject_samples(subject, mapped))
		return NULL;
	if (has_moved_from_file_probes(mapped))
		return CODE_HAS_MOVED;
	return process_probes_obstacle(subject, mapped->file);
}

const char *instance_table_obstacle(const struct instance_table *table,
				    const struct target *target,
				    const struct mapped_file *mapped)
{
	const struct subject *subject = subject_find(table, &target->key);

	return subject ? obstacle_to(subject, mapped) :
			 file_obstacle(mapped->file);
}

/* A runtime's obstacle says more than that of a file that may hold none. */
static const struct mapped_file *file_to_blame(const struct subject *subject)
{
	const struct mapped_file *unexamined = NULL;

	VECTOR_FOREACH(mapped, &subject->target->files) {
		if (!obstacle_to(subject, mapped))
			continue;
		if (file_runtime_name(mapped->file))
			return mapped;
		if (!unexamined)
			unexamined = mapped;
	}
	return unexamined;
}

/* One that is traced may only have a further runtime that is not. */
static const char *verb_for(const struct subject *subject, bool knows_runtime)
{
	return knows_runtime || !subject->instances.count ? "trace" :
							    "examine all of";
}

static void name_with_file(const struct subject *subject, struct file *file)
{
	struct file_notes *notes = file_notes(file);

	if (++notes->times_named <= MOST_NAMED)
		log_line("cannot %s pid %u: %s: %s",
			 verb_for(subject, file_runtime_name(file)),
			 subject->key.pid, file_path(file),
			 subject->told_reason);
	if (notes->times_named == MOST_NAMED)
		log_line("further processes that run %s are not named; "
			 "`gctrace list` shows them",
			 file_path(file));
}

static void name_without_file(const struct subject *subject)
{
	int *named = &subject->table->named_unexamined;

	if (++*named <= MOST_NAMED)
		log_line("cannot %s pid %u: %s", verb_for(subject, false),
			 subject->key.pid, subject->told_reason);
	if (*named == MOST_NAMED)
		log_line("further processes that cannot be examined are not "
			 "named");
}

void obstacles_tell(struct subject *subject)
{
	const struct mapped_file *mapped = file_to_blame(subject);
	const char *reason = mapped ? obstacle_to(subject, mapped) :
				      subject->target->obstacle;

	if (!reason || !subject->table->live_since || subject->target->ended ||
	    !string_replace(&subject->told_reason, reason))
		return;
	if (mapped)
		name_with_file(subject, mapped->file);
	else
		name_without_file(subject);
}
