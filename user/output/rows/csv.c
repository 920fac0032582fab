#include "output/rows/csv.h"

#include <string.h>

#include "base/clock.h"
#include "output/io/csv_file.h"

void csv_add_header(struct text *text, const struct row_layout *layout)
{
	for (size_t i = 0; i < layout->count; i++) {
		text_add(text, layout->columns[i]);
		text_add_char(text, i + 1 < layout->count ? ',' : '\n');
	}
}

const struct row_layout *csv_layout_of_file(const char *path,
					    const struct row_layout *layouts)
{
	struct text header = { 0 };

	for (; layouts->count; layouts++) {
		text_clear(&header);
		csv_add_header(&header, layouts);
		if (csv_file_has_header(path, header.data))
			break;
	}
	text_free(&header);
	return layouts->count ? layouts : NULL;
}

static void add_inert(struct text *text, const char *words)
{
	/* A spreadsheet would run these as a formula, or eat the apostrophe. */
	if (strchr("=+-@'", words[0]))
		text_add_char(text, '\'');
	text_add_escaped(text, words);
}

static void add_words(struct text *text, const char *words)
{
	struct text inert = { 0 };

	/* Some spreadsheets split at semicolons. */
	if (!strpbrk(words, ",\";")) {
		add_inert(text, words);
		return;
	}
	add_inert(&inert, words);
	text_add_char(text, '"');
	for (size_t i = 0; i < inert.length; i++) {
		if (inert.data[i] == '"')
			text_add_char(text, '"');
		text_add_char(text, inert.data[i]);
	}
	text_add_char(text, '"');
	text_free(&inert);
}

static void add_counters(struct text *text, const struct cell *cell)
{
	for (size_t i = 0; i < cell->counter_count; i++) {
		if (i)
			text_add_char(text, ' ');
		text_add(text, cell->counters[i].def->name);
		text_add_char(text, '=');
		text_add_integer(text, cell->counters[i].value);
	}
}

static void add_cell(struct text *text, const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_UNKNOWN:
	case CELL_FRAMES: /* A recording numbers them instead. */
		break;
	case CELL_NUMBER:
		text_add_integer(text, cell->number);
		break;
	case CELL_TIME:
		text_add_timestamp(text, cell->number);
		break;
	case CELL_NAME:
		text_add(text, cell->text);
		break;
	case CELL_TEXT:
		add_words(text, cell->text);
		break;
	case CELL_COUNTERS:
		add_counters(text, cell);
		break;
	case CELL_HISTOGRAM:
		histogram_describe(cell->histogram, text);
		break;
	}
}

void csv_add_row(struct text *text, const struct row *row)
{
	for (size_t i = 0; i < row->layout->count; i++) {
		add_cell(text, &row->cells[i]);
		text_add_char(text, i + 1 < row->layout->count ? ',' : '\n');
	}
}
