#include "model/aggregate.h"

#include <sys/param.h>

#include "model/audit.h"
#include "model/cost.h"

#define RANKING_SPAN (100 * MILLISECOND)

void aggregate_init(struct aggregate *aggregate)
{
	*aggregate = (struct aggregate){ .longest.ns = UNKNOWN };
	TAILQ_INIT(&aggregate->current);
	TAILQ_INIT(&aggregate->ended);
}

void aggregate_free(struct aggregate *aggregate)
{
	LIST_FOREACH_SAFELY(process, &aggregate->current, link)
		process_free(process);
	LIST_FOREACH_SAFELY(process, &aggregate->ended, link)
		process_free(process);
}

static void observe_until(struct process *process, int64_t clock)
{
	if (process->detached || clock <= process->observed_until)
		return;
	process->interval.observed_ns += clock - process->observed_until;
	process->observed_until = clock;
}

static void attach(struct aggregate *aggregate, const struct gc_event *event)
{
	struct process *process = event->process;

	if (process->attached)
		return;
	process->attached = true;
	process->observed_until = MAX(event->clock, aggregate->interval_start);
	TAILQ_INSERT_TAIL(&aggregate->current, process, link);
	aggregate->processes++;
	aggregate->sampled_processes += process_is_sampled(process);
}

static void count_pauses(struct aggregate *aggregate,
			 const struct gc_event *event)
{
	struct process *process = event->process;

	stats_list_add(&process->interval.generations, event);
	aggregate->collections += MAX(event->collections, 0);
	aggregate->pauses += event->pauses;
	aggregate->total_ns += event->total_ns;
	if (event->kind == EVENT_LOST)
		aggregate->lost += event->pauses;
	if (process->longest_ns == UNKNOWN)
		aggregate->active_processes++;
	process_note(process, event);
	if (event->max_ns > aggregate->longest.ns)
		aggregate->longest = (struct longest_pause){
			.ns = event->max_ns,
			.time = event->kind == EVENT_PAUSE ? event->time :
							     UNKNOWN,
			.pid = process->pid,
			.generation = event->generation,
			.cause = event->cause,
		};
}

void aggregate_add(struct aggregate *aggregate, const struct gc_event *event)
{
	switch (event->kind) {
	case EVENT_ATTACH:
		attach(aggregate, event);
		break;
	case EVENT_PAUSE:
	case EVENT_LOST:
	case EVENT_OMITTED:
	case EVENT_ESTIMATE:
		count_pauses(aggregate, event);
		break;
	case EVENT_SAMPLE:
		counters_add(&event->process->interval.sampled, event->counters,
			     event->counter_count);
		garbage_note(&event->process->details.garbage, event);
		process_note_levels(event->process, event->time,
				    event->counters, event->counter_count);
		break;
	case EVENT_UNFINISHED:
		break;
	case EVENT_DETACH:
		observe_until(event->process, event->clock);
		event->process->detached = true;
		aggregate->detached_count++;
		break;
	}
}

void aggregate_end_interval(struct aggregate *aggregate, int64_t clock)
{
	struct process *process;

	TAILQ_FOREACH(process, &aggregate->current, link)
		observe_until(process, clock);
	aggregate->interval_start = clock;
}

/* Wrong figures matter more than any pause. A concurrent collector's pauses are
 * short, so its other work ranks like a pause of that share of RANKING_SPAN. */
static int64_t rank_of(const struct process *process)
{
	int64_t outside_ns = time_lost_to_gc(&process->run) -
			     period_paused_ns(&process->run);
	int64_t spans = MAX(process->run.observed_ns / RANKING_SPAN, 1);

	if (audit_differs(process))
		return INT64_MAX;
	if (process->longest_ns == UNKNOWN)
		return UNKNOWN;
	return MAX(process->longest_ns, outside_ns / spans);
}

static void file_as_ended(struct aggregate *aggregate, struct process *process)
{
	struct process *worse = TAILQ_LAST(&aggregate->ended, process_list);

	if (audit_differs(process)) {
		aggregate->differing_processes++;
		aggregate->active_processes += process->longest_ns == UNKNOWN;
	}
	process->rank = rank_of(process);
	while (worse && worse->rank < process->rank)
		worse = TAILQ_PREV(worse, process_list, link);
	if (worse)
		TAILQ_INSERT_AFTER(&aggregate->ended, worse, process, link);
	else
		TAILQ_INSERT_HEAD(&aggregate->ended, process, link);
	aggregate->ended_count++;
}

static void forget_mildest(struct aggregate *aggregate, forget_fn *forget,
			   void *context)
{
	struct process *mildest = TAILQ_LAST(&aggregate->ended, process_list);

	TAILQ_REMOVE(&aggregate->ended, mildest, link);
	aggregate->ended_count--;
	forget(context, mildest);
	process_free(mildest);
}

static void add_interval_to_run(struct process *process)
{
	period_merge(&process->run, &process->interval);
	period_free(&process->interval);
}

void aggregate_take_detached(struct aggregate *aggregate,
			     struct process_list *detached)
{
	TAILQ_INIT(detached);
	LIST_FOREACH_SAFELY(process, &aggregate->current, link) {
		if (!process->detached)
			continue;
		TAILQ_REMOVE(&aggregate->current, process, link);
		TAILQ_INSERT_TAIL(detached, process, link);
	}
	aggregate->detached_count = 0;
}

void aggregate_retire(struct aggregate *aggregate,
		      struct process_list *detached, forget_fn *forget,
		      void *context)
{
	LIST_FOREACH_SAFELY(process, detached, link) {
		TAILQ_REMOVE(detached, process, link);
		add_interval_to_run(process);
		file_as_ended(aggregate, process);
		if (aggregate->ended_count > AGGREGATE_ENDED_KEPT)
			forget_mildest(aggregate, forget, context);
	}
}

void aggregate_next_interval(struct aggregate *aggregate, forget_fn *forget,
			     void *context)
{
	struct process_list detached;
	struct process *process;

	aggregate_take_detached(aggregate, &detached);
	aggregate_retire(aggregate, &detached, forget, context);
	TAILQ_FOREACH(process, &aggregate->current, link)
		add_interval_to_run(process);
}
