/* The advice that holds for any runtime. Each one's own rules sit with it. */
#include "runtimes/advice/advice.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/pool.h"
#include "runtimes/advice/figures.h"
#include "runtimes/runtime.h"

/* A shorter run shows little but a program's start. */
#define SHORTEST_RUN_NS SECOND
#define MIN_PAUSES 5
#define COSTLY_PERCENT 5
#define LEAST_WAIT_NS (100 * MILLISECOND)

/* Pauses in which several threads collect have no CPU time, so are left out. */
static void advise_on_waiting(const struct process *process, advice_list *list)
{
	const struct runtime *runtime = runtime_named(process->runtime);
	double wall_ns = 0, cpu_ns = 0, pauses = 0, wait_ns;

	VECTOR_FOREACH(stats, &process->run.generations) {
		if (stats->cpu_ns < 0 || stats->cpu_known_ns <= 0)
			continue;
		wall_ns += known(stats->cpu_known_ns);
		cpu_ns += known(MIN(stats->cpu_ns, stats->cpu_known_ns));
		pauses += known(stats->pauses);
	}
	wait_ns = wall_ns - cpu_ns;
	if (runtime && runtime->explained_wait_ns)
		wait_ns -= runtime->explained_wait_ns(process);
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

static bool advice_list_has(const advice_list *list, const char *id)
{
	VECTOR_FOREACH(advice, list)
		if (same_string(advice->id, id))
			return true;
	return false;
}

static void advise_on_figures(const struct process *process, advice_list *list)
{
	const struct runtime *runtime = runtime_named(process->runtime);

	if (process->run.observed_ns < SHORTEST_RUN_NS)
		return;
	advise_on_waiting(process, list);
	if (runtime && runtime->advise)
		runtime->advise(process, list);
}

static void add_pooled_advice(const struct pool *pool, advice_list *list)
{
	advice_list pooled = { 0 };

	if (pool->lead->run.observed_ns >= SHORTEST_RUN_NS)
		advise_on_figures(pool->sum, &pooled);
	VECTOR_FOREACH(advice, &pooled)
		if (!advice_list_has(list, advice->id))
			advice_add(list, advice->id, advice->remedy,
				   "Over the workload's %zu processes: %s",
				   pool->count, advice->evidence);
	VECTOR_FREE(&pooled);
}

static advice_list advice_alone(const struct process *process)
{
	advice_list list = { 0 };

	advise_on_death(process, &list);
	advise_on_rising_heap(process, &list);
	advise_on_figures(process, &list);
	return list;
}

advice_list advice_for(const struct process *process)
{
	advice_list list = advice_alone(process);

	if (process->pool)
		add_pooled_advice(process->pool, &list);
	return list;
}

advice_list advice_for_pool(const struct pool *pool)
{
	advice_list list = { 0 };

	if (pool->count == 1)
		return advice_for(pool->lead);
	add_pooled_advice(pool, &list);
	VECTOR_FOREACH(member, &pool->members) {
		advice_list own = advice_alone(*member);

		VECTOR_FOREACH(advice, &own)
			if (!advice_list_has(&list, advice->id))
				advice_add(&list, advice->id, advice->remedy,
					   "Pid %" PRId64 ": %s",
					   (*member)->pid, advice->evidence);
		VECTOR_FREE(&own);
	}
	return list;
}

static int64_t count_long_pauses(const struct process *process)
{
	struct stats sum = stats_list_sum(&process->run.generations);
	int64_t count = histogram_count_from(&sum.histogram, LONG_NS);

	count = MAX(count, sum.max_ns >= LONG_NS);
	stats_free(&sum);
	return count;
}

static bool lacks_samples(const struct process *process)
{
	return process_is_sampled(process) &&
	       cost_of(&process->run).gc_cpu_ns == UNKNOWN &&
	       tally_generation(process, NULL).collections > 0;
}

void advice_explain_absence(struct text *text, const struct process *process)
{
	const struct process *all =
		process->pool ? process->pool->sum : process;
	int64_t observed_ns = process->run.observed_ns;
	int64_t long_pauses = count_long_pauses(all);
	double lost_percent =
		percent_of_run(all, known(time_lost_to_gc(&all->run)));
	double seconds_each =
		ratio(known(observed_ns), known(long_pauses) * SECOND);

	if (observed_ns < SHORTEST_RUN_NS)
		text_add(text, "No advice: under a second is too short to "
			       "judge. Record for a minute or more.");
	else if (lacks_samples(all) && long_pauses < MIN_PAUSES &&
		 lost_percent < COSTLY_PERCENT)
		text_add(text, "No advice: it was sampled too seldom to tell "
			       "what GC costs. Trace it with --method code.");
	else if (long_pauses && long_pauses < MIN_PAUSES)
		text_addf(text,
			  "No advice yet: only %" PRId64 " pause%s reached "
			  "10ms, too few to judge. Record for about %s.",
			  long_pauses, plural((uint64_t)long_pauses),
			  rough_time_label(2 * MIN_PAUSES * seconds_each).text);
	else if (long_pauses || lost_percent >= COSTLY_PERCENT)
		text_add(text, "No advice: GC does cost it time, but no rule "
			       "knows a setting that would help. Allocating "
			       "less always does.");
	else if (observed_ns < MINUTE)
		text_add(text,
			 "No advice: all is well so far. Full collections "
			 "and leaks can be slow to show, so record for 5 "
			 "minutes to be sure.");
	else
		text_add(text, "No advice: all is well.");
}
