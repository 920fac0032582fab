/* Totals over the pauses of each generation, for any stretch of time. */
#pragma once

#include "model/event.h"
#include "model/histogram.h"

struct stats {
	const char *generation;
	int64_t collections;
	int64_t pauses;
	int64_t lost; /* Of the pauses; they are in total_ns and max_ns only. */
	int64_t omitted; /* Of the pauses; shorter than any in the histogram. */
	int64_t omitted_max_ns;
	int64_t total_ns;
	int64_t max_ns;
	int64_t min_ns;
	int64_t measured_max_ns; /* The longest that the histogram holds. */
	int64_t cpu_ns;
	int64_t cpu_known_ns; /* The wall time of the pauses in cpu_ns. */
	int64_t examined;
	int64_t collected;
	int64_t uncollectable;
	/* Some of it is from samples, so `pauses` has only the long ones, and
	 * total_ns is an estimate. */
	bool is_sampled;
	bool is_uncounted; /* Some collections are not known. */
	counter_list counters;
	struct histogram histogram;
};

/* Sorted by generation. All zeroes is empty. */
typedef VECTOR(struct stats) stats_list;

/* Either may be UNKNOWN. The total stops at the largest number. */
void add_if_known(int64_t *total, int64_t value);

/* Totals over no pauses. */
struct stats stats_new(const char *generation);
/* Adds a later stretch of the same process. */
void stats_merge(struct stats *into, const struct stats *from);
/* Adds another process's totals. Unlike above, their levels add up too. */
void stats_combine(struct stats *into, const struct stats *other);
void stats_free(struct stats *stats);
/* Whether any collection or pause is in it. */
bool stats_has_activity(const struct stats *stats);
/* Each of these three is UNKNOWN where sampling cannot tell. */
int64_t stats_collections(const struct stats *stats);
int64_t stats_shortest(const struct stats *stats);
int64_t stats_mean(const struct stats *stats);
/* The same, and also if no pause was measured, or if that one was omitted. */
int64_t stats_percentile(const struct stats *stats, int percent);

/* Adds one with no pauses if the list lacks it. */
struct stats *stats_list_entry(stats_list *list, const char *generation);
/* NULL if the list lacks it. */
const struct stats *stats_list_find(const stats_list *list,
				    const char *generation);
/* Over all generations. Release it with stats_free. */
struct stats stats_list_sum(const stats_list *list);
/* Adds an event for which gc_event_is_counted() holds. */
void stats_list_add(stats_list *list, const struct gc_event *event);
void stats_list_merge(stats_list *into, const stats_list *from);
void stats_list_free(stats_list *list);
