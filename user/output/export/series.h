/* The running totals behind the metrics. A series holds those of one runtime,
 * generation, service and workload, and outlives the processes that it counts.
 */
#pragma once

#include "base/index.h"
#include "output/export/service_costs.h"
#include "output/sink.h"

/* Once there are this many series, further services are counted as "other". */
#define MAX_LABEL_SETS 1000
#define BUCKET_BOUNDS 21

enum total {
	TOTAL_COLLECTIONS,
	TOTAL_CPU_NS,
	TOTAL_COLLECTED,
	TOTAL_LOST_PAUSES,
	TOTAL_LOST_NS,
	TOTAL_SAMPLED_NS,
	TOTAL_COUNT
};

struct series {
	const char *generation;
	/* Pauses by length, not cumulative. The last has no upper bound. */
	int64_t buckets[BUCKET_BOUNDS + 1];
	int64_t sum_ns;
	int64_t totals[TOTAL_COUNT]; /* UNKNOWN until the runtime gives one. */
};

struct service {
	const char *runtime;
	char *name;
	struct attributes attributes; /* Of its first process. */
	int64_t added;
	VECTOR(struct series) series;
	int processes;
	int64_t vacated; /* When a process last left, on the event clock. */
	struct service_costs costs;
	bool is_audited;
	int differing;	       /* Running processes whose audit differs. */
	int64_t differs_until; /* For those that have ended. */
};

struct series_table {
	VECTOR(struct service *) services;
	struct index memberships; /* Finds the service of a live process. */
	size_t label_sets;
	bool told_of_limit;
};

struct series_table *series_table_new(void);
void series_table_free(struct series_table *table);
/* Counts the event in the series of its process's service. */
void series_table_add(struct series_table *table, const struct gc_event *event);
/* `now` is on the event clock. */
bool service_audit_differs(const struct service *service, int64_t now);
/* Returns the longest pause that a bucket holds. */
int64_t series_bound_ns(size_t bucket);

/* Returns a sink that adds each event to the table, and frees the table when it
 * is released. It has no stream. */
struct sink *series_sink_new(struct series_table *table);
