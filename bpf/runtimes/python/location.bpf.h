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

enum search_result {
	LOCATION_FOUND,
	LOCATION_IN_CALLER,
	LOCATION_UNKNOWN,
	LOCATION_MALFORMED,
	LOCATION_NO_ROOM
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
static __always_inline enum search_result copy_code(
	struct call *call, const struct python_frames *frames, __u64 code)
{
	__u64 type, name;

	if (!copy_up_to(call->search.object_copy, OBJECT_COPY_BYTES,
			frames->code_bytes, code))
		return LOCATION_UNKNOWN;
	type = WORD_AT(call->search.object_copy, frames->type);
	if (!type)
		return LOCATION_MALFORMED;
	if (type == call->code_type)
		return LOCATION_FOUND;
	name = target_word(type + frames->type + TYPE_NAME);
	if (!name)
		return LOCATION_MALFORMED;
	/* The name is in the file, on a page that a fork need not have
	 * mapped. */
	if (!read_target(&name, sizeof(name), name))
		return LOCATION_FOUND;
	if ((name & CODE_TYPE_NAME_MASK) != CODE_TYPE_NAME)
		return LOCATION_MALFORMED;
	call->code_type = type;
	return LOCATION_FOUND;
}

/* In bytes from the start of the bytecode. */
static __always_inline __s64
instruction_of(const struct location_search *search,
	       const struct python_frames *frames, __u64 code)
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
 * that are still being set up. Returns a search_result. */
VERIFIED_ONCE int read_frame(struct call *call,
			     const struct python_frames *frames)
{
	struct location_search *search;
	enum search_result result;
	__s64 instruction, first;
	__u64 code;
	__u8 owner;

	if (!call || !frames)
		return LOCATION_UNKNOWN;
	search = &call->search;
	if (!search->frame || !copy_up_to(search->frame_copy, OBJECT_COPY_BYTES,
					  frames->frame_bytes, search->frame))
		return LOCATION_UNKNOWN;
	search->frame = WORD_AT(search->frame_copy, frames->previous);
	owner = frames->owner ? WORD_AT(search->frame_copy, frames->owner) : 0;
	if (owner >= OWNED_BY_INTERPRETER)
		return LOCATION_IN_CALLER;
	code = WORD_AT(search->frame_copy, frames->code) & ~REFERENCE_TAGS;
	result = copy_code(call, frames, code);
	if (result != LOCATION_FOUND)
		return result;
	instruction = instruction_of(search, frames, code);
	if (instruction < -CODE_UNIT_BYTES || instruction > MAX_INSTRUCTION)
		return LOCATION_UNKNOWN;
	first = (int)WORD_AT(search->object_copy, frames->first_traceable);
	if (frames->owner && owner != OWNED_BY_GENERATOR &&
	    instruction < first * CODE_UNIT_BYTES)
		return LOCATION_IN_CALLER;
	search->location.instruction = (int)instruction;
	search->location.first_line =
		(int)WORD_AT(search->object_copy, frames->first_line);
	search->file = WORD_AT(search->object_copy, frames->file);
	search->function = WORD_AT(search->object_copy, frames->function);
	search->lines = WORD_AT(search->object_copy, frames->lines);
	return LOCATION_FOUND;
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

/* Returns a search_result. */
VERIFIED_ONCE int measure_parts(struct location_search *search,
				const struct python_frames *frames)
{
	struct source_location *location;
	__u64 bytes;

	if (!search || !frames)
		return LOCATION_UNKNOWN;
	location = &search->location;
	location->file_width =
		measure_string(frames, &search->file, &location->file);
	location->function_width =
		measure_string(frames, &search->function, &location->function);
	if (!location->file_width || !location->function_width ||
	    !read_target(&bytes, sizeof(bytes),
			 search->lines + frames->type + OBJECT_LENGTH))
		return LOCATION_UNKNOWN;
	search->lines += frames->type + BYTES_DATA;
	location->line_format = frames->line_format;
	location->lines_are_cut = bytes > MAX_LINES_BYTES;
	location->lines.bytes =
		bytes > MAX_LINES_BYTES ? MAX_LINES_BYTES : bytes;
	return LOCATION_FOUND;
}

/* Returns a search_result. */
VERIFIED_ONCE int find_location(struct call *call,
				const struct python_frames *frames)
{
	int result = LOCATION_IN_CALLER;
	__u64 top;

	if (!call || !frames || !frames->top)
		return LOCATION_MALFORMED;
	top = target_word(call->thread + frames->top);
	call->search.frame = frames->through_c_frame ?
				     target_word(top + frames->top_in_c_frame) :
				     top;
	UNROLLED
	for (int i = 0; i < MAX_FRAMES_SEARCHED; i++) {
		result = read_frame(call, frames);
		if (result != LOCATION_IN_CALLER)
			break;
	}
	return result == LOCATION_FOUND ? measure_parts(&call->search, frames) :
					  result;
}

struct room {
	__u32 file;
	__u32 function;
	__u32 lines;
};

static __always_inline bool fits(const struct source_location *location,
				 const struct room room)
{
	return location->file.bytes <= room.file &&
	       location->function.bytes <= room.function &&
	       location->lines.bytes <= room.lines;
}

static __always_inline enum search_result send_in(
	const struct room room, const struct location_search *search,
	const struct pause_record *record, struct instance_state *instance,
	const struct control *settings)
{
	const __u32 file = sizeof(struct source_location),
		    function = file + room.file,
		    lines = function + room.function;
	const __u32 part_bytes =
		sizeof(struct record_header) + lines + room.lines;
	const __u32 size = RECORD_BYTES(PYTHON_COUNTERS) + part_bytes;
	struct pause_record *reserved = bpf_ringbuf_reserve(&pauses, size, 0);
	struct source_location *location;
	struct record_header *part;
	__u8 *parts;

	if (!reserved)
		return LOCATION_NO_ROOM;
	part = (void *)&reserved->counters[PYTHON_COUNTERS];
	parts = (__u8 *)(part + 1);
	if (!copy_up_to(parts + file, room.file, search->location.file.bytes,
			search->file) ||
	    !copy_up_to(parts + function, room.function,
			search->location.function.bytes, search->function) ||
	    !copy_up_to(parts + lines, room.lines, search->location.lines.bytes,
			search->lines)) {
		bpf_ringbuf_discard(reserved, BPF_RB_NO_WAKEUP);
		return LOCATION_UNKNOWN;
	}
	__builtin_memcpy(reserved, record, RECORD_BYTES(PYTHON_COUNTERS));
	reserved->header.length = size;
	reserved->counter_count = PYTHON_COUNTERS;
	*part = (struct record_header){ part_bytes, PART_LOCATION };
	location = (struct source_location *)parts;
	*location = search->location;
	location->file.start = file;
	location->function.start = function;
	location->lines.start = lines;
	send_reserved(settings, instance, reserved, size);
	return LOCATION_FOUND;
}

#define SEND_IF_IT_FITS(...)                                           \
	do {                                                           \
		const struct room room = { __VA_ARGS__ };              \
		if (fits(&search->location, room))                     \
			return send_in(room, search, record, instance, \
				       settings);                      \
	} while (0)

/* The parts are copied straight into the ring, since a buffer for each thread
 * would be large, and one for each CPU is not safe from preemption. The ring
 * reserves only constant sizes. Returns a search_result. */
VERIFIED_ONCE int send_with_location(const struct location_search *search,
				     const struct pause_record *record,
				     struct instance_state *instance,
				     const struct control *settings)
{
	if (!search || !record || !instance || !settings)
		return LOCATION_UNKNOWN;
	SEND_IF_IT_FITS(128, 64, 256);
	SEND_IF_IT_FITS(256, 128, 1 << 10);
	SEND_IF_IT_FITS(512, 256, 4 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, 16 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, 64 << 10);
	SEND_IF_IT_FITS(MAX_TEXT_BYTES, MAX_TEXT_BYTES, MAX_LINES_BYTES);
	return LOCATION_UNKNOWN;
}

/* If this says no, the pause has yet to be submitted. */
static __always_inline bool submit_with_location(const struct hit *hit,
						 struct call *call)
{
	const struct python_layout *layout = hit->layout;
	int result = find_location(call, &layout->frames);

	if (result == LOCATION_FOUND)
		result = send_with_location(&call->search, pause_record_of(hit),
					    hit->instance, hit->settings);
	if (result == LOCATION_FOUND)
		count_for_audit(hit->instance, pause_record_of(hit));
	check(hit, PYTHON_CHECK_FRAMES, result != LOCATION_MALFORMED);
	check(hit, PYTHON_CHECK_ROOM, result != LOCATION_NO_ROOM);
	return result == LOCATION_FOUND;
}
