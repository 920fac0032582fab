#include "model/process.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/audit.h"

/* Every heap rises while its program loads. */
#define START_UP_NS (3 * SECOND)

struct process *process_new(void)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->parent = UNKNOWN;
	process->rss_bytes = UNKNOWN;
	process->open_pause_ns = UNKNOWN;
	process->longest_ns = UNKNOWN;
	return process;
}

static void pause_details_free(struct pause_details *details)
{
	breakdown_free(&details->phases);
	breakdown_free(&details->causes);
	breakdown_free(&details->places);
	breakdown_free(&details->origins);
	garbage_list_free(&details->garbage);
	VECTOR_FOREACH(pause, &details->longest) {
		free(pause->where);
		free(pause->origin);
	}
	VECTOR_FREE(&details->longest);
	VECTOR_FREE(&details->gaps_by_generation);
}

void process_free(struct process *process)
{
	period_free(&process->interval);
	period_free(&process->run);
	pause_details_free(&process->details);
	heap_history_free(&process->heap);
	free(process->version);
	attributes_free(&process->attributes);
	free(process->command);
	free(process);
}

const char *process_workload(const struct process *process)
{
	return process->attributes.values[ATTRIBUTE_WORKLOAD] ?: "unknown";
}

bool process_is_sampled(const struct process *process)
{
	return same_string(process->method, "sample");
}

int64_t process_longest_known(const struct process *process)
{
	return process_is_sampled(process) && !process->longest_ns ?
		       UNKNOWN :
		       process->longest_ns;
}

bool process_is_idle(const struct process *process)
{
	return process->longest_ns == UNKNOWN &&
	       !process->details.unfinished_ns && !audit_differs(process);
}

bool process_is_idle_one_shot(const struct process *process)
{
	return process->was_brief && process_is_idle(process);
}

/* Keeps a copy. */
static void keep_if_long(struct pause_details *details, struct long_pause pause,
			 const char *where, const char *origin)
{
	size_t at = details->longest.count;
	struct long_pause *kept;

	if (at < LONGEST_KEPT)
		VECTOR_PUSH(&details->longest, (struct long_pause){ 0 });
	else if (pause.ns <= details->longest.items[--at].ns)
		return;
	kept = details->longest.items;
	free(kept[at].where);
	free(kept[at].origin);
	for (; at && kept[at - 1].ns < pause.ns; at--)
		kept[at] = kept[at - 1];
	pause.where = where ? xstrdup(where) : NULL;
	pause.origin =
		origin && !same_string(origin, where) ? xstrdup(origin) : NULL;
	kept[at] = pause;
}

static void note_if_long(struct process *process, const struct gc_event *event)
{
	keep_if_long(&process->details,
		     (struct long_pause){
			     event->max_ns, event->time, process->pid,
			     event->kind != EVENT_PAUSE, event->generation,
			     event->phase, event->cause, NULL, NULL },
		     event->where, event->origin);
}

void pause_details_merge(struct pause_details *into,
			 const struct pause_details *from)
{
	breakdown_merge(&into->causes, &from->causes);
	breakdown_merge(&into->phases, &from->phases);
	breakdown_merge(&into->places, &from->places);
	breakdown_merge(&into->origins, &from->origins);
	garbage_merge(&into->garbage, &from->garbage);
	into->unfinished_ns = MAX(into->unfinished_ns, from->unfinished_ns);
	VECTOR_FOREACH(pause, &from->longest)
		keep_if_long(into, *pause, pause->where, pause->origin);
}

static struct collection_gaps *gaps_of(const struct pause_details *details,
				       const char *generation)
{
	VECTOR_FOREACH(gaps, &details->gaps_by_generation)
		if (same_string(gaps->generation, generation))
			return gaps;
	return NULL;
}

static void note_start(struct pause_details *details,
		       const struct gc_event *event)
{
	struct collection_gaps *gaps = gaps_of(details, event->generation);
	int64_t gap;

	if (!gaps) {
		VECTOR_PUSH(&details->gaps_by_generation,
			    ((struct collection_gaps){
				    event->generation, event->clock,
				    event->collections, 0, 0, INT64_MAX, 0 }));
		return;
	}
	gap = event->clock - gaps->last_start;
	gaps->starts += event->collections;
	/* Threads that collect side by side report out of order. */
	if (gap < 0)
		return;
	gaps->last_start = event->clock;
	gaps->count++;
	gaps->total_ns += gap;
	gaps->min_ns = MIN(gaps->min_ns, gap);
	gaps->max_ns = MAX(gaps->max_ns, gap);
}

void process_note(struct process *process, const struct gc_event *event)
{
	struct pause_details *details = &process->details;

	if (process->longest_ns == UNKNOWN || event->time < process->first_time)
		process->first_time = event->time;
	process->longest_ns = MAX(process->longest_ns, MAX(event->max_ns, 0));
	if (event->max_ns != UNKNOWN)
		note_if_long(process, event);
	if (event->kind != EVENT_PAUSE)
		return;
	breakdown_add(&details->phases, event->generation, event->phase, event);
	breakdown_add(&details->causes, event->generation, event->cause, event);
	breakdown_add(&details->places, NULL, event->where, event);
	breakdown_add(&details->origins, NULL, event->origin, event);
	if (event->collections > 0)
		note_start(details, event);
}

void process_note_levels(struct process *process, int64_t time,
			 const struct counter *counters, size_t count)
{
	if (time - process->started >= START_UP_NS)
		heap_history_add(&process->heap, time, counters, count);
}

struct collection_gaps process_collection_gaps(const struct process *process,
					       const struct stats *stats)
{
	const struct collection_gaps *seen =
		gaps_of(&process->details, stats->generation);
	struct collection_gaps by_rate = { .generation = stats->generation,
					   .min_ns = UNKNOWN,
					   .max_ns = UNKNOWN };

	if (seen && seen->count && seen->starts == stats->collections)
		return *seen;
	if (stats->collections > 1) {
		by_rate.count = stats->collections;
		by_rate.total_ns = process->run.observed_ns;
	}
	return by_rate;
}

struct label process_time_label(const struct process *process, int64_t time)
{
	time_t seconds = time / SECOND;
	struct label label = { "-" };
	struct tm parts;
	size_t length;

	if (time < 0 || !(process->has_written_times ? gmtime_r : localtime_r)(
				&seconds, &parts))
		return label;
	length = strftime(label.text, sizeof(label.text),
			  process->has_written_times ? "%b %d %T" : "%F %T",
			  &parts);
	snprintf(label.text + length, sizeof(label.text) - length,
		 ".%03d%s%.6s", (int)(time % SECOND / MILLISECOND),
		 process->has_written_times ? "" : " ",
		 process->has_written_times ? "" : parts.tm_zone);
	return label;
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

counter_list period_counters_to_list(const struct period *period)
{
	counter_list all = period_counters(period);
	size_t kept = 0;

	VECTOR_FOREACH(counter, &all)
		if (!counter->def->has_own_wording)
			all.items[kept++] = *counter;
	all.count = kept;
	if (!kept)
		VECTOR_FREE(&all);
	return all;
}
