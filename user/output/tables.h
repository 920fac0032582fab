/* The tables of figures that people see for one process. Each column's
 * headings, unit and value are defined once, here. The summary, top and the
 * HTML report only draw them, and add the names that label each row. */
#pragma once

#include "model/process.h"

enum cell_unit {
	CELL_COUNT,
	CELL_DURATION,
	CELL_PAUSE, /* A duration that is coloured by its severity. */
	CELL_SHARE,
};

/* A value below 0 is not known. */
struct table_cell {
	int64_t value;
	int64_t whole; /* What a share is a part of. */
};

struct table_column {
	const char *heading; /* On a terminal, where it has `width` columns. */
	int width;
	const char *title; /* On a page. */
	enum cell_unit unit;
	struct table_cell (*cell)(const void *row);
};

/* Both lists end in NULL. A terminal has room for fewer columns. */
struct figure_table {
	const struct table_column *const *on_terminal;
	const struct table_column *const *on_page;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `column` is being declared. */
#define FOR_EACH_COLUMN(column, list)                                      \
	for (const struct table_column *const *column = (list); *(column); \
	     (column)++)
/* NOLINTEND(bugprone-macro-parentheses) */

extern const struct figure_table generation_table; /* Rows: struct stats. */
extern const struct figure_table breakdown_table;  /* struct breakdown_row */
extern const struct figure_table gap_table;	   /* struct collection_gaps */

/* The cell as a terminal shows it, without colour. */
struct label cell_label(const struct table_column *column,
			struct table_cell cell);

enum severity {
	PAUSE_SHORT,
	PAUSE_LONG,  /* From 10 ms. */
	PAUSE_GRAVE, /* From 100 ms. */
};

enum severity severity_of(int64_t pause_ns);
