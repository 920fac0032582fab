#include "input/table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define DELIMITERS ",;\t|"

#define AS_STRING(name) #name,

const char *column_name(enum column column)
{
	static const char *const names[] = { EVERY_COLUMN(AS_STRING) };

	return column < COLUMN_ATTRIBUTES ?
		       names[column] :
		       attribute_defs[column - COLUMN_ATTRIBUTES].name;
}

static bool is_saved(enum column column)
{
	return column < COLUMN_ATTRIBUTES ||
	       attribute_defs[column - COLUMN_ATTRIBUTES].is_saved;
}

void table_init(struct table *table, struct lines *lines,
		struct names_pool *names, struct problem *problem)
{
	*table = (struct table){ .lines = lines,
				 .names = names,
				 .problem = problem };
	csv_init(&table->parser, CSV_STRICT);
}

void table_free(struct table *table)
{
	csv_free(&table->parser);
	text_free(&table->unquoted);
	VECTOR_FREE(&table->cells);
	VECTOR_FREE(&table->counters);
}

static void on_cell(void *bytes, size_t length, void *argument)
{
	struct table *table = argument;

	if (length)
		text_add_bytes(&table->unquoted, bytes, length);
	text_add_char(&table->unquoted, '\0');
}

static void on_row(int terminator, void *argument)
{
	(void)terminator;
	((struct table *)argument)->row_ended = true;
}

static int is_blank(unsigned char byte)
{
	return byte == ' ';
}

static int is_line_feed(unsigned char byte)
{
	return byte == '\n';
}

/* Starts the parser afresh, whatever state the last line left it in. */
static void use_delimiter(struct table *table, char delimiter)
{
	csv_free(&table->parser);
	csv_init(&table->parser, CSV_STRICT | CSV_REPALL_NL);
	csv_set_delim(&table->parser, (unsigned char)delimiter);
	csv_set_space_func(&table->parser, is_blank);
	csv_set_term_func(&table->parser, is_line_feed);
}

static void begin_row(struct table *table)
{
	text_clear(&table->unquoted);
	table->cells.count = 0;
	table->row_ended = false;
}

/* Parses the current line. Returns false if its quotes are wrong. A quoted cell
 * may go on in the next line, and then the row has not ended. */
static bool parse_line(struct table *table)
{
	const struct lines *lines = table->lines;

	if (csv_parse(&table->parser, lines->text, lines->length, on_cell,
		      on_row, table) != lines->length ||
	    csv_parse(&table->parser, "\n", 1, on_cell, on_row, table) != 1)
		return false;
	for (size_t at = 0; table->row_ended && at < table->unquoted.length;
	     at += strlen(table->unquoted.data + at) + 1)
		VECTOR_PUSH(&table->cells, table->unquoted.data + at);
	return true;
}

static int column_named(const char *name)
{
	size_t length;

	name += strspn(name, " \t");
	length = strlen(name);
	while (length && strchr(" \t", name[length - 1]))
		length--;
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (is_saved(column) && strlen(column_name(column)) == length &&
		    !strncasecmp(name, column_name(column), length))
			return column;
	return -1;
}

static int check_columns(struct table *table)
{
	static const enum column of_events[] = {
		COLUMN_time,	COLUMN_event,	   COLUMN_pid,
		COLUMN_runtime, COLUMN_generation, COLUMN_collections,
		COLUMN_pauses,	COLUMN_pause_ns
	};
	static const enum column of_snapshots[] = {
		COLUMN_time,	COLUMN_interval_ns, COLUMN_pid,
		COLUMN_runtime, COLUMN_generation,  COLUMN_collections,
		COLUMN_pauses,	COLUMN_total_ns
	};
	const enum column *needed =
		table->kind == SOURCE_RECORDING ? of_events : of_snapshots;

	_Static_assert(sizeof(of_events) == sizeof(of_snapshots), "one length");
	for (size_t i = 0; i < ARRAY_SIZE(of_events); i++)
		if (table->places[needed[i]] < 0)
			return FAIL_AT(table->lines, table->problem,
				       "the header has no column '%s'; use the "
				       "file as gctrace wrote it",
				       column_name(needed[i]));
	return 1;
}

/* The current cells are a header if they name several of the columns. */
static int take_header(struct table *table)
{
	const int least_known = 5;
	int places[COLUMN_COUNT], known = 0, doubled = -1;

	memset(places, -1, sizeof(places));
	for (size_t i = 0; i < table->cells.count; i++) {
		int column = column_named(table->cells.items[i]);

		if (column < 0)
			continue;
		if (places[column] >= 0)
			doubled = column;
		else
			known++;
		places[column] = (int)i;
	}
	if (known < least_known)
		return 0;
	if (doubled >= 0)
		return FAIL_AT(
			table->lines, table->problem,
			"two columns are called '%s'; rename or remove one",
			column_name(doubled));
	memcpy(table->places, places, sizeof(places));
	table->width = table->cells.count;
	table->kind =
		places[COLUMN_event] >= 0 || places[COLUMN_pause_ns] >= 0 ?
			SOURCE_RECORDING :
			SOURCE_SNAPSHOTS;
	return check_columns(table);
}

int table_try_header(struct table *table)
{
	int result = 0;

	for (const char *delimiter = DELIMITERS; *delimiter && !result;
	     delimiter++) {
		use_delimiter(table, *delimiter);
		begin_row(table);
		if (parse_line(table))
			result = take_header(table);
	}
	return result;
}

static int pass_over_torn_row(const struct table *table)
{
	log_line("%s, line %" PRId64
		 ": the file ends inside this row, so it is left out",
		 table->lines->name, table->lines->number);
	return 0;
}

/* Parses lines until the row is whole. Returns 1, or 0 if the file ends first,
 * or -1. */
static int parse_row(struct table *table)
{
	struct lines *lines = table->lines;
	int64_t first = lines->number;
	size_t length = 0;
	int more = 1;

	begin_row(table);
	do {
		length += lines->length + 1;
		if (length > LONGEST_LINE || !parse_line(table))
			break;
		if (table->row_ended)
			return 1;
		if (lines->number == first && !lines->is_whole)
			return pass_over_torn_row(table);
	} while ((more = lines_next(lines, table->problem)) > 0);
	if (more < 0)
		return -1;
	lines->number = first;
	return FAIL_AT(lines, table->problem,
		       "a quote is out of place or never closed; mend that "
		       "row, or remove it");
}

static int split(struct table *table)
{
	struct lines *lines = table->lines;

	if (lines->is_too_long)
		return FAIL_AT(lines, table->problem,
			       "it is over 1 MiB long; remove it");
	if (memchr(lines->text, '\0', lines->length))
		return lines->is_whole ?
			       FAIL_AT(lines, table->problem,
				       "it holds NUL bytes, as a crash can "
				       "leave; remove that line") :
			       pass_over_torn_row(table);
	return parse_row(table);
}

static bool is_blank_row(const struct table *table)
{
	VECTOR_FOREACH(cell, &table->cells)
		if (**cell > ' ' || (*cell)[strspn(*cell, " \t\x1a")])
			return false;
	return true;
}

/* Without a line end, a row's last cell may be cut short. That is no harm if it
 * is the command, as in gctrace's own order, or a cell that is not read. */
static bool may_be_torn(const struct table *table)
{
	if (table->lines->is_whole)
		return false;
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (column != COLUMN_command &&
		    table->places[column] == (int)table->cells.count - 1)
			return true;
	return table->cells.count < table->width;
}

static bool begins_with_digit(const struct table *table, enum column column)
{
	size_t place = (size_t)table->places[column];

	return place < table->cells.count &&
	       *table->cells.items[place] >= '0' &&
	       *table->cells.items[place] <= '9';
}

int table_next_row(struct table *table)
{
	struct lines *lines = table->lines;
	int result;

	while ((result = lines_next(lines, table->problem)) > 0 &&
	       (result = split(table)) > 0) {
		if (is_blank_row(table))
			continue;
		/* Files that were joined have a header at each joint. */
		if (!begins_with_digit(table, COLUMN_pid) &&
		    (result = take_header(table))) {
			if (result < 0)
				break;
			continue;
		}
		if (may_be_torn(table))
			return pass_over_torn_row(table);
		if (table->cells.count != table->width)
			return FAIL_AT(lines, table->problem,
				       "it has %zu cell%s and the header has "
				       "%zu; mend that row, or remove it",
				       table->cells.count,
				       plural(table->cells.count),
				       table->width);
		return 1;
	}
	return result;
}
