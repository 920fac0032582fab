/* A recording's `stack` column. Each frame's text, and each stack, is written
 * once and numbered; later rows give the number. docs/formats.md has the form.
 */
#pragma once

#include "base/text.h"
#include "model/stack_tree.h"

/* `written` holds what the file has so far. Free it to start afresh. */
void stack_cell_write(struct text *cell, struct stack_tree *written,
		      const char *const *frames, size_t depth);

/* All zeroes is one that has read nothing. */
struct stack_cell_reader {
	struct numbered_stack *stacks;
	char **texts;
	int64_t text_bytes;
	/* The last stack that was read, the outermost frame first. */
	VECTOR(const char *) frames;
};

/* Changes the cell. Returns false if it is malformed. A stack whose definition
 * was not read, as in a file that was sorted, starts with FRAME_CUT. */
bool stack_cell_read(struct stack_cell_reader *reader, char *cell);
void stack_cell_reader_free(struct stack_cell_reader *reader);
