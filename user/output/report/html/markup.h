/* The small pieces that the page is made of. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "output/tables.h"

/* Any bytes, as text in an element or in a quoted attribute. */
void html_words(FILE *out, const char *words);
void html_command(FILE *out, const struct process *process, int columns);
/* Generations are coloured by their place in the process's list. */
int generation_colour(const struct process *process, const char *generation);
/* A dot in its colour, and its name. */
void html_generation_key(FILE *out, const struct process *process,
			 const char *generation);

/* "12,345". */
struct label grouped_label(int64_t number);
/* "-" for what is unknown. */
struct label count_label(int64_t count);
struct label percent_label(double percent);
/* "-" if the whole is not known. */
struct label share_label(int64_t part, int64_t whole);

/* Headings are separated by '|'. One that starts with '<' is over text, and
 * the others over numbers. */
void html_open_table(FILE *out, const char *kind, const char *headings);
void html_close_table(FILE *out);
void html_number_cell(FILE *out, struct label label);
void html_text_cell(FILE *out, const char *words);
/* Coloured from 10 ms and from 100 ms, as in the terminal. */
void html_pause_cell(FILE *out, int64_t ns);
/* Adds a table's titles to headings for html_open_table(). */
void html_add_titles(struct text *headings, const struct figure_table *table);
/* Writes a table's figures for one row. */
void html_cells(FILE *out, const struct figure_table *table, const void *row);
/* A large figure in a <dl>. */
void html_tile(FILE *out, const char *title, struct label figure);
/* Small print. The format and its arguments must be our own words. */
void html_note(FILE *out, const char *format, ...) PRINTF_LIKE(2);

extern const char html_style[];
