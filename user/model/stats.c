#include "model/stats.h"

#include <string.h>
#include <sys/param.h>

#include "model/process.h"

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

void add_if_known(int64_t *total, int64_t value)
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
	stats->is_sampled |=
		event->process && process_is_sampled(event->process);
	stats->is_uncounted |= event->collections == UNKNOWN;
	stats->collections += MAX(event->collections, 0);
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
	if (event->kind == EVENT_OMITTED) {
		stats->omitted += event->pauses;
		stats->omitted_max_ns =
			MAX(stats->omitted_max_ns, event->max_ns);
	}
	if (event->kind == EVENT_PAUSE) {
		lower_if_known(&stats->min_ns, event->total_ns);
		stats->measured_max_ns =
			MAX(stats->measured_max_ns, event->total_ns);
		histogram_add(&stats->histogram, event->total_ns);
	}
}

static void merge_pauses(struct stats *into, const struct stats *from)
{
	into->is_sampled |= from->is_sampled;
	into->is_uncounted |= from->is_uncounted;
	into->collections += from->collections;
	into->pauses += from->pauses;
	into->lost += from->lost;
	into->omitted += from->omitted;
	into->omitted_max_ns = MAX(into->omitted_max_ns, from->omitted_max_ns);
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
	histogram_merge(&into->histogram, &from->histogram);
}

void stats_merge(struct stats *into, const struct stats *from)
{
	merge_pauses(into, from);
	counters_add(&into->counters, from->counters.items,
		     from->counters.count);
}

void stats_combine(struct stats *into, const struct stats *other)
{
	merge_pauses(into, other);
	counters_combine(&into->counters, &other->counters);
}

bool stats_has_activity(const struct stats *stats)
{
	return stats->pauses || stats->collections || stats->total_ns;
}

int64_t stats_collections(const struct stats *stats)
{
	return stats->is_uncounted ? UNKNOWN : stats->collections;
}

int64_t stats_shortest(const struct stats *stats)
{
	return stats->is_sampled || stats->omitted ? UNKNOWN : stats->min_ns;
}

int64_t stats_mean(const struct stats *stats)
{
	return stats->pauses > 0 && !stats->is_sampled ?
		       stats->total_ns / stats->pauses :
		       UNKNOWN;
}

int64_t stats_percentile(const struct stats *stats, int percent)
{
	int64_t count = stats->histogram.count + stats->omitted;
	int64_t rank = (count * percent + 99) / 100 - stats->omitted;
	int64_t estimate;

	if (rank <= 0 || stats->is_sampled)
		return UNKNOWN;
	/* The top rank is known exactly, and stands next to the maximum. */
	if (rank == stats->histogram.count)
		return stats->measured_max_ns;
	estimate = histogram_at_rank(&stats->histogram, rank);
	return MIN(MAX(estimate, stats->min_ns), stats->measured_max_ns);
}

static int compare_generations(const char *one, const char *other)
{
	return strverscmp(one ? one : "", other ? other : "");
}

const struct stats *stats_list_find(const stats_list *list,
				    const char *generation)
{
	VECTOR_FOREACH(stats, list)
		if (same_string(stats->generation, generation))
			return stats;
	return NULL;
}

struct stats *stats_list_entry(stats_list *list, const char *generation)
{
	const struct stats *known = stats_list_find(list, generation);
	size_t at;

	if (known)
		return &list->items[known - list->items];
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
	add_event(stats_list_entry(list, event->generation), event);
}

void stats_list_merge(stats_list *into, const stats_list *from)
{
	VECTOR_FOREACH(stats, from)
		stats_merge(stats_list_entry(into, stats->generation), stats);
}

void stats_list_free(stats_list *list)
{
	VECTOR_FOREACH(stats, list)
		stats_free(stats);
	VECTOR_FREE(list);
}

struct stats stats_list_sum(const stats_list *list)
{
	struct stats sum = stats_new(NULL);

	VECTOR_FOREACH(stats, list)
		stats_merge(&sum, stats);
	return sum;
}
