/* CRuby: the frames of the fiber that runs, for --stacks. Methods written in C
 * have no code to name, and are passed over. */
#pragma once

#include "bpf/runtimes/ruby/abi.h"
#include "bpf/stack.bpf.h"

#define TYPE_MASK 0x1f
#define T_STRING 5
#define T_ARRAY 7
#define STRING_IS_APART (1 << 13)
#define ARRAY_IS_EMBEDDED (1 << 13)
#define OLD_LENGTH(flags) ((flags) >> 14 & 31)

#define ISEQ_BODY 16
#define BODY_WORDS 19
#define BODY_CODE 1
#define BODY_PATH 8
#define BODY_LABEL 10
/* From the word that points to the entries of lines. */
#define LINES_COUNT 2
#define LINES_RANKS 3

/* The thread's table of the storage of each library. */
#define MODULE_WORDS 32
#define STORAGE_WORDS 64
#define MAX_SEARCHES 16
#define SMALLEST_STACK_WORDS 256
#define LARGEST_STACK_WORDS (1 << 28)
#define FRAMES_AT_ONCE 16
#define LARGEST_FRAME 64

/* How an execution context starts. Frames run from `top` to the stack's end. */
struct execution_context {
	__u64 stack;
	__u64 stack_words;
	__u64 top;
};

struct ruby_walk {
	__u64 context_variable; /* Its address, for this thread. */
	__u64 failed_searches;
	__u64 frame;
	__u64 end;
	__u64 body[BODY_WORDS + 1];
	/* The frames from `copied_from` on, or a library's storage. */
	__u64 copied_from;
	TARGET_COPY(copy, FRAMES_AT_ONCE *LARGEST_FRAME);
};

/* Says whether that is a context, and starts the walk there. */
VERIFIED_ONCE int start_at(struct ruby_walk *walk, __u64 address,
			   __u64 frame_bytes)
{
	struct execution_context context;
	__u64 end;

	if (!walk || !frame_bytes || address < 0x10000 ||
	    !read_target(&context, sizeof(context), address))
		return false;
	end = context.stack + context.stack_words * sizeof(__u64);
	if (context.stack_words < SMALLEST_STACK_WORDS ||
	    context.stack_words > LARGEST_STACK_WORDS ||
	    context.top <= context.stack || context.top >= end ||
	    (end - context.top) % frame_bytes)
		return false;
	walk->frame = context.top;
	walk->end = end - frame_bytes; /* The outermost is a dummy. */
	walk->copied_from = 0;
	return true;
}

struct context_search {
	struct ruby_walk *walk;
	__u64 modules;
	__u64 storage;
	__u64 frame_bytes;
};

static long try_storage_word(__u32 round, struct context_search *search)
{
	__u64 word = round % STORAGE_WORDS * sizeof(__u64);

	if (!word)
		search->storage =
			target_word(search->modules +
				    round / STORAGE_WORDS * sizeof(__u64));
	if (search->storage < 0x10000 ||
	    !start_at(search->walk, target_word(search->storage + word),
		      search->frame_bytes))
		return 0;
	search->walk->context_variable = search->storage + word;
	return 1;
}

/* From 3.0 a thread-local variable points to the context. Where that lies
 * depends on the linker and the C library, so each thread searches once. */
VERIFIED_ONCE int search_for_context(struct ruby_walk *walk, __u64 modules,
				     __u64 frame_bytes)
{
	struct context_search search = { walk, modules, 0, frame_bytes };

	if (!walk)
		return 0;
	bpf_loop(MODULE_WORDS * STORAGE_WORDS, try_storage_word, &search, 0);
	return 0;
}

static __always_inline struct target_bytes text_of(
	const struct ruby_frames *frames, __u64 string)
{
	struct {
		__u64 flags, class, length, text;
	} head = { 0 };
	struct target_bytes text = { string + 24, 0 };

	read_target(&head, sizeof(head), string);
	text.size = head.length;
	if (head.flags & STRING_IS_APART)
		text.address = head.text;
	else if (frames->has_old_strings)
		text = (struct target_bytes){ string + 16,
					      OLD_LENGTH(head.flags) };
	if ((head.flags & TYPE_MASK) != T_STRING || text.size > MAX_NAME_BYTES)
		text.size = 0;
	return text;
}

/* A path is a string, or an array of that and the real path. */
static __always_inline __u64 path_of(__u64 object)
{
	__u64 words[5] = { 0 };

	read_target(words, sizeof(words), object);
	if ((words[0] & TYPE_MASK) != T_ARRAY)
		return object;
	return words[0] & ARRAY_IS_EMBEDDED ? words[2] : target_word(words[4]);
}

static __always_inline __u64 at_most_a_part(__u64 size)
{
	return size > MAX_CODE_PART_BYTES ? MAX_CODE_PART_BYTES : size;
}

VERIFIED_ONCE int describe_code(struct code_source *source,
				const struct ruby_walk *walk,
				const struct ruby_frames *frames)
{
	const __u64 *lines;
	__u64 count, words;

	if (!source || !walk || !frames)
		return 0;
	lines = frames->has_old_strings ? &walk->body[15] : &walk->body[14];
	count = (__u32)lines[LINES_COUNT];
	words = walk->body[0] >> 32;
	source->facts =
		(struct code_facts){ .line_format = frames->line_bytes };
	source->parts[CODE_FILE] =
		text_of(frames, path_of(walk->body[BODY_PATH]));
	source->parts[CODE_FUNCTION] = text_of(frames, walk->body[BODY_LABEL]);
	source->parts[CODE_LINES] = (struct target_bytes){
		lines[0], at_most_a_part(count * frames->line_bytes)
	};
	source->parts[CODE_EXTRA] = (struct target_bytes){
		count > 1 ? lines[LINES_RANKS] : 0,
		count > 1 ? at_most_a_part(RANK_TABLE_BYTES(words)) : 0
	};
	return 0;
}

/* Reads the next frame's code into walk->body. Returns its position there, or
 * -1 for a method in C, or -2 for a failure. */
VERIFIED_ONCE __s64 read_frame(struct ruby_walk *walk, __u64 frame_bytes)
{
	__u64 offset, size, pc, iseq;

	if (!walk)
		return -2;
	if (walk->frame - walk->copied_from >= FRAMES_AT_ONCE * frame_bytes) {
		walk->copied_from = walk->frame;
		size = walk->end - walk->frame;
		if (size > FRAMES_AT_ONCE * LARGEST_FRAME)
			size = FRAMES_AT_ONCE * LARGEST_FRAME;
		if (!read_target(walk->copy, size, walk->frame))
			return -2;
	}
	offset = walk->frame - walk->copied_from;
	walk->frame += frame_bytes;
	pc = WORD_AT(walk->copy, offset);
	iseq = WORD_AT(walk->copy, offset + 2 * sizeof(__u64));
	if (!pc || !iseq)
		return -1;
	if (!read_target(walk->body, BODY_WORDS * sizeof(__u64),
			 target_word(iseq + ISEQ_BODY)))
		return -2;
	pc = (pc - walk->body[BODY_CODE]) / sizeof(__u64);
	return pc <= walk->body[0] >> 32 ? (__s64)pc : -2;
}

struct frame_loop {
	struct ruby_walk *walk;
	const struct ruby_frames *frames;
	struct stack_buffer *buffer;
	struct instance_state *instance;
	const struct control *settings;
	__s64 position;
};

/* The innermost frame's code is always sent, so that `where` is right even if
 * new code looks just like freed code. */
static long add_frame(__u32 round, struct frame_loop *loop)
{
	struct stack_buffer *buffer = loop->buffer;
	struct ruby_walk *walk = loop->walk;
	__u64 id;

	(void)round;
	if (walk->frame >= walk->end)
		return 1;
	loop->position = read_frame(walk, loop->frames->frame_bytes);
	if (loop->position == -1)
		return 0;
	if (loop->position < 0 || !stack_has_room(buffer))
		return 1;
	id = hash_in(hash_in(buffer->process_hash + walk->body[0],
			     walk->body[BODY_CODE]),
		     walk->body[BODY_PATH] * 0x100000001b3 +
			     walk->body[BODY_LABEL]);
	if (!buffer->stack.depth || !code_was_sent(loop->settings, id)) {
		describe_code(&buffer->source, walk, loop->frames);
		send_code(buffer, loop->instance, loop->settings, id);
	}
	stack_add(buffer, id, loop->position);
	return 0;
}

/* Says whether the frames were as expected. */
VERIFIED_ONCE int walk_frames(struct ruby_walk *walk,
			      const struct ruby_frames *frames,
			      struct stack_buffer *buffer,
			      struct instance_state *instance,
			      const struct control *settings)
{
	struct frame_loop loop = {
		walk, frames, buffer, instance, settings, 0
	};

	if (!walk || !frames || !buffer || !instance || !settings)
		return false;
	bpf_loop(3 * MAX_STACK_DEPTH, add_frame, &loop, 0);
	buffer->stack.is_cut |= walk->frame < walk->end || loop.position < -1;
	return loop.position >= -1 || buffer->stack.depth;
}

/* If this says no, the pause has yet to be submitted. */
static __always_inline bool submit_with_stack(const struct hit *hit,
					      struct ruby_walk *walk)
{
	const struct ruby_frames *frames =
		&((const struct ruby_layout *)hit->layout)->frames;
	struct stack_buffer *buffer = stack_open(hit);

	if (!buffer || !check(hit, RUBY_CHECK_FRAMES, frames->frame_bytes))
		return false;
	/* A search fails while the interpreter starts or shuts down. */
	if (!start_at(walk, target_word(walk->context_variable),
		      frames->frame_bytes)) {
		walk->end = 0;
		if (!walk->context_variable &&
		    walk->failed_searches++ < MAX_SEARCHES)
			search_for_context(
				walk,
				target_word(thread_pointer_of(hit->task) +
					    MODULE_TABLE_POINTER),
				frames->frame_bytes);
		check(hit, RUBY_CHECK_FRAMES,
		      walk->failed_searches <= MAX_SEARCHES);
	}
	return check(hit, RUBY_CHECK_FRAMES,
		     walk_frames(walk, frames, buffer, hit->instance,
				 hit->settings)) &&
	       stack_submit(hit, buffer, RUBY_COUNTERS);
}
