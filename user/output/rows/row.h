/* Snapshots and events as rows of typed cells, so that CSV and JSON cannot
 * disagree. Columns are a promise: add at the end only. */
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
	};
};

struct row {
	const char *type;
	const char *const *columns; /* Ends in NULL. */
	const struct cell *cells;
};

typedef void row_format_fn(struct text *text, const struct row *row);

extern const char *const snapshot_columns[];
extern const char *const event_columns[];

/* A row per generation that paused in the period, or one for an idle
 * process. */
void rows_of_period(struct text *text, row_format_fn *format, const char *type,
		    const struct process *process, const struct period *period,
		    int64_t time);
void row_of_event(struct text *text, row_format_fn *format,
		  const struct gc_event *event);
