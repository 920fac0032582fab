/* The advice that holds for any runtime. Each one's own rules sit with it. */
#include "runtimes/advice/advice.h"

#include <sys/param.h>

#include "base/text.h"
#include "runtimes/advice/figures.h"
#include "runtimes/runtime.h"

/* A shorter run shows little but a program's start. */
#define SHORTEST_RUN_NS SECOND
#define MIN_PAUSES 5
#define LEAST_WAIT_NS (100 * MILLISECOND)

/* Pauses in which several threads collect have no CPU time, so are left out. */
static void advise_on_waiting(const struct process *process, advice_list *list)
{
	double wall_ns = 0, cpu_ns = 0, pauses = 0, wait_ns;

	VECTOR_FOREACH(stats, &process->run.generations) {
		if (stats->cpu_ns < 0 || stats->cpu_known_ns <= 0)
			continue;
		wall_ns += known(stats->cpu_known_ns);
		cpu_ns += known(MIN(stats->cpu_ns, stats->cpu_known_ns));
		pauses += known(stats->pauses);
	}
	wait_ns = wall_ns - cpu_ns;
	if (pauses < MIN_PAUSES || wait_ns <= cpu_ns ||
	    wait_ns < LEAST_WAIT_NS ||
	    !are_costly(process,
			(struct tally){ pauses, pauses, wait_ns, wait_ns }))
		return;
	advice_add(list, "off-cpu",
		   "Most of that time is not the collector's work. If "
		   "nr_throttled rises in the cgroup's cpu.stat, raise its CPU "
		   "quota (cpu.max, or the container's CPU limit). If not, "
		   "look for other processes that compete for its CPUs, for "
		   "swapping, and for finalizers that block.",
		   "Of %s of pauses, the collecting thread spent %s (%.0f%%) "
		   "off the CPU.",
		   time_label(wall_ns).text, time_label(wait_ns).text,
		   100 * ratio(wait_ns, wall_ns));
}

advice_list advice_for(const struct process *process)
{
	const struct runtime *runtime = runtime_named(process->runtime);
	advice_list list = { 0 };

	if (process->run.observed_ns < SHORTEST_RUN_NS)
		return list;
	advise_on_waiting(process, &list);
	if (runtime && runtime->advise)
		runtime->advise(process, &list);
	return list;
}
