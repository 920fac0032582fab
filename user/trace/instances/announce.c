/* Announces an instance to the outputs, and tells the user once what it is
 * traced without. */
#include <sys/param.h>

#include "trace/instances/gauge.h"
#include "trace/instances/stack_namer.h"
#include "trace/instances/watcher.h"

/* A collector's own library has no version; the interpreter's file does. */
static const char *version_of(const struct target *target,
			      const struct instance *instance)
{
	const char *version = file_plan(instance->file)->version;

	VECTOR_FOREACH(mapped, &target->files) {
		const struct plan *plan = file_plan(mapped->file);

		if (!*version && plan && plan->runtime == instance->key.runtime)
			version = plan->version;
	}
	return *version ? version : NULL;
}

static void tell_if_no_stacks(struct instance_table *table,
			      const struct instance *instance)
{
	const struct plan *plan = file_plan(instance->file);
	const struct runtime *runtime = runtimes[plan->runtime];
	bool allows_stacks = instance->watcher ? !runtime->samples.read_pauses :
						 plan->method == METHOD_CODE;

	if (!table->setup.stacks ||
	    table->told_of_no_stacks & 1U << plan->runtime ||
	    (runtime->stacks.name_frame && allows_stacks))
		return;
	table->told_of_no_stacks |= 1U << plan->runtime;
	log_line("--stacks has no stacks for %s%s; its pauses are traced "
		 "without them",
		 runtime->name,
		 !runtime->stacks.name_frame ? "" :
		 instance->watcher	     ? " that is sampled" :
				     " that is traced by its USDT probes");
}

static void tell_if_no_garbage(struct instance_table *table,
			       const struct instance *instance)
{
	const struct plan *plan = file_plan(instance->file);
	const char *runtime = runtimes[plan->runtime]->name;

	if (!table->setup.garbage ||
	    table->told_of_no_garbage & 1U << plan->runtime ||
	    (same_string(runtime, "python") && plan->method == METHOD_CODE &&
	     !instance->watcher))
		return;
	table->told_of_no_garbage |= 1U << plan->runtime;
	log_line(
		"--garbage is only for Python that is traced by its code; this "
		"%s is traced without it",
		runtime);
}

static void tell_if_code_has_moved(const struct subject *subject,
				   const struct instance *instance)
{
	if (!instance->watcher || subject->table->told_of_moved_code ||
	    file_plan(instance->file)->method == METHOD_SAMPLE)
		return;
	subject->table->told_of_moved_code = true;
	log_line("pid %u has moved its code to huge pages, where no probe can "
		 "follow; such processes are sampled, so their times are "
		 "estimates",
		 subject->key.pid);
}

void subject_fetch_symbols(struct subject *subject, struct instance *instance)
{
	if (subject->table->setup.stacks && !instance->watcher &&
	    file_plan(instance->file) &&
	    file_plan(instance->file)->symbols.size)
		namer_of(subject, instance);
}

void subject_announce(struct subject *subject, struct instance *instance)
{
	struct instance_table *table = subject->table;
	const struct target *target = subject->target;
	struct description description;

	if (!table->live_since || !file_plan(instance->file) ||
	    !target_passes_filters(target))
		return;
	target_keep(target);
	tell_if_no_stacks(table, instance);
	tell_if_no_garbage(table, instance);
	tell_if_code_has_moved(subject, instance);
	subject_fetch_symbols(subject, instance);
	description = (struct description){ target->started, target->command,
					    &target->attributes, target->parent,
					    version_of(target, instance) };
	instance->began = MAX(instance->began, table->live_since);
	instance_describe(instance, &table->reporter, &description);
	instance->process->rss_bytes = target->rss_bytes;
	auditor_start(subject, instance);
	gauge_start(subject, instance);
}
