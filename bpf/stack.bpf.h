/* Sends a pause with the stack that set it off, for --stacks.
 *
 * A frame goes out as an id for its code, and a position in that. What names
 * the code, such as its file and its table of lines, goes ahead of it once, in
 * pieces. The daemon never has to read the process, which may be gone by then.
 *
 * A runtime calls stack_open(), then stack_add() for each frame from the
 * innermost on, then stack_submit(). */
#pragma once

#include "bpf/pause.bpf.h"

#define SENT_CODE_SLOTS (1 << 16)

/* Where a part of a code's description lies in the target. */
struct target_bytes {
	__u64 address;
	__u64 size;
};

struct code_source {
	struct code_facts facts;
	struct target_bytes parts[CODE_PARTS];
};

/* One for each CPU would not be safe from preemption. */
struct stack_buffer {
	__u64 process_hash;
	__u64 pause_start; /* Of the pause that the frames belong to. */
	__u32 had_no_room;
	struct code_source source;
	struct code_piece piece;
	/* The record is copied to the end of this, right before its part. */
	__u8 record[sizeof(struct pause_record)] __attribute__((aligned(8)));
	struct stack_part stack;
};

/* The daemon creates these two only for a program WITH_STACKS. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct stack_buffer);
} stack_buffers SEC(".maps");

/* The ids that the daemon has. One that loses its slot is simply sent again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SENT_CODE_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} stack_codes SEC(".maps");

/* A program WITH_STACKS also runs for --garbage alone. */
static __always_inline bool wants_stacks(const struct hit *hit)
{
	return hit->stacks && hit->settings->stacks;
}

static __always_inline __u64 hash_in(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static __always_inline struct instance_record head_for(const struct hit *hit,
						       enum record_kind kind)
{
	return (struct instance_record){ { 0, kind },
					 hit->own->key,
					 hit->site.plan,
					 pause_record_of(hit)->start };
}

static __always_inline struct stack_buffer *stack_buffer_of(
	const struct hit *hit)
{
	struct stack_buffer *buffer = create_storage(&stack_buffers, hit->task);

	if (!buffer)
		return NULL;
	buffer->piece.head = head_for(hit, RECORD_CODE);
	buffer->process_hash =
		hash_in(hit->instance->first_hit, hit->own->key.process.pid);
	return buffer;
}

/* Returns NULL if the kernel has no memory for it. */
static __always_inline struct stack_buffer *stack_open(const struct hit *hit)
{
	struct stack_buffer *buffer = stack_buffer_of(hit);

	if (buffer)
		buffer->stack.depth = buffer->stack.is_cut =
			buffer->had_no_room = 0;
	return buffer;
}

/* Says whether there is room for another frame. */
static __always_inline bool stack_has_room(struct stack_buffer *buffer)
{
	buffer->stack.is_cut = buffer->stack.depth >= MAX_STACK_DEPTH;
	return !buffer->stack.is_cut;
}

static __always_inline void stack_add(struct stack_buffer *buffer, __u64 code,
				      __s64 position)
{
	__u64 depth = buffer->stack.depth;

	barrier_var(depth);
	if (depth >= MAX_STACK_DEPTH)
		return;
	buffer->stack.frames[depth] = (struct stack_frame){ code, position };
	buffer->stack.depth++;
}

struct piece_loop {
	struct stack_buffer *buffer;
	struct instance_state *instance;
	const struct control *settings;
	bool all_were_read;
};

/* A part that cannot be read is sent as an empty one, with its address. */
static long send_piece(__u32 round, struct piece_loop *loop)
{
	struct stack_buffer *buffer = loop->buffer;
	struct code_piece *piece = &buffer->piece;
	__u64 part = piece->part, size;

	(void)round;
	barrier_var(part);
	if (part >= CODE_PARTS)
		return 1;
	piece->address = buffer->source.parts[part].address;
	piece->part_bytes = buffer->source.parts[part].size;
	size = piece->part_bytes - piece->offset;
	if (size > sizeof(piece->bytes))
		size = sizeof(piece->bytes);
	if (size &&
	    !read_target(piece->bytes, size, piece->address + piece->offset)) {
		piece->part_bytes = piece->offset = size = 0;
		loop->all_were_read = false;
	}
	if (piece->address &&
	    !send_record(loop->settings, loop->instance, &piece->head.header,
			 __builtin_offsetof(struct code_piece, bytes) + size)) {
		buffer->had_no_room = true;
		return 1;
	}
	piece->offset += size;
	if (piece->offset >= piece->part_bytes) {
		piece->part++;
		piece->offset = 0;
	}
	return 0;
}

static __always_inline __u64 *slot_of_code(__u64 id)
{
	__u32 slot = id % SENT_CODE_SLOTS;

	return bpf_map_lookup_elem(&stack_codes, &slot);
}

static __always_inline bool code_was_sent(const struct control *settings,
					  __u64 id)
{
	const __u64 *sent = slot_of_code(id);

	return sent && *sent == id + settings->code_epoch;
}

/* Sends what buffer->source describes, whose first part must be there. */
VERIFIED_ONCE int send_code(struct stack_buffer *buffer,
			    struct instance_state *instance,
			    const struct control *settings, __u64 id)
{
	struct piece_loop loop = { buffer, instance, settings, true };
	__u64 *sent = slot_of_code(id);

	if (!buffer || !instance || !settings || !sent || buffer->had_no_room)
		return 0;
	buffer->piece.id = id;
	buffer->piece.facts = buffer->source.facts;
	buffer->piece.part = buffer->piece.offset = 0;
	bpf_loop(CODE_PARTS * (MAX_CODE_PART_BYTES / PIECE_BYTES + 1),
		 send_piece, &loop, 0);
	if (loop.all_were_read && !buffer->had_no_room)
		*sent = id + settings->code_epoch;
	return 0;
}

/* Sends the thread's record with the stack. If this says no, the pause has yet
 * to be submitted. */
static __always_inline bool stack_submit(const struct hit *hit,
					 struct stack_buffer *buffer,
					 const int counters)
{
	struct pause_record *copy =
		(void *)(buffer->record + sizeof(buffer->record) -
			 RECORD_BYTES(counters));
	__u64 size = __builtin_offsetof(struct stack_part, frames) +
		     (__u64)buffer->stack.depth * sizeof(struct stack_frame);

	if (!buffer->stack.depth || size > sizeof(buffer->stack))
		return false;
	BOUND(size, sizeof(buffer->stack));
	__builtin_memcpy(copy, pause_record_of(hit), RECORD_BYTES(counters));
	copy->counter_count = counters;
	buffer->stack.header = (struct record_header){ size, PART_STACK };
	if (!check(hit, CHECK_ROOM_FOR_STACKS,
		   !buffer->had_no_room &&
			   send_record(hit->settings, hit->instance,
				       &copy->header,
				       RECORD_BYTES(counters) + size)))
		return false;
	count_for_audit(hit->instance, copy);
	return true;
}

/* Defines a runtime's two programs. Its handle() takes the registers, and
 * whether it is the one for --stacks. */
#define DEFINE_BOTH_PROGRAMS(handle)                              \
	SEC("uprobe") int probe(struct pt_regs *regs)             \
	{                                                         \
		return handle(regs, false);                       \
	}                                                         \
	SEC("uprobe") int probe_with_stacks(struct pt_regs *regs) \
	{                                                         \
		return handle(regs, true);                        \
	}
