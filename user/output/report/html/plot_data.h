/* What the plots need and the totals lack, in bounded memory. */
#pragma once

#include "base/index.h"
#include "model/report.h"

#define MAX_SERIES 8
#define LEVELS 128
#define LEVELS_PER_DOUBLING 4
/* Ratios are kept as whole numbers, so that a histogram can hold them. */
#define WHOLE_EFFICIENCY INT64_C(100000000)
#define PICOSECONDS_PER_NS 1000

/* The pauses of a slice of time. */
struct column {
	int64_t time; /* Of the longest. */
	int64_t longest_ns;
	int64_t since;		      /* Where a snapshot's interval began. */
	uint64_t levels[LEVELS / 64]; /* A bit for each length that occurred. */
};

struct ratios {
	struct histogram histogram;
	int64_t least, most;
	double sum;
	bool is_estimate;
};

/* A generation of one process, or a runtime among all processes. */
struct series {
	const char *name;
	/* A column is 2 to this power nanoseconds wide. It grows as they
	 * fill. */
	int shift;
	VECTOR(struct column) columns; /* In order of time. */
	struct ratios efficiency;
	struct ratios object_time;
};

struct plot_data {
	const struct process *process;
	int64_t longest_ns;
	int64_t first_time, last_time; /* UNKNOWN if no row had a time. */
	int64_t pauses; /* Fewer than the process's if room was short. */
	bool has_snapshots;
	VECTOR(struct series) series;
};

struct plot_store {
	struct plot_data overall; /* Without logs, whose times have no year. */
	struct index index;
	VECTOR(struct plot_data *) kept;
	/* Once room is short, it takes a longer pause than this to get some. */
	int64_t bar_ns;
	uint64_t rows;
};

void plot_store_init(struct plot_store *store);
void plot_store_free(struct plot_store *store);
void plot_store_add_event(struct plot_store *store,
			  const struct gc_event *event);
void plot_store_add_snapshot(struct plot_store *store,
			     const struct snapshot *snapshot);

/* An empty one if none was kept. */
const struct plot_data *plot_data_of(const struct plot_store *store,
				     const struct process *process);
/* NULL if it has none of that name. */
const struct series *plot_data_series(const struct plot_data *data,
				      const char *name);

bool column_has_level(const struct column *column, int level);
/* The shortest length on that level. */
double level_ns(int level);
