/* CPython: the objects that a collection examined and freed. */
#pragma once

#include "bpf/runtimes/python/state.bpf.h"

/* The walk holds up the target, by 0.1 to 0.4 us an object. */
#define MAX_OBJECTS_WALKED 4000000

struct list_walk {
	__u64 head;
	__u64 link;
};

static long walk_one_object(__u32 step, void *argument)
{
	struct list_walk *walk = argument;

	(void)step;
	walk->link = target_word(walk->link) & ~LINK_FLAGS;
	return !walk->link || walk->link == walk->head;
}

VERIFIED_ONCE int count_objects(struct call *call,
				const struct python_layout *layout)
{
	__s64 objects = 0;

	if (!call || !layout || !call->lists_trusted || layout->free_threaded ||
	    layout->ring_bytes ||
	    (layout->incremental && call->generation == INCREMENT))
		return 0;
	UNROLLED
	for (int i = 0; i < GENERATIONS && i <= call->generation; i++) {
		__u64 head = call->state + call->generations +
			     (__u64)i * GENERATION_BYTES;
		struct list_walk walk = { head, head };
		/* From 6.7 the verifier would unroll a count kept by the
		 * callback. */
		long steps = bpf_loop(MAX_OBJECTS_WALKED + 1 - objects,
				      walk_one_object, &walk, 0);

		if (steps <= 0 || walk.link != head)
			break;
		objects += steps - 1;
		call->walked[i] = objects;
	}
	return 0;
}

VERIFIED_ONCE int note_baseline(struct call *call,
				const struct python_layout *layout)
{
	if (!call || !layout)
		return 0;
	call->trusted =
		call->trusted && read_totals(call, layout, call->before);
	call->young_count = count_of(call, 0);
	call->pending = long_lived_pending(call, layout);
	call->heap_size = (__s64)WORD_AT(call->copy, layout->heap_size);
	call->marking = layout->incremental &&
			int_at(call, layout->phase) == PHASE_MARK;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++)
		call->walked[i] = NOT_KNOWN;
	return 0;
}

/* All but the young count are lower bounds: see docs/runtimes/python.md. */
static __always_inline __s64
estimate_examined(const struct call *call, const struct python_layout *layout,
		  const struct pause_record *record)
{
	__s64 found = record->collected + record->uncollectable;

	if (record->generation == 0 && !layout->free_threaded)
		return call->young_count;
	if (layout->incremental)
		return record->generation == INCREMENT ? NOT_KNOWN :
							 call->heap_size;
	if (record->generation == 1 && !layout->free_threaded)
		return long_lived_pending(call, layout) - call->pending + found;
	return (__s64)WORD_AT(call->copy, layout->long_lived_total) + found;
}

enum outcome {
	COLLECTED,
	DID_NOTHING,
	UNCLEAR
};

/* Returns an outcome. */
VERIFIED_ONCE int read_outcome(struct call *call,
			       const struct python_layout *layout,
			       struct pause_record *record)
{
	struct totals after[GENERATIONS], change = {};
	__s64 examined = NOT_KNOWN;
	__u8 generation = 0;

	if (!call || !layout || !record || !call->trusted ||
	    !copy_state(call, layout, call->state) ||
	    !read_totals(call, layout, after))
		return UNCLEAR;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++) {
		if (after[i].collections == call->before[i].collections)
			continue;
		generation = i;
		examined = call->walked[i];
		change.collections +=
			after[i].collections - call->before[i].collections;
		change.collected =
			after[i].collected - call->before[i].collected;
		change.uncollectable =
			after[i].uncollectable - call->before[i].uncollectable;
		change.candidates =
			after[i].candidates - call->before[i].candidates;
	}
	/* The audit reads the same words. So if a guess led to words that never
	 * change, both would take the process for idle. */
	if (!change.collections && layout->decides_inside &&
	    (!layout->is_guess || call->stats_have_moved))
		return DID_NOTHING;
	if (change.collections != 1 ||
	    (__s64)(change.collected | change.uncollectable |
		    change.candidates) < 0)
		return UNCLEAR;
	call->stats_have_moved = true;
	record->generation = generation;
	record->collected = (__s64)change.collected;
	record->uncollectable = (__s64)change.uncollectable;
	record->examined =
		layout->ring_bytes ? (__s64)change.candidates : examined;
	examined = record->examined < 0 && call->lists_trusted ?
			   estimate_examined(call, layout, record) :
			   NOT_KNOWN;
	if (examined >= 0)
		pause_count(record, PYTHON_EXAMINED_EST, examined);
	return COLLECTED;
}
