/* gctrace's CSV files, also after a spreadsheet or an editor has saved them:
 * finds the header, splits rows, and reads cells by their column's name. */
#pragma once

#include <csv.h>

#include "base/text.h"
#include "input/lines.h"
#include "input/names.h"
#include "model/report.h"

/* Those of recordings and snapshots that a report uses. */
/* clang-format off */
#define EVERY_COLUMN(X)                                                      \
	X(time) X(event) X(pid) X(tid) X(runtime) X(generation)              \
	X(collection) X(phase) X(cause) X(collections) X(pauses) X(pause_ns) \
	X(cpu_ns) X(examined) X(collected) X(uncollectable) X(heap_bytes)    \
	X(counters) X(where) X(host) X(started) X(version) X(method)         \
	X(container) X(command) X(interval_ns) X(total_ns) X(min_ns)         \
	X(max_ns) X(lost) X(rss_bytes) X(histogram)
/* clang-format on */

#define AS_CONSTANT(name) COLUMN_##name,

enum column {
	EVERY_COLUMN(AS_CONSTANT) COLUMN_COUNT
};

struct table {
	struct lines *lines;
	struct names_pool *names;
	struct problem *problem;
	bool failed; /* The problem says why. Later cells read as unknown. */
	enum source_kind kind;

	char delimiter;
	size_t width;
	int places[COLUMN_COUNT]; /* -1 for one that the file lacks. */
	VECTOR(char *) cells;
	struct csv_parser parser; /* For rows with quotes, */
	struct text unquoted;	  /* whose cells it puts here. */
	bool row_ended;
	counter_list counters;
	const char *last_names[COLUMN_COUNT]; /* Most rows repeat them. */
};

void table_init(struct table *table, struct lines *lines,
		struct names_pool *names, struct problem *problem);
void table_free(struct table *table);

/* 1 if the current line is a header, which it then takes; 0 if not; -1 if it is
 * one that will not do. */
int table_try_header(struct table *table);
/* 1 for a row, 0 at the end, -1 for a failure. */
int table_next_row(struct table *table);

/* cells.c. An empty cell is UNKNOWN or NULL, but a failure if it is needed. */
const char *column_name(enum column column);
char *cell_of(const struct table *table, enum column column);
void cell_refuse(struct table *table, enum column column, const char *expected);
int64_t cell_number(struct table *table, enum column column, bool needed);
int64_t cell_time(struct table *table, enum column column, bool needed);
const char *cell_name(struct table *table, enum column column, bool needed);
/* Good until the next row. Read it only once. */
const char *cell_text(struct table *table, enum column column);
/* Into table->counters. */
void cell_counters(struct table *table, const char *runtime);
void cell_histogram(struct table *table, struct histogram *histogram);
