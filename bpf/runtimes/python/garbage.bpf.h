/* CPython: the types of a few of the objects that a collection has found to be
 * garbage, for --garbage. The probe lies where the list of them is complete,
 * before any finalizer has run. */
#pragma once

#include "bpf/runtimes/python/frames.bpf.h"

#define LEAST_SAMPLE 48
/* A long collection has a long list, whose ends say little about its middle.
 * An object takes about 150 ns, so this adds under a tenth to such a pause. */
#define PAUSE_NS_FOR_AN_OBJECT 2000
/* The list's head is a local variable, somewhere in so many words. */
#define STACK_WORDS_SEARCHED 64
#define LINK_IS_COLLECTING 2
/* Without the GIL, byte 11 of an object says that it is tracked and garbage. */
#define GC_BITS(word) ((word) >> 24 & 0xff)
#define TRACKED_AND_UNREACHABLE 5

/* A power of two. */
#define RECENT_TYPES 16
/* So much of a type's name goes into its id. */
#define HASHED_NAME_WORDS 6

struct garbage_buffer {
	struct garbage_record record;
	/* Of this collection, so that few objects need their type's name read.
	 */
	struct named_type {
		__u64 address;
		__u64 id;
	} recent[RECENT_TYPES];
};

/* The daemon creates this only for a program WITH_STACKS. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct garbage_buffer);
} stack_garbage SEC(".maps");

/* With the GIL these are the two links, the count and the type. Without it the
 * first word is the only link, and the second holds the flags. */
struct listed_object {
	__u64 next;
	__u64 previous;
	__u64 references;
	__u64 type;
};

struct garbage_loop {
	struct garbage_record *record;
	struct frame_walk *walk;
	__u64 head;
	__u64 stack;
	__u64 front;
	__u64 back;
	bool free_threaded;
};

static long try_head(__u32 round, struct garbage_loop *loop)
{
	__u64 head = loop->stack + round * sizeof(__u64);
	__u64 first = WORD_AT(loop->walk->frame_copy, round * sizeof(__u64));
	struct listed_object object;

	/* Small numbers, and the heads of empty lists, need no read. */
	if (first < 0x10000 || first - loop->stack < 0x10000 ||
	    !read_target(&object, sizeof(object), first & ~LINK_FLAGS))
		return 0;
	if (loop->free_threaded ?
		    (GC_BITS(object.previous) & TRACKED_AND_UNREACHABLE) !=
				    TRACKED_AND_UNREACHABLE ||
			    (__u16)object.previous || object.type & 7 :
		    (object.previous & ~LINK_FLAGS) != head ||
			    !(object.previous & LINK_IS_COLLECTING))
		return 0;
	loop->head = head;
	loop->front = first & ~LINK_FLAGS;
	loop->back =
		WORD_AT(loop->walk->frame_copy, (round + 1) * sizeof(__u64)) &
		~LINK_FLAGS;
	return 1;
}

/* The list is in order of age, so both of its ends are read in turn. */
static long sample_object(__u32 round, struct garbage_loop *loop)
{
	struct garbage_record *record = loop->record;
	bool from_back = round & 1 && !loop->free_threaded;
	struct listed_object object;
	__u64 at = round;

	barrier_var(at);
	if (at >= MAX_GARBAGE_SAMPLE ||
	    !read_target(&object, sizeof(object),
			 from_back ? loop->back : loop->front))
		return 1;
	record->types[at] = object.type;
	record->sampled = at + 1;
	record->is_whole =
		loop->free_threaded ? !object.next : loop->front == loop->back;
	if (from_back)
		loop->back = object.previous & ~LINK_FLAGS;
	else
		loop->front = object.next & ~LINK_FLAGS;
	return record->is_whole;
}

VERIFIED_ONCE int sample_garbage(struct garbage_record *record,
				 struct frame_walk *walk, __u64 stack,
				 __u64 most, bool free_threaded)
{
	struct garbage_loop loop = { record, walk, .stack = stack,
				     .free_threaded = free_threaded };

	if (!record || !walk)
		return 0;
	record->sampled = 0;
	if (!read_target(walk->frame_copy, STACK_WORDS_SEARCHED * sizeof(__u64),
			 stack))
		return 0;
	bpf_loop(STACK_WORDS_SEARCHED - 1, try_head, &loop, 0);
	if (loop.head)
		bpf_loop(most, sample_object, &loop, 0);
	return 0;
}

struct naming_loop {
	struct garbage_buffer *garbage;
	struct stack_buffer *buffer;
	struct instance_state *instance;
	const struct control *settings;
	__u64 name_offset;
};

/* Returns an id, whose code's file is the type's name. A class that is freed
 * can leave its address to another, so the id depends on the name too. */
static __always_inline __u64 identify_type(struct naming_loop *loop, __u64 type)
{
	struct code_source *source = &loop->buffer->source;
	__u64 name = target_word(type + loop->name_offset);
	__u64 id = hash_in(loop->buffer->process_hash, type);
	__u64 start[HASHED_NAME_WORDS] = { 0 };
	long size;

	bpf_probe_read_user_str(start, sizeof(start), (const void *)name);
	UNROLLED
	for (int i = 0; i < HASHED_NAME_WORDS; i++)
		id = hash_in(id, start[i]);
	if (code_was_sent(loop->settings, id))
		return id;
	size = bpf_probe_read_user_str(loop->buffer->piece.bytes,
				       MAX_TYPE_NAME_BYTES, (const void *)name);
	__builtin_memset(source, 0, sizeof(*source));
	source->parts[CODE_FILE] =
		(struct target_bytes){ name, size > 0 ? size - 1 : 0 };
	send_code(loop->buffer, loop->instance, loop->settings, id);
	return id;
}

/* Replaces a type's address with its id. This cannot wait for the end of the
 * pause: a class may be garbage itself. */
static long name_type(__u32 round, struct naming_loop *loop)
{
	struct garbage_buffer *garbage = loop->garbage;
	struct named_type *recent;
	__u64 at = round, type;

	barrier_var(at);
	if (at >= MAX_GARBAGE_SAMPLE)
		return 1;
	type = garbage->record.types[at];
	recent = &garbage->recent[hash_in(0, type) % RECENT_TYPES];
	if (recent->address != type)
		*recent =
			(struct named_type){ type, identify_type(loop, type) };
	garbage->record.types[at] = recent->id;
	return 0;
}

VERIFIED_ONCE int name_types(struct garbage_buffer *garbage,
			     struct stack_buffer *buffer,
			     struct instance_state *instance,
			     const struct control *settings, __u64 name_offset)
{
	struct naming_loop loop = { garbage, buffer, instance, settings,
				    name_offset };

	if (!garbage || !buffer || !instance || !settings)
		return 0;
	__builtin_memset(garbage->recent, 0xff, sizeof(garbage->recent));
	bpf_loop(garbage->record.sampled, name_type, &loop, 0);
	return 0;
}

static __always_inline __u64 sample_size(const struct hit *hit)
{
	__u64 affordable = (bpf_ktime_get_ns() - pause_record_of(hit)->start) /
			   PAUSE_NS_FOR_AN_OBJECT;

	if (hit->settings->deep || affordable > MAX_GARBAGE_SAMPLE)
		return MAX_GARBAGE_SAMPLE;
	return affordable > LEAST_SAMPLE ? affordable : LEAST_SAMPLE;
}

/* Where the list is complete. */
static __always_inline void note_garbage(const struct hit *hit,
					 struct call *call)
{
	const struct python_layout *layout = hit->layout;
	struct garbage_buffer *garbage =
		create_storage(&stack_garbage, hit->task);

	call->has_garbage = true;
	if (!garbage)
		return;
	sample_garbage(&garbage->record, &call->walk, stack_pointer(hit->regs),
		       sample_size(hit), layout->free_threaded);
	if (garbage->record.sampled)
		name_types(garbage, stack_open(hit), hit->instance,
			   hit->settings, layout->frames.type + TYPE_NAME);
}

/* Once the collection has ended, and it is known how much it freed. */
static __always_inline void send_garbage(const struct hit *hit,
					 struct call *call)
{
	struct garbage_record *record;
	__u64 size;

	if (!call->has_garbage)
		return;
	call->has_garbage = false;
	/* The record is the first member. */
	record = create_storage(&stack_garbage, hit->task);
	if (!check(hit, PYTHON_CHECK_GARBAGE, record) ||
	    !check(hit, PYTHON_CHECK_GARBAGE,
		   record->sampled || pause_record_of(hit)->collected <= 0) ||
	    !record->sampled)
		return;
	record->head = head_for(hit, RECORD_GARBAGE);
	record->collected = pause_record_of(hit)->collected;
	size = __builtin_offsetof(struct garbage_record, types) +
	       (__u64)record->sampled * sizeof(__u64);
	barrier_var(size);
	if (size <= sizeof(*record))
		check(hit, CHECK_ROOM_FOR_STACKS,
		      send_record(hit->settings, hit->instance,
				  &record->head.header, size));
}
