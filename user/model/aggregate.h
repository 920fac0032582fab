/* Adds events up per process and generation, by interval and for the run.
 * Memory grows with live processes only. */
#pragma once

#include "model/process.h"

/* Of the processes that have ended, the most notable are kept: see rank_of().
 * Each pins a few pages of an otherwise empty heap. */
#define AGGREGATE_ENDED_KEPT 32
/* A process that has detached waits for the end of the interval, to be reported
 * with the others. Once this many wait, they should be retired early. */
#define AGGREGATE_DETACHED_KEPT 512

struct longest_pause {
	int64_t ns;   /* UNKNOWN before the first pause. */
	int64_t time; /* UNKNOWN if it was among the lost. */
	int64_t pid;
	const char *generation;
	const char *cause;
};

struct aggregate {
	struct process_list current; /* Observed in this interval. */
	struct process_list ended;   /* The most notable first. */
	size_t ended_count;
	size_t detached_count;	/* Of the current ones. */
	int64_t interval_start; /* On the event clock. */

	int64_t processes;
	/* Those that paused. Once it has ended, one whose audit differs counts
	 * too, since it only looks idle. */
	int64_t active_processes;
	int64_t sampled_processes;
	int64_t differing_processes; /* Of those that have ended. */
	int64_t collections;
	int64_t pauses;
	int64_t lost;
	int64_t total_ns;
	struct longest_pause longest;
};

void aggregate_init(struct aggregate *aggregate);
void aggregate_free(struct aggregate *aggregate);

/* A process is the aggregate's from its first attach event. The source must
 * not use it after its detach event. */
void aggregate_add(struct aggregate *aggregate, const struct gc_event *event);

/* Ends the interval at that moment. Read it, then start the next. */
void aggregate_end_interval(struct aggregate *aggregate, int64_t clock);

/* `forget` has a last look at each ended process that is not kept. */
typedef void forget_fn(void *context, const struct process *process);
void aggregate_next_interval(struct aggregate *aggregate, forget_fn *forget,
			     void *context);

/* These two close the interval for the detached processes alone. The first
 * moves them from `current` to a list. Read that, then pass it to the second.
 */
void aggregate_take_detached(struct aggregate *aggregate,
			     struct process_list *detached);
void aggregate_retire(struct aggregate *aggregate,
		      struct process_list *detached, forget_fn *forget,
		      void *context);
