#include "output/export/service_costs.h"

#include <sys/param.h>

void service_costs_init(struct service_costs *costs)
{
	*costs = (struct service_costs){ 0 };
	for (size_t i = 0; i < COST_TOTALS; i++)
		costs->totals[i] = UNKNOWN;
}

static void take_levels(struct heap_levels *levels, struct gc_cost cost)
{
	if (cost.heap_bytes != UNKNOWN)
		levels->heap_bytes = cost.heap_bytes;
	if (cost.heap_limit_bytes != UNKNOWN)
		levels->limit_bytes = cost.heap_limit_bytes;
	if (cost.rss_anon_bytes != UNKNOWN)
		levels->rss_anon_bytes = cost.rss_anon_bytes;
}

/* A process joins again, with its levels, when its title changes. */
void service_costs_join(struct service_costs *costs, struct heap_levels *levels,
			const struct process *process)
{
	levels->heap_bytes = levels->limit_bytes = levels->rss_anon_bytes =
		UNKNOWN;
	take_levels(levels, cost_of(&process->run));
	take_levels(levels, cost_of(&process->interval));
	LIST_INSERT_HEAD(&costs->levels, levels, link);
}

static void note_pause(struct service_costs *costs,
		       const struct gc_event *event)
{
	int64_t end = event->clock +
		      (event->kind == EVENT_PAUSE ? event->total_ns : 0);
	int64_t slot = MAX(end, 0) / RECENT_SLOT_NS;
	__typeof__(&costs->recent[0]) recent =
		&costs->recent[slot % RECENT_SLOTS];

	if (slot > recent->slot) {
		recent->slot = slot;
		recent->ns = 0;
	}
	recent->ns = MAX(recent->ns, event->max_ns);
}

void service_costs_add(struct service_costs *costs, struct heap_levels *levels,
		       const struct gc_event *event)
{
	struct gc_cost cost;

	if (event->pauses)
		note_pause(costs, event);
	if (event->kind != EVENT_SAMPLE)
		return;
	cost = cost_of_counters(event->counters, event->counter_count);
	add_if_known(&costs->totals[FIGURE_GC_CPU], cost.gc_cpu_ns);
	add_if_known(&costs->totals[FIGURE_PROCESS_CPU], cost.process_cpu_ns);
	add_if_known(&costs->totals[FIGURE_STALLS], cost.stall_ns);
	add_if_known(&costs->totals[FIGURE_ALLOCATED], cost.allocated_bytes);
	take_levels(levels, cost);
}

static int64_t size_of(const struct heap_levels *levels)
{
	return levels->heap_bytes != UNKNOWN ? levels->heap_bytes :
					       levels->rss_anon_bytes;
}

/* A limit holds for each process, or for all in a cgroup, so sums of heaps and
 * of limits could not be compared. The largest heap stands for the service. */
static int64_t level_of(const struct service_costs *costs,
			enum cost_figure figure)
{
	const struct heap_levels *levels, *largest = NULL;

	LIST_FOREACH(levels, &costs->levels, link)
		if (!largest || size_of(levels) > size_of(largest))
			largest = levels;
	if (!largest)
		return UNKNOWN;
	return figure == FIGURE_HEAP ? size_of(largest) : largest->limit_bytes;
}

static int64_t longest_lately(const struct service_costs *costs, int64_t now)
{
	int64_t longest = 0;

	for (size_t i = 0; i < RECENT_SLOTS; i++)
		if (now / RECENT_SLOT_NS - costs->recent[i].slot < RECENT_SLOTS)
			longest = MAX(longest, costs->recent[i].ns);
	return longest;
}

int64_t service_costs_figure(const struct service_costs *costs,
			     enum cost_figure figure, int64_t now)
{
	if (figure < COST_TOTALS)
		return costs->totals[figure];
	return figure == FIGURE_LONGEST_PAUSE ? longest_lately(costs, now) :
						level_of(costs, figure);
}
