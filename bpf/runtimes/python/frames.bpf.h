/* CPython: a thread's frames, for --stacks. Those that called the collector
 * cannot move until it returns, so they are read once the pause is over. */
#pragma once

#include "bpf/runtimes/python/state.bpf.h"
#include "bpf/stack.bpf.h"

/* Counted from an object's pointer to its type. */
#define OBJECT_LENGTH 8
#define TYPE_NAME 16
#define BYTES_DATA 24

/* A string's flags, counted from the lowest bit of its width. */
#define STRING_WIDTH 7
#define STRING_COMPACT 8
#define STRING_ASCII 16

#define OWNED_BY_GENERATOR 1
#define OWNED_BY_INTERPRETER 3
#define REFERENCE_TAGS 3ULL
#define COPIES_ENTRIES 8
#define CODE_UNIT_BYTES 2
#define CODE_TYPE_NAME 0x65646f63 /* "code", and its NUL. */
#define CODE_TYPE_NAME_MASK 0xffffffffff
/* These fields of a code object, up to its table of lines, never change. */
#define STEADY_WORDS 10
/* Its length, its hash, which may change, and its first bytes. */
#define TABLE_HEAD_WORDS 4

#define MAX_INSTRUCTION (1 << 30)

enum frame_result {
	FRAME_READ,
	FRAME_PASSED_OVER,
	FRAME_UNREADABLE,
	FRAME_MALFORMED
};

/* At the collector's entry. */
static __always_inline __u64 calling_thread(const struct hit *hit)
{
	const struct python_layout *layout = hit->layout;

	if (layout->state_in_runtime)
		return target_word(site_argument(hit) +
				   layout->frames.current_thread);
	return function_argument(hit->regs, 0);
}

/* No more than there is: the next page may not be mapped. */
static __always_inline bool copy_up_to(void *into, const __u64 most,
				       __u64 bytes, __u64 address)
{
	barrier_var(bytes);
	return bytes <= most && read_target(into, bytes, address);
}

/* Only the right offsets lead to an object whose type has this name. */
static __always_inline enum frame_result copy_code(
	struct call *call, const struct python_frames *frames, __u64 code)
{
	__u64 type, name;

	if (!copy_up_to(call->walk.code_copy, OBJECT_COPY_BYTES,
			frames->code_bytes, code))
		return FRAME_UNREADABLE;
	type = WORD_AT(call->walk.code_copy, frames->type);
	if (!type)
		return FRAME_MALFORMED;
	if (type == call->code_type)
		return FRAME_READ;
	name = target_word(type + frames->type + TYPE_NAME);
	if (!name)
		return FRAME_MALFORMED;
	/* The name is in the file, on a page that a fork need not have
	 * mapped. */
	if (read_target(&name, sizeof(name), name) &&
	    (name & CODE_TYPE_NAME_MASK) != CODE_TYPE_NAME)
		return FRAME_MALFORMED;
	call->code_type = type;
	return FRAME_READ;
}

/* In bytes from the start of the bytecode. */
static __always_inline __s64 instruction_of(const struct frame_walk *walk,
					    const struct python_frames *frames,
					    __u64 code)
{
	__u64 at = WORD_AT(walk->frame_copy, frames->instruction), copy;

	if (frames->line_format == PYTHON_LINES_3_8)
		return (int)at;
	if (frames->line_format == PYTHON_LINES_3_10)
		return (__s64)(int)at * CODE_UNIT_BYTES;
	if (!frames->copies)
		return (__s64)(at - code - frames->bytecode);
	copy = (__u32)WORD_AT(walk->frame_copy, frames->copy_index);
	return (__s64)(at -
		       target_word(WORD_AT(walk->code_copy, frames->copies) +
				   COPIES_ENTRIES + copy * sizeof(__u64)));
}

/* A code object can be freed, and another take its address, and those of its
 * parts. From 3.12 each has a serial number among its fields. Before that, the
 * start of its table of lines helps to tell the two apart. */
static __always_inline __u64 identify_code(const struct frame_walk *walk,
					   const struct python_frames *frames,
					   __u64 code)
{
	const __u64 *words =
		PLACE_IN(walk->code_copy,
			 frames->lines - (STEADY_WORDS - 1) * sizeof(__u64));
	__u64 table[TABLE_HEAD_WORDS];

	UNROLLED
	for (int i = 0; i < STEADY_WORDS; i++)
		code = code * 0x100000001b3 + words[i];
	code = hash_in(code,
		       (__u32)WORD_AT(walk->code_copy, frames->first_line));
	if (!frames->has_serial_numbers &&
	    read_target(table, sizeof(table),
			words[STEADY_WORDS - 1] + frames->type +
				OBJECT_LENGTH)) {
		code = hash_in(code, table[0]);
		code = hash_in(hash_in(code, table[2]), table[3]);
	}
	return code;
}

/* Like sys._getframe(), passes over the interpreter's own frames and those
 * that are still being set up. Returns a frame_result. */
VERIFIED_ONCE int read_frame(struct call *call,
			     const struct python_frames *frames)
{
	enum frame_result result;
	struct frame_walk *walk;
	__s64 first;
	__u64 code;
	__u8 owner;

	if (!call || !frames)
		return FRAME_UNREADABLE;
	walk = &call->walk;
	if (!copy_up_to(walk->frame_copy, OBJECT_COPY_BYTES,
			frames->frame_bytes, walk->frame))
		return FRAME_UNREADABLE;
	walk->frame = WORD_AT(walk->frame_copy, frames->previous);
	owner = frames->owner ? WORD_AT(walk->frame_copy, frames->owner) : 0;
	if (owner >= OWNED_BY_INTERPRETER)
		return FRAME_PASSED_OVER;
	code = WORD_AT(walk->frame_copy, frames->code) & ~REFERENCE_TAGS;
	result = copy_code(call, frames, code);
	if (result != FRAME_READ)
		return result;
	walk->instruction = instruction_of(walk, frames, code);
	if (walk->instruction < -CODE_UNIT_BYTES ||
	    walk->instruction > MAX_INSTRUCTION)
		return FRAME_UNREADABLE;
	first = (int)WORD_AT(walk->code_copy, frames->first_traceable);
	if (frames->owner && owner != OWNED_BY_GENERATOR &&
	    walk->instruction < first * CODE_UNIT_BYTES)
		return FRAME_PASSED_OVER;
	walk->code = identify_code(walk, frames, code);
	return FRAME_READ;
}

/* Finds a string's characters. Returns their width, or 0. */
static __always_inline __u8 measure_string(const struct python_frames *frames,
					   __u64 string,
					   struct target_bytes *part)
{
	struct {
		__u64 length;
		__u64 hash;
		__u64 flags;
	} head;
	__u64 flags, width;

	*part = (struct target_bytes){ string, 0 };
	if (!read_target(&head, sizeof(head),
			 string + frames->type + OBJECT_LENGTH))
		return 0;
	flags = head.flags >> (frames->width_bit & 31);
	width = flags & STRING_WIDTH;
	if (head.length > MAX_NAME_BYTES ||
	    head.length * width > MAX_NAME_BYTES)
		return 0;
	part->size = head.length * width;
	/* An instance of a subclass keeps its characters apart. */
	if (!(flags & STRING_COMPACT))
		part->address = target_word(string + frames->wide_text);
	else
		part->address += flags & STRING_ASCII ? frames->ascii_text :
							frames->wide_text;
	return width;
}

VERIFIED_ONCE int describe_code(struct code_source *source,
				const struct frame_walk *walk,
				const struct python_frames *frames)
{
	__u64 lines, size;

	if (!source || !walk || !frames)
		return 0;
	lines = WORD_AT(walk->code_copy, frames->lines) + frames->type;
	size = target_word(lines + OBJECT_LENGTH);
	source->facts.first_line =
		(int)WORD_AT(walk->code_copy, frames->first_line);
	source->facts.file_width =
		measure_string(frames, WORD_AT(walk->code_copy, frames->file),
			       &source->parts[CODE_FILE]);
	source->facts.function_width = measure_string(
		frames, WORD_AT(walk->code_copy, frames->function),
		&source->parts[CODE_FUNCTION]);
	source->facts.line_format = frames->line_format;
	source->facts.lines_are_cut = size > MAX_CODE_PART_BYTES;
	source->parts[CODE_LINES] = (struct target_bytes){
		lines + BYTES_DATA,
		size > MAX_CODE_PART_BYTES ? MAX_CODE_PART_BYTES : size
	};
	source->parts[CODE_EXTRA] = (struct target_bytes){ 0 };
	return 0;
}

struct frame_loop {
	struct call *call;
	const struct python_frames *frames;
	struct stack_buffer *buffer;
	struct instance_state *instance;
	const struct control *settings;
};

/* The innermost frame's code is always sent, so that `where` is right even if
 * a new code object looks just like a freed one. */
static long add_frame(__u32 round, struct frame_loop *loop)
{
	struct stack_buffer *buffer = loop->buffer;
	struct frame_walk *walk = &loop->call->walk;
	__u64 id;

	(void)round;
	if (!walk->frame)
		return 1;
	walk->result = read_frame(loop->call, loop->frames);
	if (walk->result == FRAME_PASSED_OVER)
		return 0;
	if (walk->result != FRAME_READ || !stack_has_room(buffer))
		return 1;
	id = hash_in(buffer->process_hash, walk->code);
	if (!buffer->stack.depth || !code_was_sent(loop->settings, id)) {
		describe_code(&buffer->source, walk, loop->frames);
		send_code(buffer, loop->instance, loop->settings, id);
	}
	stack_add(buffer, id, walk->instruction);
	return 0;
}

/* Returns a frame_result. */
VERIFIED_ONCE int walk_frames(struct call *call,
			      const struct python_frames *frames,
			      struct stack_buffer *buffer,
			      struct instance_state *instance,
			      const struct control *settings)
{
	struct frame_loop loop = { call, frames, buffer, instance, settings };
	__u64 top;

	if (!call || !frames || !buffer || !instance || !settings ||
	    !frames->top)
		return FRAME_MALFORMED;
	top = target_word(call->thread + frames->top);
	call->walk.frame = frames->through_c_frame ?
				   target_word(top + frames->top_in_c_frame) :
				   top;
	call->walk.result = FRAME_READ;
	/* Each call from C adds a frame of the interpreter's own. */
	bpf_loop(3 * MAX_STACK_DEPTH, add_frame, &loop, 0);
	buffer->stack.is_cut |=
		call->walk.frame != 0 || call->walk.result > FRAME_PASSED_OVER;
	return call->walk.result;
}

/* If this says no, the pause has yet to be submitted. */
static __always_inline bool submit_with_stack(const struct hit *hit,
					      struct call *call)
{
	const struct python_layout *layout = hit->layout;
	struct stack_buffer *buffer = stack_open(hit);

	return buffer &&
	       check(hit, PYTHON_CHECK_FRAMES,
		     walk_frames(call, &layout->frames, buffer, hit->instance,
				 hit->settings) != FRAME_MALFORMED) &&
	       stack_submit(hit, buffer, PYTHON_COUNTERS);
}
