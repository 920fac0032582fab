/* Each process's heap and CPU over time, for the plots, in bounded memory. */
#pragma once

#include "base/index.h"
#include "model/cost.h"

/* One or more samples. A level is the last among them, or UNKNOWN. */
struct cost_point {
	int64_t time; /* Of the last. */
	int64_t gc_cpu_ns;
	int64_t process_cpu_ns;
	int64_t heap_bytes;
	int64_t live_objects;
	int64_t limit_bytes;
	int64_t rss_anon_bytes;
};

struct cost_data {
	const struct process *process;
	VECTOR(struct cost_point) points;
	int64_t samples_per_point;
	int64_t samples_in_last;
};

struct cost_store {
	struct index index;
};

void cost_store_init(struct cost_store *store);
void cost_store_free(struct cost_store *store);
void cost_store_add(struct cost_store *store, const struct process *process,
		    int64_t time, const struct counter *counters, size_t count);
/* NULL if the process has no samples. */
const struct cost_data *cost_data_of(const struct cost_store *store,
				     const struct process *process);
