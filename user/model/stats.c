#include "model/stats.h"

#include <string.h>
#include <sys/param.h>

struct stats stats_new(const char *generation)
{
	return (struct stats){
		.generation = generation,
		.max_ns = UNKNOWN,
		.min_ns = UNKNOWN,
		.measured_max_ns = UNKNOWN,
		.cpu_ns = UNKNOWN,
		.examined = UNKNOWN,
		.collected = UNKNOWN,
		.uncollectable = UNKNOWN,
	};
}

void stats_free(struct stats *stats)
{
	VECTOR_FREE(&stats->counters);
	histogram_free(&stats->histogram);
}

static void add_if_known(int64_t *total, int64_t value)
{
	if (value >= 0 && __builtin_add_overflow(MAX(*total, 0), value, total))
		*total = INT64_MAX;
}

static void lower_if_known(int64_t *least, int64_t value)
{
	if (value >= 0 && (*least < 0 || value < *least))
		*least = value;
}

static void add_event(struct stats *stats, const struct gc_event *event)
{
	stats->collections += event->collections;
	stats->pauses += event->pauses;
	stats->total_ns += event->total_ns;
	stats->max_ns = MAX(stats->max_ns, event->max_ns);
	add_if_known(&stats->cpu_ns, event->cpu_ns);
	if (event->cpu_ns >= 0)
		stats->cpu_known_ns += event->total_ns;
	add_if_known(&stats->examined, event->examined);
	add_if_known(&stats->collected, event->collected);
	add_if_known(&stats->uncollectable, event->uncollectable);
	counters_add(&stats->counters, event->counters, event->counter_count);

	if (event->kind == EVENT_LOST)
		stats->lost += event->pauses;
	if (event->kind == EVENT_PAUSE) {
		lower_if_known(&stats->min_ns, event->total_ns);
		stats->measured_max_ns =
			MAX(stats->measured_max_ns, event->total_ns);
		histogram_add(&stats->histogram, event->total_ns);
	}
}

void stats_merge(struct stats *into, const struct stats *from)
{
	into->collections += from->collections;
	into->pauses += from->pauses;
	into->lost += from->lost;
	into->total_ns += from->total_ns;
	into->cpu_known_ns += from->cpu_known_ns;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	into->measured_max_ns =
		MAX(into->measured_max_ns, from->measured_max_ns);
	lower_if_known(&into->min_ns, from->min_ns);
	add_if_known(&into->cpu_ns, from->cpu_ns);
	add_if_known(&into->examined, from->examined);
	add_if_known(&into->collected, from->collected);
	add_if_known(&into->uncollectable, from->uncollectable);
	counters_add(&into->counters, from->counters.items,
		     from->counters.count);
	histogram_merge(&into->histogram, &from->histogram);
}

int64_t stats_percentile(const struct stats *stats, int percent)
{
	int64_t count = stats->histogram.count;
	int64_t estimate;

	if (!count)
		return UNKNOWN;
	/* The top rank is known exactly, and stands next to the maximum. */
	if (count * percent > (count - 1) * 100)
		return stats->measured_max_ns;
	estimate = histogram_percentile(&stats->histogram, percent);
	return MIN(MAX(estimate, stats->min_ns), stats->measured_max_ns);
}

static int compare_generations(const char *one, const char *other)
{
	if (one == other)
		return 0;
	return strverscmp(one ? one : "", other ? other : "");
}

static struct stats *stats_of(stats_list *list, const char *generation)
{
	size_t at;

	VECTOR_FOREACH(stats, list)
		if (!compare_generations(stats->generation, generation))
			return stats;
	VECTOR_PUSH(list, stats_new(generation));
	for (at = list->count - 1;
	     at > 0 && compare_generations(list->items[at - 1].generation,
					   generation) > 0;
	     at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = stats_new(generation);
	return &list->items[at];
}

void stats_list_add(stats_list *list, const struct gc_event *event)
{
	add_event(stats_of(list, event->generation), event);
}

void stats_list_merge(stats_list *into, const stats_list *from)
{
	VECTOR_FOREACH(stats, from)
		stats_merge(stats_of(into, stats->generation), stats);
}

void stats_list_free(stats_list *list)
{
	VECTOR_FOREACH(stats, list)
		stats_free(stats);
	VECTOR_FREE(list);
}
