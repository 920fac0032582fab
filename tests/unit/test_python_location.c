/* CPython's line tables and names, which come from an untrusted process. */
#include <stdlib.h>

#include "base/memory.h"
#include "runtimes/python/python.h"
#include "unit.h"

#define TABLE(kind, first, ...)                                              \
	{                                                                    \
		.format = (kind), .bytes = (const uint8_t[]){ __VA_ARGS__ }, \
		.size = sizeof((const uint8_t[]){ __VA_ARGS__ }),            \
		.first_line = (first)                                        \
	}

/* The first byte of an entry, from 3.11. */
#define ENTRY(form, units) (0x80 | (form) << 3 | ((units)-1))

struct expectation {
	int instruction;
	int line;
};

/* A table that is cut anywhere gives the same line, or none. */
static void expect_lines(struct line_table table,
			 const struct expectation *expected, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct line_table cut = table;

		assert_int_equal(
			python_line_at(&table, expected[i].instruction),
			expected[i].line);
		cut.is_cut = true;
		for (cut.size = 0; cut.size < table.size; cut.size++) {
			int line =
				python_line_at(&cut, expected[i].instruction);

			assert_true(line == expected[i].line ||
				    line == LINE_UNKNOWN);
		}
	}
}

TEST(lines_of_3_8)
{
	/* Up 1, up 200 in two steps, 300 bytes on in two steps, and back 3. */
	const struct line_table table = TABLE(PYTHON_LINES_3_8, 10, 0, 1, 6,
					      127, 0, 73, 255, 0, 45, 0xfd);
	const struct expectation expected[] = { { -1, 10 },   { 0, 11 },
						{ 4, 11 },    { 6, 211 },
						{ 304, 211 }, { 306, 208 },
						{ 9000, 208 } };

	expect_lines(table, expected, ARRAY_SIZE(expected));
}

TEST(lines_of_3_10)
{
	const struct line_table table =
		TABLE(PYTHON_LINES_3_10, 10, 6, 1, 0, 127, 4, 73, 2, 0x80, 254,
		      0xfd, 46, 0);
	const struct expectation expected[] = {
		{ -2, 10 },	   { 0, 11 },
		{ 4, 11 },	   { 6, 211 },
		{ 10, LINE_NONE }, { 12, 208 },
		{ 310, 208 },	   { 312, LINE_UNKNOWN }
	};

	expect_lines(table, expected, ARRAY_SIZE(expected));
}

TEST(lines_of_3_11)
{
	/* Each form in turn. 0x50 0x06 is +200, and 0x07 is -3. */
	const struct line_table table =
		TABLE(PYTHON_LINES_3_11, 10, ENTRY(0, 1), 0, ENTRY(10, 1), 4, 9,
		      ENTRY(11, 2), 4, 9, ENTRY(12, 1), 4, 9, ENTRY(13, 1),
		      0x50, 0x06, ENTRY(15, 1), ENTRY(14, 8), 0x07, 0, 5, 9);
	const struct expectation expected[] = {
		{ -2, 10 },  { 0, 10 },		  { 2, 10 },
		{ 4, 11 },   { 6, 11 },		  { 8, 13 },
		{ 10, 213 }, { 12, LINE_NONE },	  { 14, 210 },
		{ 28, 210 }, { 30, LINE_UNKNOWN }
	};

	expect_lines(table, expected, ARRAY_SIZE(expected));
}

TEST(impossible_lines_are_unknown)
{
	const struct line_table tables[] = {
		TABLE(PYTHON_LINES_3_8, 1, 0, 0xf0),
		TABLE(PYTHON_LINES_3_10, INT32_MAX, 2, 1),
		TABLE(PYTHON_LINES_3_11, 1, 0, ENTRY(0, 1), 0),
		TABLE(PYTHON_LINES_3_11, 1, ENTRY(13, 1), ENTRY(0, 1), 0),
		TABLE(PYTHON_LINES_3_11, 1, ENTRY(13, 1), 64, 64, 64, 64, 64,
		      64, 0),
		TABLE(PYTHON_LINES_3_11 + 1, 1, 2, 1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		assert_int_equal(python_line_at(&tables[i], 0), LINE_UNKNOWN);
}

/* Of just that size, so that the sanitizer sees any read beyond it. */
static uint8_t *garbage(uint64_t *seed, size_t size)
{
	uint8_t *bytes = xrealloc(NULL, size);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)next_random(seed);
	return bytes;
}

TEST(garbage_tables_agree_with_their_beginnings)
{
	uint64_t seed = 1;
	int known[3] = { 0 };

	for (int round = 0; round < 30000; round++) {
		size_t size = 1 + next_random(&seed) % 200;
		uint8_t *bytes = garbage(&seed, size);
		struct line_table table = { round % 3, bytes, size, false,
					    (int)next_random(&seed) };
		struct expectation whole = { (int)(next_random(&seed) % 600),
					     0 };

		whole.line = python_line_at(&table, whole.instruction);
		assert_true(whole.line >= LINE_NONE);
		known[table.format] += whole.line >= 0;
		if (round % 10 == 0)
			expect_lines(table, &whole, 1);
		free(bytes);
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		assert_true(known[i] > 10);
}

struct sample {
	struct code_facts facts;
	int instruction;
	uint16_t file[4];
	uint32_t function[2];
	uint8_t lines[4];
};

static const struct sample usual = {
	{ 40, 2, 4, PYTHON_LINES_3_10, false },
	0,
	{ '/', 0xe9, 0x6ce8, 0xdcff },
	{ 'f', 0x20bb7 },
	{ 2, 2, 2, 0x80 },
};

static bool name(struct sample sample, struct text *where)
{
	const struct sent_code code = {
		sample.facts,
		{ [CODE_FILE] = { (char *)sample.file, sizeof(sample.file), 0 },
		  [CODE_FUNCTION] = { (char *)sample.function,
				      sizeof(sample.function), 0 },
		  [CODE_LINES] = { (char *)sample.lines, sizeof(sample.lines),
				   0 } }
	};

	return python_name_frame(
		&(struct frame_query){ .frame.position = sample.instruction,
				       .code = &code },
		where);
}

static void expect_place(const struct sample *sample, const char *expected)
{
	struct text where = { 0 };

	assert_int_equal(name(*sample, &where), expected != NULL);
	if (expected)
		assert_string_equal(where.data, expected);
	text_free(&where);
}

TEST(names_become_utf8)
{
	struct sample sample = usual;

	expect_place(&sample, "/é注\xff:42 in f𠮷");
	sample.instruction = 2;
	expect_place(&sample, "/é注\xff in f𠮷");
}

TEST(broken_places_are_unknown)
{
	struct sample broken[] = { usual, usual, usual, usual, usual };

	broken[0].file[1] = 0;
	broken[1].function[0] = 0x110000;
	broken[2].facts.file_width = 0;
	broken[3].facts.file_width = 3;
	broken[4].instruction = 4;
	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		expect_place(&broken[i], NULL);
}

TEST(damaged_places_are_whole_strings_or_unknown)
{
	uint64_t seed = 2;
	int known = 0;

	for (int round = 0; round < 50000; round++) {
		struct sample sample = usual;
		struct text where = { 0 };

		for (int i = 0; i <= round % 4; i++)
			((uint8_t *)&sample)[next_random(&seed) %
					     sizeof(sample)] =
				(uint8_t)next_random(&seed);
		if (name(sample, &where)) {
			assert_int_equal(strlen(where.data) + 1, where.length);
			known++;
		}
		text_free(&where);
	}
	assert_in_range(known, 1000, 49000);
}

RUN_TESTS(cmocka_unit_test(lines_of_3_8), cmocka_unit_test(lines_of_3_10),
	  cmocka_unit_test(lines_of_3_11),
	  cmocka_unit_test(impossible_lines_are_unknown),
	  cmocka_unit_test(garbage_tables_agree_with_their_beginnings),
	  cmocka_unit_test(names_become_utf8),
	  cmocka_unit_test(broken_places_are_unknown),
	  cmocka_unit_test(damaged_places_are_whole_strings_or_unknown))
