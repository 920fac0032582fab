/* Finds and names PHP's frames. Two small exported functions show where the
 * current frame is, and where a function keeps its file's name. */
#include "binary/symbols.h"
#include "runtimes/php/php.h"

/* A function's own fields come after those that built-in ones have too. */
#define FIRST_OWN_FIELD 96
#define LAST_FIELD 256

static uint64_t find_current_frame(struct binary *binary)
{
	const struct routine *getter =
		routine_named(binary, "zend_is_executing");
	uint64_t globals = binary_symbol(binary, "executor_globals");
	struct access access;

	if (!getter || !globals)
		return 0;
	/* A library reaches the structure through its GOT. */
	VECTOR_FOREACH(instruction, &getter->code) {
		if (global_access(getter, instruction, &access) &&
		    (uint64_t)access.at - globals <
			    binary_symbol_size(binary, "executor_globals"))
			return (uint64_t)access.at;
		if (field_access(getter, instruction, &access) && access.at > 0)
			return globals + (uint64_t)access.at;
	}
	return 0;
}

static uint16_t find_file_field(struct binary *binary)
{
	const struct routine *getter =
		routine_named(binary, "zend_get_executed_filename_ex");
	struct access field;

	if (!getter)
		return 0;
	VECTOR_FOREACH(instruction, &getter->code)
		if (field_access(getter, instruction, &field) &&
		    field.at >= FIRST_OWN_FIELD && field.at < LAST_FIELD)
			return (uint16_t)field.at;
	return 0;
}

void php_find_frames(struct binary *binary, struct php_layout *layout)
{
	layout->current_frame = find_current_frame(binary);
	if (layout->current_frame)
		layout->function_file = find_file_field(binary);
}

bool php_name_frame(const struct frame_query *query, struct text *names)
{
	const struct sent_code *code = query->code;

	if (!code || !frame_add_file_and_line(names, &code->parts[CODE_FILE],
					      query->frame.position))
		return false;
	frame_add_bytes(names, &code->parts[CODE_EXTRA]);
	if (code->parts[CODE_EXTRA].length)
		text_add(names, "::");
	if (!frame_add_bytes(names, &code->parts[CODE_FUNCTION]))
		text_add(names, "{main}");
	text_add_char(names, '\0');
	return true;
}
