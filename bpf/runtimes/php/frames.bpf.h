/* PHP: the frames of the script that runs, for --stacks. A request's code may
 * be freed when it ends and its addresses used again, so all names are sent
 * with each stack. */
#pragma once

#include "bpf/runtimes/php/abi.h"
#include "bpf/stack.bpf.h"

#define INSTRUCTION_LINE 24
#define STRING_LENGTH 16
#define STRING_TEXT 24
#define CLASS_NAME 8
#define BUILT_IN 1

struct php_frame {
	__u64 instruction;
	__u64 unused[2];
	__u64 function;
	__u64 self[2];
	__u64 previous;
};

struct php_function {
	__u8 kind;
	__u64 name; /* 0 for the code of a file. */
	__u64 class;
};

static __always_inline struct target_bytes text_of(__u64 string)
{
	__u64 size = target_word(string + STRING_LENGTH);

	return (struct target_bytes){ string + STRING_TEXT,
				      size > MAX_NAME_BYTES ? 0 : size };
}

struct frame_loop {
	struct stack_buffer *buffer;
	struct instance_state *instance;
	const struct control *settings;
	__u64 frame;
	__u64 file_offset;
};

static long add_frame(__u32 round, struct frame_loop *loop)
{
	struct code_source *source = &loop->buffer->source;
	struct php_function function;
	struct php_frame frame;

	(void)round;
	if (!loop->frame || !read_target(&frame, sizeof(frame), loop->frame))
		return 1;
	if (read_target(&function, sizeof(function), frame.function) &&
	    function.kind != BUILT_IN) {
		if (!stack_has_room(loop->buffer))
			return 1;
		source->parts[CODE_FILE] = text_of(
			target_word(frame.function + loop->file_offset));
		source->parts[CODE_FUNCTION] = text_of(function.name);
		source->parts[CODE_EXTRA] = text_of(
			function.name ?
				target_word(function.class + CLASS_NAME) :
				0);
		source->parts[CODE_LINES] = (struct target_bytes){ 0 };
		send_code(loop->buffer, loop->instance, loop->settings,
			  frame.function);
		stack_add(loop->buffer, frame.function,
			  (__u32)target_word(frame.instruction +
					     INSTRUCTION_LINE));
	}
	loop->frame = frame.previous;
	return 0;
}

/* `variable` points to the current frame. If this says no, the pause has yet to
 * be submitted. */
static __always_inline bool submit_with_stack(const struct hit *hit,
					      __u64 variable)
{
	const struct php_layout *layout = hit->layout;
	struct frame_loop loop = { stack_open(hit), hit->instance,
				   hit->settings, 0, layout->function_file };

	if (!loop.buffer ||
	    !check(hit, PHP_CHECK_FRAMES, layout->function_file))
		return false;
	loop.frame = target_word(variable);
	bpf_loop(3 * MAX_STACK_DEPTH, add_frame, &loop, 0);
	loop.buffer->stack.is_cut = loop.frame != 0;
	return stack_submit(hit, loop.buffer, PHP_COUNTERS);
}
