/* Reads gctrace's CSV files, also after a spreadsheet or an editor has saved
 * them. It finds the header, splits the rows, and finds cells by column name.
 */
#pragma once

#include <csv.h>

#include "base/text.h"
#include "input/lines.h"
#include "input/names.h"
#include "model/report.h"

/* The columns of recordings and snapshots that a report uses. */
/* clang-format off */
#define EVERY_COLUMN(X)                                                      \
	X(time) X(event) X(pid) X(tid) X(runtime) X(generation)              \
	X(collection) X(phase) X(cause) X(collections) X(pauses) X(pause_ns) \
	X(cpu_ns) X(examined) X(collected) X(uncollectable) X(heap_bytes)    \
	X(counters) X(where) X(host) X(started) X(version) X(method)         \
	X(command) X(interval_ns) X(total_ns) X(min_ns) X(max_ns) X(lost)    \
	X(rss_bytes) X(histogram) X(stack) X(garbage_type) X(parent)
/* clang-format on */

#define AS_CONSTANT(name) COLUMN_##name,

enum column {
	EVERY_COLUMN(AS_CONSTANT)
	/* Each attribute has a column, from this one on. */
	COLUMN_ATTRIBUTES,
	COLUMN_COUNT = COLUMN_ATTRIBUTES + ATTRIBUTE_COUNT
};

struct table {
	struct lines *lines;
	struct names_pool *names;
	struct problem *problem;
	bool failed; /* The problem says why. Later cells read as unknown. */
	enum source_kind kind;

	size_t width;
	int places[COLUMN_COUNT]; /* In the row; -1 if the file lacks it. */
	struct csv_parser parser;
	struct text unquoted; /* The row's cells, each ending in a NUL. */
	VECTOR(char *) cells; /* Where each begins. */
	bool row_ended;
	counter_list counters;
};

void table_init(struct table *table, struct lines *lines,
		struct names_pool *names, struct problem *problem);
void table_free(struct table *table);

/* Returns 1 if the current line is a header, and takes its columns; 0 if it is
 * not; -1 if it is a header that cannot be used. */
int table_try_header(struct table *table);
/* Moves to the next row. Returns 1, or 0 at the end, or -1 on failure. */
int table_next_row(struct table *table);
const char *column_name(enum column column);

/* The functions of cells.c read the current row. An empty cell gives UNKNOWN or
 * NULL. A malformed cell, or an empty one that is needed, fails the table. */

/* Fails the table with a message that the cell is not what was expected. */
void cell_refuse(struct table *table, enum column column, const char *expected);
int64_t cell_number(struct table *table, enum column column, bool needed);
int64_t cell_time(struct table *table, enum column column, bool needed);
/* Returns a copy from the pool of names, which lasts as long as the report. */
const char *cell_name(struct table *table, enum column column, bool needed);
/* Unescapes the cell in place, so call it only once for each cell. The text
 * lasts until the next row. */
char *cell_text(struct table *table, enum column column);
/* Reads the counters into table->counters. */
void cell_counters(struct table *table, const char *runtime);
/* Adds the row's buckets to the histogram. */
void cell_histogram(struct table *table, struct histogram *histogram);
