/* CPython's three kinds of line table. */
#include <limits.h>

#include "runtimes/python/python.h"

#define CODE_UNIT_BYTES 2
#define NO_LINE_3_10 (-128)

/* From 3.11 only the first byte of an entry has the top bit. */
#define ENTRY_START 0x80
#define VARINT_BITS 6
#define VARINT_GOES_ON 0x40
#define VARINT_MAX_BYTES 6

/* The lower forms stay on their line. */
enum entry_form {
	FORM_SAME_LINE = 10,
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE
};

static int checked(int64_t line)
{
	return line >= 0 && line <= INT_MAX ? (int)line : LINE_UNKNOWN;
}

/* Pairs: so many bytes later, the line changes by so much. */
static int line_3_8(const struct line_table *table, int instruction)
{
	int64_t line = table->first_line, address = 0;

	for (size_t i = 0; i + 1 < table->size; i += 2) {
		address += table->bytes[i];
		if (address > instruction)
			return checked(line);
		line += (int8_t)table->bytes[i + 1];
	}
	return table->is_cut ? LINE_UNKNOWN : checked(line);
}

/* Pairs: the next so many bytes are on a line that differs by so much. */
static int line_3_10(const struct line_table *table, int instruction)
{
	int64_t line = table->first_line, end = 0;

	for (size_t i = 0; i + 1 < table->size; i += 2) {
		int8_t change = (int8_t)table->bytes[i + 1];

		end += table->bytes[i];
		if (change != NO_LINE_3_10)
			line += change;
		if (end > instruction)
			return change == NO_LINE_3_10 ? LINE_NONE :
							checked(line);
	}
	return LINE_UNKNOWN;
}

/* The lowest bits come first, and the very lowest is the sign. */
static bool read_signed(const struct line_table *table, size_t at,
			int64_t *value)
{
	int64_t bits = 0;

	for (size_t i = 0; i < VARINT_MAX_BYTES && at + i < table->size; i++) {
		uint8_t byte = table->bytes[at + i];

		if (byte & ENTRY_START)
			break;
		bits |= (int64_t)(byte % VARINT_GOES_ON) << i * VARINT_BITS;
		if (!(byte & VARINT_GOES_ON)) {
			*value = bits & 1 ? -(bits >> 1) : bits >> 1;
			return true;
		}
	}
	return false;
}

/* An entry's first byte holds its form and its length in code units. */
static int line_3_11(const struct line_table *table, int instruction)
{
	int64_t line = table->first_line, end = 0;

	if (table->size && !(table->bytes[0] & ENTRY_START))
		return LINE_UNKNOWN;
	for (size_t i = 0; i < table->size; i++) {
		int form = table->bytes[i] >> 3 & 0xf;
		int64_t change = 0;

		if (!(table->bytes[i] & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
			if (!read_signed(table, i + 1, &change))
				break;
		} else if (form > FORM_SAME_LINE && form != FORM_NO_LINE) {
			change = form - FORM_SAME_LINE;
		}
		line += change;
		end += (int64_t)((table->bytes[i] & 7) + 1) * CODE_UNIT_BYTES;
		if (end > instruction)
			return form == FORM_NO_LINE ? LINE_NONE : checked(line);
	}
	return LINE_UNKNOWN;
}

int python_line_at(const struct line_table *table, int instruction)
{
	if (instruction < 0)
		return checked(table->first_line);
	switch (table->format) {
	case PYTHON_LINES_3_8:
		return line_3_8(table, instruction);
	case PYTHON_LINES_3_10:
		return line_3_10(table, instruction);
	case PYTHON_LINES_3_11:
		return line_3_11(table, instruction);
	}
	return LINE_UNKNOWN;
}
