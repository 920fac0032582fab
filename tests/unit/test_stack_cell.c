/* A recording's `stack` column gives back the stacks that were written. */
#include "model/event.h"
#include "model/stack_cell.h"
#include "unit.h"

static const char *const names[] = {
	"app.py:1 in main", "a;b.py:2 in f",	   "100%3B.py:3 in g",
	"x=y.py:4 in h",    "注文.rb:5 in <main>", "%25",
};

TEST(random_stacks_come_back)
{
	struct stack_cell_reader reader = { 0 };
	struct stack_tree written = { 0 };
	struct text cell = { 0 };
	unsigned int seed = 1;

	for (int round = 0; round < 20000; round++) {
		const char *frames[40];
		size_t depth = 1 + (size_t)rand_r(&seed) % ARRAY_SIZE(frames);

		for (size_t i = 0; i < depth; i++)
			frames[i] = names[(size_t)rand_r(&seed) %
					  ARRAY_SIZE(names)];
		text_clear(&cell);
		stack_cell_write(&cell, &written, frames, depth);
		assert_true(stack_cell_read(&reader, cell.data));
		assert_int_equal(reader.frames.count, depth);
		for (size_t i = 0; i < depth; i++)
			assert_string_equal(reader.frames.items[i], frames[i]);
	}
	text_free(&cell);
	stack_tree_free(&written);
	stack_cell_reader_free(&reader);
}

TEST(a_missing_definition_is_marked)
{
	struct stack_cell_reader reader = { 0 };
	char cell[] = "s9=s7;f1;f2=inner";

	assert_true(stack_cell_read(&reader, cell));
	assert_int_equal(reader.frames.count, 3);
	assert_string_equal(reader.frames.items[0], FRAME_CUT);
	assert_string_equal(reader.frames.items[1], FRAME_UNKNOWN);
	assert_string_equal(reader.frames.items[2], "inner");
	stack_cell_reader_free(&reader);
}

TEST(malformed_cells_are_refused)
{
	char cells[][32] = { "12",	     "s",
			     "s1x",	     "s1=s1;f0=loop",
			     "s1=s0",	     "s1=s0;f0;f1",
			     "s99999999999", "s1=s0;f-1" };
	struct stack_cell_reader reader = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		assert_false(stack_cell_read(&reader, cells[i]));
	stack_cell_reader_free(&reader);
}

RUN_TESTS(cmocka_unit_test(random_stacks_come_back),
	  cmocka_unit_test(a_missing_definition_is_marked),
	  cmocka_unit_test(malformed_cells_are_refused))
