/* What GC costs a service beyond the pauses of each generation: the metrics
 * that have no `generation` label. */
#pragma once

#include "model/cost.h"

#define RECENT_SLOTS 13
#define RECENT_SLOT_NS (5 * SECOND)

/* The levels of one of the service's running processes. */
struct heap_levels {
	LIST_ENTRY(heap_levels) link;
	int64_t heap_bytes; /* Each may be UNKNOWN. */
	int64_t limit_bytes;
	int64_t rss_anon_bytes;
};

enum cost_figure {
	FIGURE_GC_CPU,
	FIGURE_PROCESS_CPU,
	FIGURE_STALLS,
	FIGURE_ALLOCATED,
	COST_TOTALS,
	FIGURE_HEAP = COST_TOTALS,
	FIGURE_HEAP_LIMIT,
	FIGURE_LONGEST_PAUSE,
	COST_FIGURES
};

struct service_costs {
	int64_t totals[COST_TOTALS];
	LIST_HEAD(, heap_levels) levels;
	/* The longest pause in each slot of the last minute. */
	struct {
		int64_t slot;
		int64_t ns;
	} recent[RECENT_SLOTS];
};

void service_costs_init(struct service_costs *costs);
/* Links in the levels of a process that joins the service. LIST_REMOVE takes
 * them out. */
void service_costs_join(struct service_costs *costs, struct heap_levels *levels,
			const struct process *process);
void service_costs_add(struct service_costs *costs, struct heap_levels *levels,
		       const struct gc_event *event);
/* UNKNOWN if no process has reported it. `now` is on the event clock. */
int64_t service_costs_figure(const struct service_costs *costs,
			     enum cost_figure figure, int64_t now);
