/* CPython: where a thread is in its program, for --stacks.
 *
 * The frame that called the collector cannot move until that returns, so it is
 * read once the pause is over. Its names and its line table go into the record,
 * since the process may be gone by the time the daemon decodes them. */
#pragma once

#include "bpf/runtimes/python/state.bpf.h"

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

#define MAX_FRAMES_SEARCHED 8
#define MAX_TEXT_BYTES 4096
#define MAX_LINES_BYTES (256 << 10)
#define MAX_INSTRUCTION (1 << 30)

enum place_result {
	PLACE_FOUND,
	PLACE_IN_CALLER,
	PLACE_UNKNOWN,
	PLACE_MALFORMED,
	PLACE_NO_ROOM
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
static __always_inline enum place_result copy_code(
	struct call *call, const struct python_frames *frames, __u64 code)
{
	__u64 type, name;

	if (!copy_up_to(call->search.object_copy, OBJECT_COPY_BYTES,
			frames->code_bytes, code))
		return PLACE_UNKNOWN;
	type = WORD_AT(call->search.object_copy, frames->type);
	if (!type)
		return PLACE_MALFORMED;
	if (type == call->code_type)
		return PLACE_FOUND;
	name = target_word(type + frames->type + TYPE_NAME);
	if (!name)
		return PLACE_MALFORMED;
	/* The name is in the file, on a page that a fork need not have
	 * mapped. */
	if (!read_target(&name, sizeof(name), name))
		return PLACE_FOUND;
	if ((name & CODE_TYPE_NAME_MASK) != CODE_TYPE_NAME)
		return PLACE_MALFORMED;
	call->code_type = type;
	return PLACE_FOUND;
}

/* In bytes from the start of the bytecode. */
static __always_inline __s64 instruction_of(const struct place_search *search,
					    const struct python_frames *frames,
					    __u64 code)
{
	__u64 at = WORD_AT(search->frame_copy, frames->instruction), copy;

	if (frames->line_format == PYTHON_LINES_3_8)
		return (int)at;
	if (frames->line_format == PYTHON_LINES_3_10)
		return (__s64)(int)at * CODE_UNIT_BYTES;
	if (!frames->copies)
		return (__s64)(at - code - frames->bytecode);
	copy = (__u32)WORD_AT(search->frame_copy, frames->copy_index);
	return (__s64)(at - target_word(WORD_AT(search->object_copy,
						frames->copies) +
					COPIES_ENTRIES + copy * sizeof(__u64)));
}

/* Like sys._getframe(), passes over the interpreter's own frames and those
 * that are still being set up. Returns a place_result. */
VERIFIED_ONCE int read_frame(struct call *call,
			     const struct python_frames *frames)
{
	struct place_search *search;
	enum place_result result;
	__s64 instruction, first;
	__u64 code;
	__u8 owner;

	if (!call || !frames)
		return PLACE_UNKNOWN;
	search = &call->search;
	if (!search->frame || !copy_up_to(search->frame_copy, OBJECT_COPY_BYTES,
					  frames->frame_bytes, search->frame))
		return PLACE_UNKNOWN;
	search->frame = WORD_AT(search->frame_copy, frames->previous);
	owner = frames->owner ? WORD_AT(search->frame_copy, frames->owner) : 0;
	if (owner >= OWNED_BY_INTERPRETER)
		return PLACE_IN_CALLER;
	code = WORD_AT(search->frame_copy, frames->code) & ~REFERENCE_TAGS;
	result = copy_code(call, frames, code);
	if (result != PLACE_FOUND)
		return result;
	instruction = instruction_of(search, frames, code);
	if (instruction < -CODE_UNIT_BYTES || instruction > MAX_INSTRUCTION)
		return PLACE_UNKNOWN;
	first = (int)WORD_AT(search->object_copy, frames->first_traceable);
	if (frames->owner && owner != OWNED_BY_GENERATOR &&
	    instruction < first * CODE_UNIT_BYTES)
		return PLACE_IN_CALLER;
	search->place.instruction = (int)instruction;
	search->place.first_line =
		(int)WORD_AT(search->object_copy, frames->first_line);
	search->file = WORD_AT(search->object_copy, frames->file);
	search->function = WORD_AT(search->object_copy, frames->function);
	search->lines = WORD_AT(search->object_copy, frames->lines);
	return PLACE_FOUND;
}

/* Moves *address from a string to its characters. Returns their width, or 0. */
static __always_inline __u8 measure_string(const struct python_frames *frames,
					   __u64 *address,
					   struct python_part *part)
{
	struct {
		__u64 length;
		__u64 hash;
		__u64 flags;
	} head;
	__u64 flags, width;

	if (!read_target(&head, sizeof(head),
			 *address + frames->type + OBJECT_LENGTH))
		return 0;
	flags = head.flags >> (frames->width_bit & 31);
	width = flags & STRING_WIDTH;
	if (head.length > MAX_TEXT_BYTES ||
	    head.length * width > MAX_TEXT_BYTES)
		return 0;
	part->bytes = head.length * width;
	/* An instance of a subclass keeps its characters apart. */
	if (!(flags & STRING_COMPACT))
		*address = target_word(*address + frames->wide_text);
	else
		*address += flags & STRING_ASCII ? frames->ascii_text :
						   frames->wide_text;
	return width;
}

/* Returns a place_result. */
VERIFIED_ONCE int measure_parts(struct place_search *search,
				const struct python_frames *frames)
{
	struct source_location *place;
	__u64 bytes;

	if (!search || !frames)
		return PLACE_UNKNOWN;
	place = &search->place;
	place->file_width = measure_string(frames, &search->file, &place->file);
	place->function_width =
		measure_string(frames, &search->function, &place->function);
	if (!place->file_width || !place->function_width ||
	    !read_target(&bytes, sizeof(bytes),
			 search->lines + frames->type + OBJECT_LENGTH))
		return PLACE_UNKNOWN;
	search->lines += frames->type + BYTES_DATA;
	place->line_format = frames->line_format;
	place->lines_are_cut = bytes > MAX_LINES_BYTES;
	place->lines.bytes = bytes > MAX_LINES_BYTES ? MAX_LINES_BYTES : bytes;
	return PLACE_FOUND;
}

/* Returns a place_result. */
VERIFIED_ONCE int find_place(struct call *call,
			     const struct python_frames *frames)
{
	int result = PLACE_IN_CALLER;
	__u64 top;

	if (!call || !frames || !frames->top)
		return PLACE_MALFORMED;
	top = target_word(call->thread + frames->top);
	call->search.frame = frames->through_c_frame ?
				     target_word(top + frames->top_in_c_frame) :
				     top;
	UNROLLED
	for (int i = 0; i < MAX_FRAMES_SEARCHED; i++) {
		result = read_frame(call, frames);
		if (result != PLACE_IN_CALLER)
			break;
	}
	return result == PLACE_FOUND ? measure_parts(&call->search, frames) :
				       result;
}

struct room {
	__u32 file;
	__u32 function;
	__u32 lines;
};

static __always_inline bool fits(const struct source_location *place,
				 const struct room room)
{
	return place->file.bytes <= room.file &&
	       place->function.bytes <= room.function &&
	       place->lines.bytes <= room.lines;
}

static __always_inline enum place_result send_in(
	const struct room room, const struct place_search *search,
	const struct pause_record *record, struct instance_state *instance,
	const struct control *settings)
{
	const __u32 file = sizeof(struct source_location),
		    function = file + room.file,
		    lines = function + room.function;
	const __u64 size = RECORD_BYTES(PYTHON_COUNTERS) + lines + room.lines;
	__u64 *reserved = bpf_ringbuf_reserve(&pauses, size, 0);
	struct source_location *place;
	__u8 *parts;

	if (!reserved)
		return PLACE_NO_ROOM;
	parts = (__u8 *)reserved + RECORD_BYTES(PYTHON_COUNTERS);
	if (!copy_up_to(parts + file, room.file, search->place.file.bytes,
			search->file) ||
	    !copy_up_to(parts + function, room.function,
			search->place.function.bytes, search->function) ||
	    !copy_up_to(parts + lines, room.lines, search->place.lines.bytes,
			search->lines)) {
		bpf_ringbuf_discard(reserved, BPF_RB_NO_WAKEUP);
		return PLACE_UNKNOWN;
	}
	__builtin_memcpy(reserved, record, RECORD_BYTES(PYTHON_COUNTERS));
	place = (struct source_location *)parts;
	*place = search->place;
	place->file.start = file;
	place->function.start = function;
	place->lines.start = lines;
	send_reserved(settings, instance, reserved, size);
	return PLACE_FOUND;
}

#define SEND_IF_IT_FITS(...)                                           \
	do {                                                           \
		const struct room room = { __VA_ARGS__ };              \
		if (fits(&search->place, room))                        \
			return send_in(room, search, record, instance, \
				       settings);                      \
	} while (0)

/* The parts are copied straight into the ring, since a buffer for each thread
 * would be large, and one for each CPU is not safe from preemption. The ring
 * reserves only constant sizes. Returns a place_result. */
VERIFIED_ONCE int send_with_place(const struct place_search *search,
				  const struct pause_record *record,
				  struct instance_state *instance,
				  const struct control *settings)
{
	if (!search || !record || !instance || !settings)
		return PLACE_UNKNOWN;
	SEND_IF_IT_FITS(128, 64, 256);
	SEND_IF_IT_FITS(256, 128, 1 << 10);
	SEND_IF_IT_FITS(512, 256, 4 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, 16 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, 64 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, MAX_LINES_BYTES);
	return PLACE_UNKNOWN;
}

/* If this says no, the pause has yet to be submitted. */
static __always_inline bool submit_with_place(const struct hit *hit,
					      struct call *call)
{
	const struct python_layout *layout = hit->layout;
	int result = find_place(call, &layout->frames);

	if (result == PLACE_FOUND)
		result = send_with_place(&call->search, &hit->thread->record,
					 hit->instance, hit->settings);
	check(hit, PYTHON_CHECK_FRAMES, result != PLACE_MALFORMED);
	check(hit, PYTHON_CHECK_ROOM, result != PLACE_NO_ROOM);
	return result == PLACE_FOUND;
}
