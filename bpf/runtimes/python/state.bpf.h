/* CPython: finds and copies the collector's state, for one call. */
#pragma once

#include "bpf/pause.bpf.h"
#include "bpf/runtimes/python/abi.h"

#define GENERATION_BYTES 24
#define GENERATION_THRESHOLD 16
#define GENERATION_COUNT 20
#define RING_RECORD_TOTALS 16
#define RINGS_COPY_BYTES 2048
/* The low bits of a link in the collector's lists. */
#define LINK_FLAGS 3ULL
#define INCREMENT 1
#define PHASE_MARK 0

struct totals {
	__u64 collections;
	__u64 collected;
	__u64 uncollectable;
	__u64 candidates;
};

struct frame_walk {
	__u64 frame; /* The next to look at. */
	/* Of the last that was read. */
	__u64 code;
	__s64 instruction;
	__u64 result;
	TARGET_COPY(frame_copy, OBJECT_COPY_BYTES);
	TARGET_COPY(code_copy, OBJECT_COPY_BYTES);
};

/* The call that this thread is in. */
struct call {
	__u64 state;
	/* The main thread's state, and its collector's, once they are known. */
	__u64 main_thread;
	__u64 main_state;
	__u64 thread; /* These two are only for --stacks. */
	__u64 code_type;
	struct totals before[GENERATIONS];
	__s64 walked[GENERATIONS]; /* Objects up to that generation, if
				    * known. */
	__s64 young_count;
	__s64 pending;
	__s64 heap_size;
	__s64 collection;
	__u32 nested; /* Calls made from inside this one. */
	__u32 stops;
	__u16 plan;
	__u16 generations; /* Their offset in the state. */
	__u8 generation;   /* As far as the entry can tell. */
	__u8 cause;
	bool active;
	bool trusted;
	bool lists_trusted;
	bool marking;
	bool has_garbage;
	bool stats_have_moved; /* In any call on this thread. */
	TARGET_COPY(copy, STATE_COPY_BYTES);
	/* Neither is kept from one use to the next. */
	union {
		TARGET_COPY(rings, RINGS_COPY_BYTES);
		struct frame_walk walk;
	};
};
DEFINE_THREAD_STATE(struct call);

static __always_inline int int_at(const struct call *call, __u64 offset)
{
	return (int)WORD_AT(call->copy, offset);
}

static __always_inline int count_of(const struct call *call, int generation)
{
	return int_at(call, call->generations + generation * GENERATION_BYTES +
				    GENERATION_COUNT);
}

static __always_inline bool is_due(const struct call *call, int generation)
{
	return count_of(call, generation) >
	       int_at(call, call->generations + generation * GENERATION_BYTES +
				    GENERATION_THRESHOLD);
}

static __always_inline __s64
long_lived_pending(const struct call *call, const struct python_layout *layout)
{
	return (__s64)WORD_AT(call->copy,
			      layout->long_lived_total + sizeof(__u64));
}

/* CPython's own rule for an automatic collection. */
static __always_inline __u8 generation_due(const struct call *call,
					   const struct python_layout *layout)
{
	__s64 long_lived = (__s64)WORD_AT(call->copy, layout->long_lived_total);

	if (is_due(call, 2) &&
	    (!layout->long_lived_total ||
	     long_lived_pending(call, layout) >= long_lived >> 2))
		return 2;
	if (is_due(call, 1))
		return 1;
	return is_due(call, 0) ? 0 : NO_GENERATION;
}

static __always_inline bool copy_state(struct call *call,
				       const struct python_layout *layout,
				       __u64 state)
{
	if (!read_target(call->copy, STATE_COPY_BYTES, state) ||
	    (__u32)int_at(call, layout->collecting) > 1)
		return false;
	/* Debian 13 aligns list heads to four bytes, so the first one starts
	 * where other builds have zeroes. */
	call->generations = layout->padding && int_at(call, layout->padding) ?
				    layout->padding :
				    layout->generations;
	call->lists_trusted = !layout->own_address ||
			      WORD_AT(call->copy, layout->own_address) ==
				      state + call->generations;
	/* From 3.13 the build itself says where the state is. */
	return call->lists_trusted || layout->decides_inside;
}

static __always_inline bool read_ring_totals(struct call *call,
					     const struct python_layout *layout,
					     struct totals *totals)
{
	__u64 size = layout->ring_bytes;

	barrier_var(size);
	if (size > sizeof(call->rings) ||
	    !read_target(call->rings, size, WORD_AT(call->copy, layout->stats)))
		return false;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++) {
		__u8 newest = WORD_AT(call->rings, layout->ring_index[i]);

		totals[i] = *(const struct totals *)PLACE_IN(
			call->rings, layout->ring_start[i] +
					     newest * RING_RECORD_BYTES +
					     RING_RECORD_TOTALS);
	}
	return true;
}

static __always_inline bool read_totals(struct call *call,
					const struct python_layout *layout,
					struct totals *totals)
{
	const __u64 *record = PLACE_IN(call->copy, layout->stats);

	if (layout->ring_bytes)
		return read_ring_totals(call, layout, totals);
	UNROLLED
	for (int i = 0; i < GENERATIONS;
	     i++, record += STATS_RECORD_BYTES / sizeof(*record))
		totals[i] =
			(struct totals){ record[0], record[1], record[2], 0 };
	return true;
}

/* From 3.11 the main thread's state is a part of _PyRuntime, and so can never
 * come to belong to another interpreter. Remembering it saves a read. */
static __always_inline __u64 find_state(const struct hit *hit,
					struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u64 thread = function_argument(hit->regs, 0), state;

	if (layout->state_in_runtime)
		return site_argument(hit) + layout->state;
	if (thread == call->main_thread && call->plan == hit->site.plan)
		return call->main_state;
	state = target_word(thread + layout->interpreter) + layout->state;
	if (thread - site_argument(hit) < layout->runtime_bytes &&
	    state != layout->state) {
		call->main_thread = thread;
		call->main_state = state;
	}
	return state;
}
