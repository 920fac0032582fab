/* The lines of the view: processes filtered, grouped and sorted. */
#pragma once

#include "output/top/history.h"

enum order {
	BY_MAX,
	BY_P99,
	BY_SHARE,
	BY_RATE,
	BY_GC_CPU,
	BY_HEAP,
	BY_PID,
	BY_COMMAND,
	ORDER_COUNT
};

struct criteria {
	enum order order;
	bool reversed;
	bool grouped;
	char filter[128];
};

/* A process, or all those of one runtime and workload. */
struct entry {
	struct track *const *tracks; /* The oldest first. */
	size_t track_count;
	size_t running;
	enum audit_verdict audit; /* The gravest of its processes'. */
	int64_t max_ns; /* This and the share count pauses in progress. */
	int64_t p99_ns;
	int64_t open_pause_ns;
	double percent;
	bool is_sampled;
	double rate;	       /* Pauses a second; below 0 if sampled. */
	double gc_cpu_percent; /* Below 0 if it is not known. */
	int64_t stall_ns;      /* These two may be UNKNOWN. */
	int64_t heap_bytes;
};

/* Good until the history changes. */
struct ranking {
	VECTOR(struct track *) tracks;
	VECTOR(struct entry) entries;
};

struct ranking ranking_of(const struct history *history,
			  const struct criteria *criteria);
void ranking_free(struct ranking *ranking);

/* The longest pause of the interval that is so old, or UNKNOWN. */
int64_t entry_peak_ns(const struct entry *entry, int age);
