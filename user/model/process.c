#include "model/process.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"

struct process *process_new(void)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->rss_bytes = UNKNOWN;
	process->open_pause_ns = UNKNOWN;
	process->longest_ns = UNKNOWN;
	return process;
}

static void particulars_free(struct particulars *particulars)
{
	breakdown_free(&particulars->phases);
	breakdown_free(&particulars->causes);
	breakdown_free(&particulars->places);
	VECTOR_FOREACH(pause, &particulars->longest)
		free(pause->where);
	VECTOR_FREE(&particulars->longest);
	VECTOR_FREE(&particulars->spacings);
}

void process_free(struct process *process)
{
	period_free(&process->interval);
	period_free(&process->run);
	particulars_free(&process->particulars);
	free(process->version);
	free(process->container);
	free(process->unit);
	free(process->command);
	free(process);
}

static void note_if_long(struct particulars *particulars,
			 const struct gc_event *event)
{
	size_t at = particulars->longest.count;
	struct long_pause *kept;

	if (at < LONGEST_KEPT)
		VECTOR_PUSH(&particulars->longest, (struct long_pause){ 0 });
	else if (event->max_ns <= particulars->longest.items[--at].ns)
		return;
	kept = particulars->longest.items;
	free(kept[at].where);
	for (; at && kept[at - 1].ns < event->max_ns; at--)
		kept[at] = kept[at - 1];
	kept[at] = (struct long_pause){ event->max_ns,
					event->time,
					event->kind != EVENT_PAUSE,
					event->generation,
					event->phase,
					event->cause,
					event->where ? xstrdup(event->where) :
						       NULL };
}

static struct spacing *spacing_of(const struct particulars *particulars,
				  const char *generation)
{
	VECTOR_FOREACH(spacing, &particulars->spacings)
		if (same_string(spacing->generation, generation))
			return spacing;
	return NULL;
}

static void note_start(struct particulars *particulars,
		       const struct gc_event *event)
{
	struct spacing *spacing = spacing_of(particulars, event->generation);
	int64_t gap;

	if (!spacing) {
		VECTOR_PUSH(&particulars->spacings,
			    ((struct spacing){ event->generation, event->clock,
					       event->collections, 0, 0,
					       INT64_MAX, 0 }));
		return;
	}
	gap = event->clock - spacing->last_start;
	spacing->starts += event->collections;
	/* Threads that collect side by side report out of order. */
	if (gap < 0)
		return;
	spacing->last_start = event->clock;
	spacing->gaps++;
	spacing->total_ns += gap;
	spacing->min_ns = MIN(spacing->min_ns, gap);
	spacing->max_ns = MAX(spacing->max_ns, gap);
}

void process_note(struct process *process, const struct gc_event *event)
{
	struct particulars *particulars = &process->particulars;

	process->longest_ns = MAX(process->longest_ns, event->max_ns);
	note_if_long(particulars, event);
	if (event->kind != EVENT_PAUSE)
		return;
	breakdown_add_lasting(&particulars->phases, event->generation,
			      event->phase, event);
	breakdown_add_lasting(&particulars->causes, event->generation,
			      event->cause, event);
	breakdown_add(&particulars->places, NULL, event->where, event);
	if (event->collections)
		note_start(particulars, event);
}

struct spacing process_spacing(const struct process *process,
			       const struct stats *stats)
{
	const struct spacing *seen =
		spacing_of(&process->particulars, stats->generation);
	struct spacing by_rate = { .generation = stats->generation,
				   .min_ns = UNKNOWN,
				   .max_ns = UNKNOWN };

	if (seen && seen->gaps && seen->starts == stats->collections)
		return *seen;
	if (stats->collections > 1) {
		by_rate.gaps = stats->collections;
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
	snprintf(label.text + length, sizeof(label.text) - length, ".%03d",
		 (int)(time % SECOND / MILLISECOND));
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
