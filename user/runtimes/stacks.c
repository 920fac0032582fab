#include "runtimes/stacks.h"

#include "model/event.h"

/* Such as /usr/bin/gunicorn, or bin/rails: they only start the libraries. */
static bool is_a_launcher(const char *frame)
{
	const char *name = strstr(frame, "bin/");

	if (!name || (name != frame && name[-1] != '/'))
		return false;
	name += strlen("bin/");
	return name[strcspn(name, "./:")] == ':';
}

bool frame_is_own_code(const struct stack_hooks *hooks, const char *frame)
{
	if (!hooks || !hooks->library_marks || frame_is_a_mark(frame) ||
	    is_a_launcher(frame))
		return false;
	for (const char *const *mark = hooks->library_marks; *mark; mark++)
		if (strstr(frame, *mark))
			return false;
	return !hooks->is_library_frame || !hooks->is_library_frame(frame);
}

const char *stack_origin(const struct stack_hooks *hooks,
			 const char *const *frames, size_t depth)
{
	for (size_t i = depth; i--;)
		if (frame_is_own_code(hooks, frames[i]))
			return frames[i];
	return depth && !frame_is_a_mark(frames[depth - 1]) ?
		       frames[depth - 1] :
		       NULL;
}

bool frame_add_bytes(struct text *names, const struct text *part)
{
	text_add(names, text_string(part));
	return part->length && strlen(part->data) == part->length;
}

bool frame_add_file_and_line(struct text *names, const struct text *file,
			     int64_t line)
{
	bool is_text = frame_add_bytes(names, file);

	if (line) {
		text_add_char(names, ':');
		text_add_integer(names, line);
	}
	text_add(names, " in ");
	return is_text;
}
