/* Turns snapshots and events into rows of typed cells, which both CSV and JSON
 * print. Released columns must stay as they are, so add new ones at the end. */
#pragma once

#include "model/process.h"

enum cell_kind {
	CELL_UNKNOWN,
	CELL_NUMBER,
	CELL_TIME,
	CELL_NAME, /* One of gctrace's own words: needs no escaping. */
	CELL_TEXT,
	CELL_COUNTERS,
	CELL_HISTOGRAM,
	CELL_FRAMES,
};

struct cell {
	enum cell_kind kind;
	union {
		int64_t number;
		const char *text;
		const struct histogram *histogram;
		struct {
			const struct counter *counters;
			size_t counter_count;
		};
		struct {
			const char *const *frames;
			size_t depth;
		};
	};
};

/* The columns of one version of a format. */
struct row_layout {
	const char *const *columns;
	size_t count;
};

struct row {
	const char *type;
	const struct row_layout *layout;
	const struct cell *cells;
};

typedef void row_format_fn(struct text *text, const struct row *row);

/* The columns that a new file gets. */
extern const struct row_layout snapshot_layout, event_layout;
/* The snapshot columns of every release, ending in an empty entry. */
extern const struct row_layout released_snapshot_layouts[];

/* Adds a row for each generation that paused in the period, or one row for an
 * idle process. */
void rows_of_period(struct text *text, row_format_fn *format,
		    const struct row_layout *layout, const char *type,
		    const struct process *process, const struct period *period,
		    int64_t time);
/* `stack` is the cell that stands for its frames, or NULL to give them all. */
void row_of_event(struct text *text, row_format_fn *format,
		  const struct gc_event *event, const char *stack);
