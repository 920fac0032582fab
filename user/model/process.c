#include "model/process.h"

struct process *process_new(void)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->rss_bytes = UNKNOWN;
	process->open_pause_ns = UNKNOWN;
	process->longest_ns = UNKNOWN;
	return process;
}

void process_free(struct process *process)
{
	period_free(&process->interval);
	period_free(&process->run);
	VECTOR_FREE(&process->phases);
	free(process->version);
	free(process->container);
	free(process->command);
	free(process);
}

void period_merge(struct period *into, const struct period *from)
{
	stats_list_merge(&into->generations, &from->generations);
	counters_add(&into->sampled, from->sampled.items, from->sampled.count);
	into->observed_ns += from->observed_ns;
}

void period_free(struct period *period)
{
	stats_list_free(&period->generations);
	VECTOR_FREE(&period->sampled);
	period->observed_ns = 0;
}

int64_t period_paused_ns(const struct period *period)
{
	int64_t total = 0;

	VECTOR_FOREACH(stats, &period->generations)
		total += stats->total_ns;
	return total;
}

counter_list period_counters(const struct period *period)
{
	counter_list all = { 0 };

	VECTOR_FOREACH(stats, &period->generations)
		counters_add(&all, stats->counters.items,
			     stats->counters.count);
	counters_add(&all, period->sampled.items, period->sampled.count);
	return all;
}
