/* The cells of a table's current row, as numbers, times, names and text. */
#include <string.h>

#include "base/clock.h"
#include "input/table.h"

/* Over a year, in nanoseconds. */
#define LARGEST_NUMBER (INT64_C(1) << 55)
#define A_NUMBER                                                               \
	"a whole number under 2^55; if a spreadsheet has reformatted it, use " \
	"the file as gctrace wrote it"

/* Returns the cell without the spaces around it, or NULL if it is empty. */
static char *cell_of(const struct table *table, enum column column)
{
	int place = table->places[column];
	char *cell =
		place < 0 || table->failed ? NULL : table->cells.items[place];
	size_t length;

	if (!cell || !*cell)
		return NULL;
	while (*cell == ' ')
		cell++;
	for (length = strlen(cell); length && cell[length - 1] == ' '; length--)
		cell[length - 1] = '\0';
	return length ? cell : NULL;
}

void cell_refuse(struct table *table, enum column column, const char *expected)
{
	const char *cell = cell_of(table, column);

	if (table->failed)
		return;
	table->failed = true;
	if (cell)
		lines_blame(table->lines, table->problem,
			    "%s '%.60s' is not %s", column_name(column), cell,
			    expected);
	else
		lines_blame(table->lines, table->problem,
			    "this row needs its %s; use the file as gctrace "
			    "wrote it",
			    column_name(column));
}

/* Takes a whole number, up to `most`. Returns what follows it, or NULL. */
static char *take_number(char *text, int64_t most, int64_t *value)
{
	const int most_digits = 19;
	uint64_t number = 0;
	char *at = text;

	for (; *at >= '0' && *at <= '9'; at++)
		number = 10 * number + (uint64_t)(*at - '0');
	*value = (int64_t)number;
	return at > text && at - text <= most_digits &&
			       number <= (uint64_t)most ?
		       at :
		       NULL;
}

/* Data frames write 7.0 in a column that has gaps. 7.000 could be thousands. */
static bool is_no_fraction(const char *rest)
{
	return rest && (!*rest || !strcmp(rest, ".0"));
}

int64_t cell_number(struct table *table, enum column column, bool needed)
{
	char *cell = cell_of(table, column);
	int64_t value;

	if (cell && is_no_fraction(take_number(cell, LARGEST_NUMBER, &value)))
		return value;
	if (cell || needed)
		cell_refuse(table, column, A_NUMBER);
	return UNKNOWN;
}

int64_t cell_time(struct table *table, enum column column, bool needed)
{
	const char *cell = cell_of(table, column);
	int64_t time;

	if (cell && parse_timestamp(cell, &time))
		return time;
	if (cell || needed)
		cell_refuse(table, column,
			    "a time like 2026-03-01T12:00:00.123456Z; if a "
			    "spreadsheet has reformatted it, use the file as "
			    "gctrace wrote it");
	return UNKNOWN;
}

const char *cell_name(struct table *table, enum column column, bool needed)
{
	char *cell = cell_of(table, column), *rest;
	const char *name = NULL;
	int64_t number;

	if (cell) {
		rest = take_number(cell, LARGEST_NUMBER, &number);
		if (is_no_fraction(rest))
			*rest = '\0';
		name = names_keep(table->names, cell);
	}
	if (!name && (cell || needed))
		cell_refuse(table, column,
			    "a name that gctrace writes: those are printable "
			    "ASCII, up to " STRINGIFY(
				    LONGEST_NAME) " long, and fewer "
						  "than " STRINGIFY(MAX_NAMES));
	return name;
}

char *cell_text(struct table *table, enum column column)
{
	char *cell = cell_of(table, column);

	if (!cell)
		return NULL;
	cell += cell[0] == '\'' && cell[1] && strchr("=+-@'", cell[1]);
	string_unescape(cell);
	return cell;
}

static char *after_separator(char *rest)
{
	if (!rest || (*rest && *rest != ' '))
		return NULL;
	while (*rest == ' ')
		rest++;
	return rest;
}

/* Returns the equals sign after it, or NULL. */
static char *take_counter_name(struct table *table, const char *runtime,
			       char *pair, const struct counter_def **def)
{
	char *equals = pair + strcspn(pair, "= ");

	if (*equals != '=' || equals == pair)
		return NULL;
	*equals = '\0';
	*def = names_counter(table->names, runtime, pair);
	*equals = '=';
	return *def ? equals : NULL;
}

static char *take_counter(struct table *table, const char *runtime, char *pair)
{
	struct counter counter;
	char *equals = take_counter_name(table, runtime, pair, &counter.def);
	bool negative = equals && equals[1] == '-';

	pair = equals ? take_number(equals + 1 + negative, INT64_MAX,
				    &counter.value) :
			NULL;
	if (!pair || table->counters.count == MAX_NAMES)
		return NULL;
	if (negative)
		counter.value = -counter.value;
	VECTOR_PUSH(&table->counters, counter);
	return after_separator(pair);
}

void cell_counters(struct table *table, const char *runtime)
{
	char *rest = cell_of(table, COLUMN_counters);

	table->counters.count = 0;
	while (rest && *rest)
		if (!(rest = take_counter(table, runtime, rest)))
			cell_refuse(table, COLUMN_counters,
				    "a list of name=number pairs; use the file "
				    "as gctrace wrote it");
}

static char *take_bucket(char *pair, struct histogram *histogram)
{
	const int64_t most_pauses = INT64_C(1) << 48;
	int64_t bound, count;

	pair = take_number(pair, LARGEST_NUMBER, &bound);
	if (!pair || *pair != ':')
		return NULL;
	pair = take_number(pair + 1, most_pauses - histogram->count, &count);
	return pair && count &&
			       histogram_add_described(histogram, bound,
						       count) ?
		       after_separator(pair) :
		       NULL;
}

void cell_histogram(struct table *table, struct histogram *histogram)
{
	char *rest = cell_of(table, COLUMN_histogram);

	while (rest && *rest)
		if (!(rest = take_bucket(rest, histogram)))
			cell_refuse(table, COLUMN_histogram,
				    "a list of bound:count pairs; if a "
				    "spreadsheet has made a time of it, use "
				    "the file as gctrace wrote it");
}
