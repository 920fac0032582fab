#include "input/admission.h"

#include <search.h>

#include "runtimes/runtime.h"

/* Thousands of short processes must not cost a later service its name. */
#define LATE_PROCESSES_PER_WORKLOAD 32

struct late_workload {
	char *name;
	int processes;
};

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

void admission_init(struct admission *admission,
		    const struct input_choice *choice)
{
	*admission = (struct admission){ choice, .late_workloads.compare =
							 compare_names };
}

static void free_late(void *late)
{
	free(((struct late_workload *)late)->name);
	free(late);
}

void admission_free(struct admission *admission)
{
	number_map_free(&admission->descendants);
	tdestroy(admission->late_workloads.root, free_late);
}

static bool was_named(const struct input_choice *choice, int64_t pid)
{
	VECTOR_FOREACH(named, &choice->pids)
		if (*named == pid)
			return true;
	return false;
}

static bool passes_pids(struct admission *admission,
			const struct process *process)
{
	const struct input_choice *choice = admission->choice;

	if (!choice->pids.count || was_named(choice, process->pid))
		return true;
	if (choice->without_descendants || process->parent <= 0 ||
	    process->pid <= 0)
		return false;
	if (!was_named(choice, process->parent) &&
	    !number_map_get(&admission->descendants, (uint64_t)process->parent))
		return false;
	number_map_set(&admission->descendants, (uint64_t)process->pid, 1);
	return true;
}

static bool passes_runtimes(uint32_t wanted, const char *name)
{
	for (size_t i = 0; i < runtime_count; i++)
		if (wanted & 1U << i && same_string(runtimes[i]->name, name))
			return true;
	return !wanted;
}

bool admission_wants(struct admission *admission, const struct process *process)
{
	const struct input_choice *choice = admission->choice;

	return passes_pids(admission, process) &&
	       passes_runtimes(choice->runtimes, process->runtime) &&
	       filter_passes_command(&choice->filter, process->command ?: "") &&
	       filter_passes_container(&choice->filter, &process->attributes);
}

bool admission_has_room(struct admission *admission, size_t count,
			const struct process *process)
{
	const char *name = process_workload(process);
	struct late_workload *late;

	if (count < MAX_REPORTED_PROCESSES)
		return true;
	if (count >= 2 * (size_t)MAX_REPORTED_PROCESSES)
		return false;
	late = index_find(&admission->late_workloads, &name);
	if (!late) {
		late = xcalloc(1, sizeof(*late));
		late->name = xstrdup(name);
		index_add(&admission->late_workloads, late);
	}
	return late->processes < LATE_PROCESSES_PER_WORKLOAD &&
	       ++late->processes;
}
