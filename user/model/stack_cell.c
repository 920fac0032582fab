#include "model/stack_cell.h"

#include <ctype.h>

#include "model/event.h"

struct numbered_stack {
	uint32_t caller;
	uint32_t frame_plus_one; /* 0 if the stack is not defined. */
};

static void add_frame_text(struct text *cell, const char *text)
{
	for (; *text; text++)
		if (*text == ';' || *text == '%')
			text_addf(cell, "%%%02X", *text);
		else
			text_add_char(cell, *text);
}

void stack_cell_write(struct text *cell, struct stack_tree *written,
		      const char *const *frames, size_t depth)
{
	uint32_t node = EMPTY_STACK, base = EMPTY_STACK, next;
	struct text steps = { 0 };
	size_t known_nodes;

	if (stack_tree_is_full(written, depth))
		stack_tree_free(written);
	known_nodes = written->nodes.count;
	for (size_t i = 0; i < depth; i++, node = next) {
		size_t known_frames = written->frames.count;

		next = stack_tree_step(written, node, frames[i]);
		if (!next)
			break;
		if (next < known_nodes) {
			base = next;
			continue;
		}
		text_addf(&steps, ";f%u", written->nodes.items[next].frame);
		if (written->frames.count > known_frames) {
			text_add_char(&steps, '=');
			add_frame_text(&steps, frames[i]);
		}
	}
	text_addf(cell, "s%u", node);
	if (steps.length)
		text_addf(cell, "=s%u%s", base, steps.data);
	text_free(&steps);
}

/* Reads such as "s12", and moves past it. */
static bool read_number(char **at, char letter, uint32_t *number)
{
	unsigned long value;

	if (**at != letter || !isdigit((unsigned char)(*at)[1]))
		return false;
	value = strtoul(*at + 1, at, 10);
	*number = (uint32_t)value;
	return value < MAX_STACK_NODES;
}

static bool define_frame(struct stack_cell_reader *reader, uint32_t frame,
			 char *text)
{
	char **slot = &reader->texts[frame], *into = text;

	for (const char *at = text; *at; at++) {
		bool is_semicolon = !strncmp(at, "%3B", 3);

		*into++ = (char)(is_semicolon ? ';' : *at);
		at += is_semicolon || !strncmp(at, "%25", 3) ? 2 : 0;
	}
	*into = '\0';
	reader->text_bytes +=
		(into - text) - (*slot ? (int64_t)strlen(*slot) : 0);
	string_replace(slot, text);
	/* Frames from before the writer last started afresh are still here. */
	return reader->text_bytes <= 2 * MAX_FRAME_TEXT_BYTES;
}

/* The new stacks have the numbers up to `last`. */
static bool define_stacks(struct stack_cell_reader *reader, uint32_t last,
			  char *rest)
{
	uint32_t caller, frame, count = 0;

	if (!read_number(&rest, 's', &caller) || *rest++ != ';')
		return false;
	for (const char *at = rest; at; at = strchr(at + 1, ';'))
		count++;
	if (count > last || caller > last - count)
		return false;
	for (uint32_t node = last - count + 1; rest; caller = node++) {
		char *step = strsep(&rest, ";");

		if (!read_number(&step, 'f', &frame) ||
		    (*step &&
		     (*step != '=' || !define_frame(reader, frame, step + 1))))
			return false;
		reader->stacks[node] =
			(struct numbered_stack){ caller, frame + 1 };
	}
	return true;
}

static void list_frames(struct stack_cell_reader *reader, uint32_t node)
{
	for (; node; node = reader->stacks[node].caller) {
		uint32_t frame = reader->stacks[node].frame_plus_one;

		if (!frame || reader->frames.count == MAX_NAMED_FRAMES) {
			VECTOR_PUSH(&reader->frames, FRAME_CUT);
			break;
		}
		VECTOR_PUSH(&reader->frames,
			    reader->texts[frame - 1] ?: FRAME_UNKNOWN);
	}
	frames_reverse(reader->frames.items, reader->frames.count);
}

bool stack_cell_read(struct stack_cell_reader *reader, char *cell)
{
	uint32_t node;

	if (!reader->stacks) {
		reader->stacks =
			xcalloc(MAX_STACK_NODES, sizeof(*reader->stacks));
		reader->texts =
			xcalloc(MAX_STACK_NODES, sizeof(*reader->texts));
	}
	reader->frames.count = 0;
	if (!read_number(&cell, 's', &node) ||
	    (*cell && (*cell != '=' || !define_stacks(reader, node, cell + 1))))
		return false;
	list_frames(reader, node);
	return true;
}

void stack_cell_reader_free(struct stack_cell_reader *reader)
{
	for (size_t i = 0; reader->texts && i < MAX_STACK_NODES; i++)
		free(reader->texts[i]);
	free(reader->texts);
	free(reader->stacks);
	VECTOR_FREE(&reader->frames);
}
