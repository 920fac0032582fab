/* What the outputs for people share: width, colour and short forms. */
#pragma once

#include "base/units.h"
#include "output/tables.h"

/* Shorter ones will have ended by the time that anybody reads about them. */
#define OPEN_PAUSE_SHOWN_FROM (100 * MILLISECOND)

struct terminal {
	bool is_real;
	bool colour;
	int columns;
	int rows;
};

/* Measured anew each time, so that output follows a resized window. */
struct terminal terminal_measure(int fd);

void terminal_add_bold(struct text *text, const struct terminal *terminal,
		       const char *format, ...) PRINTF_LIKE(3);
/* A space and a pause's length, yellow from 10 ms and red from 100 ms. */
void terminal_add_pause(struct text *text, const struct terminal *terminal,
			int width, int64_t ns);

/* A table's headings, and its figures for one row. Each has a space before it.
 */
void terminal_add_headings(struct text *text, const struct figure_table *table);
void terminal_add_cells(struct text *text, const struct terminal *terminal,
			const struct figure_table *table, const void *row);

/* A space and the words, on a line that has so many columns used, and on as
 * many indented lines as they need. Ends the line. */
void terminal_add_wrapped(struct text *text, const struct terminal *terminal,
			  int used, const char *words);

/* The same from the start of a line, without the space. */
void terminal_add_paragraph(struct text *text, const struct terminal *terminal,
			    const char *words);

/* The command without its interpreter and folders: "gunicorn app:app". The
 * workload, which may be NULL, comes first unless the command shows it. */
void terminal_add_command(struct text *text, const char *command,
			  const char *runtime, const char *workload,
			  int columns);
void terminal_add_process(struct text *text, const struct process *process,
			  int columns);

/* These are "-" for what is unknown. */
const char *name_or_dash(const char *name);
struct label duration_or_dash(int64_t ns);
struct label count_or_dash(int64_t count);

/* Stops at 100: a pause may have begun before the stretch that it ends in. */
double percent_of(int64_t part, int64_t whole);
