/* LuaJIT: reads the global state at both ends of each incremental step and
 * full collection. The counters are running totals that the daemon polls, so
 * they stay exact when the ring is full and keep its records small. */
#include "bpf/runtimes/luajit/tick.bpf.h"

static __always_inline void add_total(const struct hit *hit, const int total,
				      __u64 change)
{
	__sync_fetch_and_add(
		&PROCESS_STATE(hit, struct luajit_process)->totals[total],
		change);
}

static __always_inline __u64 global_of(const struct hit *hit)
{
	const struct luajit_layout *layout = hit->layout;

	return narrowed(layout, target_word(function_argument(hit->regs, 0) +
					    layout->global));
}

/* A hash table has a power of two of slots, and grows when they are full. */
static __always_inline __u32 strings_in(const struct hit *hit,
					const struct luajit_thread *thread)
{
	const struct luajit_layout *layout = hit->layout;
	__u32 mask = *(const __u32 *)PLACE_IN(thread->copy,
					      layout->strings - sizeof(mask));
	__u32 count = *(const __u32 *)PLACE_IN(thread->copy, layout->strings);

	return check(hit, LUAJIT_CHECK_STRINGS,
		     mask && !(mask & (mask + 1)) && count / 2 <= mask) ?
		       count :
		       0;
}

static __always_inline bool read_global(const struct hit *hit,
					struct luajit_thread *thread,
					__u64 global, struct reading *reading)
{
	const struct luajit_layout *layout = hit->layout;

	if (!read_target(thread->copy, LUAJIT_COPY_BYTES, global))
		return false;
	reading->total = narrowed(layout, WORD_AT(thread->copy, layout->total));
	reading->state = *(const __u8 *)PLACE_IN(thread->copy, layout->state);
	reading->strings = strings_in(hit, thread);
	return check(hit, LUAJIT_CHECK_STATE, reading->state < GCS_COUNT);
}

/* Between pauses the heap and the string table only grow, bar resizing. */
static __always_inline void count_growth(const struct hit *hit,
					 struct luajit_thread *thread)
{
	const struct reading *left = &thread->current.left;
	const struct reading *now = &thread->before;
	__u64 misses = left->strings && now->strings > left->strings ?
			       now->strings - left->strings :
			       0;

	if (now->total > left->total)
		add_total(hit, LUAJIT_ALLOCATED, now->total - left->total);
	if (misses)
		add_total(hit, LUAJIT_MISSES, misses);
	if (thread->lookups > misses)
		add_total(hit, LUAJIT_HITS, thread->lookups - misses);
	thread->lookups = 0;
}

/* LuaJIT holds allocation's steps back during a finalizer, but the finalizer
 * can ask for a collection. That is part of the pause that runs it. */
static __always_inline bool nests(const struct hit *hit,
				  struct luajit_thread *thread, bool full)
{
	if (!pause_is_open(hit) || !(full || thread->asked) ||
	    stack_pointer(hit->regs) >= thread->frame)
		return false;
	thread->nested++;
	thread->asked = false;
	pause_record_of(hit)->collections += full;
	return true;
}

static __always_inline void on_enter(const struct hit *hit,
				     struct luajit_thread *thread, bool full)
{
	__u64 global = hit->site.kind ? site_argument(hit) : global_of(hit);
	struct pause_record *record;
	bool begins, asked = thread->asked;

	if (nests(hit, thread, full))
		return;
	thread->nested = thread->asked = 0;
	thread->frame = stack_pointer(hit->regs);
	if (!read_global(hit, thread, global, &thread->before)) {
		pause_cancel(hit);
		return;
	}
	if (thread->current.global != global)
		switch_to(hit, thread, global);
	count_growth(hit, thread);
	begins = full || thread->before.state == GCS_PAUSE;
	/* A cycle may be under way when tracing begins, or at a fork. */
	if (begins || !thread->current.collection)
		thread->current.collection = next_collection(hit);
	record = pause_begin(hit, full ? LUAJIT_FULL_COLLECTION :
					 LUAJIT_INCREMENTAL);
	record->collections = begins;
	record->collection = thread->current.collection;
	record->cause = full || asked ? LUAJIT_EXPLICIT : LUAJIT_ALLOCATION;
}

/* The atomic phase is put off while compiled code runs, so a step can begin in
 * that state and do nothing. That counts as the end of propagation. */
static __always_inline __u8 phase_of(__u32 before, __u32 after)
{
	if (before > GCS_ATOMIC)
		return 1 + before;
	if (after > GCS_ATOMIC || after == GCS_PAUSE)
		return 1 + GCS_ATOMIC;
	return 1 + (before == GCS_ATOMIC ? GCS_PROPAGATE : before);
}

static __always_inline void note_cycle_end(const struct hit *hit,
					   const struct universe *universe)
{
	struct luajit_process *process =
		PROCESS_STATE(hit, struct luajit_process);

	if (universe->left.state == GCS_PAUSE &&
	    universe->global == process->globals[0])
		process->after_cycle = universe->left.total;
}

static __always_inline void on_exit(const struct hit *hit,
				    struct luajit_thread *thread)
{
	struct reading *after = &thread->current.left;
	const struct reading *before = &thread->before;
	struct pause_record *record;

	if (thread->nested) {
		thread->nested--;
		return;
	}
	record = pause_end(hit);
	if (!record)
		return;
	if (read_global(hit, thread, thread->current.global, after)) {
		record->heap_bytes = (__s64)after->total;
		note_cycle_end(hit, &thread->current);
		if (record->generation == LUAJIT_INCREMENTAL)
			record->phase = phase_of(before->state, after->state);
		if (before->total > after->total)
			add_total(hit, LUAJIT_FREED,
				  before->total - after->total);
	}
	pause_submit(hit, 0);
}

static __always_inline void on_unit(const struct hit *hit)
{
	const struct luajit_layout *layout = hit->layout;
	__u8 state = GCS_COUNT;

	read_target(&state, sizeof(state), global_of(hit) + layout->state);
	UNROLLED
	for (int i = 0; i < GCS_COUNT; i++) {
		barrier_var(state);
		if (state == i)
			add_total(hit, LUAJIT_UNITS + i, 1);
	}
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct luajit_thread *thread;
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	switch (hit.site.role) {
	case LUAJIT_STEP:
	case LUAJIT_FULL:
		on_enter(&hit, thread, hit.site.role == LUAJIT_FULL);
		break;
	case LUAJIT_EXIT:
		on_exit(&hit, thread);
		break;
	case LUAJIT_STEP_ASKED:
		thread->asked = true;
		break;
	case LUAJIT_ABORT:
		add_total(&hit, LUAJIT_ABORTS, 1);
		break;
	case LUAJIT_RESTORE:
		add_total(&hit, LUAJIT_RESTORES, 1);
		break;
	case LUAJIT_UNIT:
		on_unit(&hit);
		break;
	default: /* The empty string is not looked up. */
		thread->lookups += function_argument(regs, 2) != 0;
	}
	return 0;
}
