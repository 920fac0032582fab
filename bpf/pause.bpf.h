/* Times a pause and sends it to the daemon, for every runtime's handlers.
 *
 * A handler first calls hit_start(). pause_begin() then opens a span in the
 * thread, pause_end() closes it and puts its times in the thread's record, and
 * pause_submit() sends that record. Read the target's memory before the span
 * opens or after it closes, so that the reading is not timed. */
#pragma once

#include "bpf/off_cpu.bpf.h"
#include "bpf/target.bpf.h"

/* The record of this thread's open pause, or else of its latest. */
static __always_inline struct pause_record *pause_record_of(
	const struct hit *hit)
{
	return &hit->own->record;
}

static __always_inline bool pause_is_open(const struct hit *hit)
{
	return hit->span->tag && hit->span->plan == hit->site.plan;
}

/* Closes the open pause, if there is one, without timing it. */
static __always_inline void pause_cancel(const struct hit *hit)
{
	hit->span->tag = 0;
	if (hit->instance->open_tid == hit->thread->tid)
		hit->instance->open_since = 0;
}

/* Opens a pause, and returns its record with nothing known yet. It replaces a
 * pause that is still open, since an exception can skip the exit probe. */
static __always_inline struct pause_record *pause_begin(const struct hit *hit,
							__u8 likely_generation)
{
	struct pause_record *record = pause_record_of(hit);
	struct instance_state *instance = hit->instance;
	struct span *span = hit->span;

	record->plan = span->plan = hit->site.plan;
	record->generation = span->generation = likely_generation;
	record->collections = record->phase = record->cause = 0;
	record->known_counters = 0;
	record->cpu_ns = record->collection = record->examined = NOT_KNOWN;
	record->collected = record->uncollectable = record->heap_bytes =
		NOT_KNOWN;
	span->tag = pause_tag(hit);
	span->off_cpu_at_start = off_cpu_clock();
	record->start = span->start = bpf_ktime_get_ns();
	if (!instance->open_since || instance->open_tid == record->tid) {
		instance->open_tid = record->tid;
		instance->open_generation = likely_generation;
		instance->open_since = span->start;
	}
	return record;
}

/* Moves the open pause's start back to earlier readings of the two clocks. */
static __always_inline void pause_backdate(const struct hit *hit, __u64 start,
					   __s64 off_cpu_at_start)
{
	pause_record_of(hit)->start = hit->instance->open_since = start;
	hit->span->start = start;
	hit->span->off_cpu_at_start = off_cpu_at_start;
}

/* Closes the pause, and returns its record with the times filled in. Returns
 * NULL if none is open, as when tracing began in the middle of one. */
static __always_inline struct pause_record *pause_end(const struct hit *hit)
{
	struct pause_record *record = pause_record_of(hit);
	__s64 off_cpu;

	if (!pause_is_open(hit))
		return NULL;
	record->pause_ns = (__s64)(bpf_ktime_get_ns() - record->start);
	off_cpu = off_cpu_clock() - hit->span->off_cpu_at_start;
	if (off_cpu < 0)
		off_cpu = 0;
	if (off_cpu_is_known(hit->task))
		record->cpu_ns = off_cpu < record->pause_ns ?
					 record->pause_ns - off_cpu :
					 0;
	pause_cancel(hit);
	return record;
}

/* Returns a number for a new collection, counting from 1 in each instance.
 * Several threads may ask at once. */
static __always_inline __s64 next_collection(const struct hit *hit)
{
	return (__s64)__sync_fetch_and_add(&hit->instance->last_collection, 1) +
	       1;
}

/* Sets one of the runtime's counters in the record. */
static __always_inline void pause_count(struct pause_record *record,
					const int counter, __s64 value)
{
	record->counters[counter] = value;
	record->known_counters |= 1U << counter;
}

/* Uprobe programs cannot take spin locks, so every update is atomic. */
VERIFIED_ONCE int add_to_overflow(struct overflow_totals *overflow, __u64 epoch,
				  __u64 pause_ns, __u64 collections)
{
	__u64 tagged = epoch << LONGEST_BITS | LONGEST_NS(pause_ns);
	__u64 *longest, earlier;

	if (!overflow)
		return 0;
	longest = epoch & 1 ? &overflow->longest[1] : &overflow->longest[0];
	UNROLLED
	for (int try = 0; try < 4; try++) {
		__u64 old = *(volatile __u64 *)longest;

		if (old >> LONGEST_BITS == tagged >> LONGEST_BITS &&
		    old >= tagged)
			break;
		if (__sync_val_compare_and_swap(longest, old, tagged) == old)
			break;
	}
	__sync_fetch_and_add(&overflow->total_ns, pause_ns);
	__sync_fetch_and_add(&overflow->collections, collections);
	/* On arm64, only an atomic whose result is used follows those above. */
	earlier = __sync_fetch_and_add(&overflow->pauses, 1);
	barrier_var(earlier);
	return 0;
}

static __always_inline void count_for_audit(struct instance_state *instance,
					    const struct pause_record *record)
{
	if (record->tid == record->process.pid)
		instance->first_thread_collections += record->collections;
	else if (record->collections)
		__sync_fetch_and_add(&instance->other_collections,
				     record->collections);
}

/* Sends the thread's record with its first `counters` counters. If the ring is
 * full, the pause goes into the instance's overflow totals instead. */
static __always_inline void pause_submit(const struct hit *hit,
					 const int counters)
{
	struct pause_record *record = pause_record_of(hit);

	count_for_audit(hit->instance, record);
	record->counter_count = counters;
	if (!send_record(hit->settings, hit->instance, &record->header,
			 RECORD_BYTES(counters)))
		add_to_overflow(&hit->instance->overflows[record->generation %
							  MAX_GENERATIONS],
				hit->settings->epoch, record->pause_ns,
				record->collections);
}
