/* CRuby: reads objspace where the during_gc flag is set and where it is
 * cleared. A collection is many pauses, on any of the process's threads; the
 * VM lock keeps them apart. */
#include "bpf/runtimes/ruby/tick.bpf.h"

#define POOLS 5
#define SMALLEST_SLOT 40
#define INFO_FIRST_TRIGGER 0x100
/* Over a day of CPU time, or more objects than fit in memory, in one pause. */
#define IMPOSSIBLE_CHANGE (1ULL << 47)

static __always_inline bool pools_are_in_place(const struct ruby_thread *thread,
					       const struct ruby_layout *layout)
{
	if (!layout->pool_stride)
		return true;
	return (__u16)field(thread, layout->pool_slot_size) == SMALLEST_SLOT &&
	       (__u16)field(thread,
			    layout->pool_slot_size +
				    (POOLS - 1) * layout->pool_stride) ==
		       SMALLEST_SLOT << (POOLS - 1);
}

static __always_inline __u64 freed_objects(const struct ruby_thread *thread,
					   const struct ruby_layout *layout)
{
	__u64 freed = field(thread, layout->freed);

	UNROLLED
	for (int pool = 1; pool < POOLS && layout->pool_stride; pool++)
		freed += field(thread,
			       layout->freed + pool * layout->pool_stride);
	return freed;
}

static __always_inline void remember(struct ruby_process *process,
				     const struct ruby_thread *thread,
				     const struct ruby_layout *layout,
				     const struct reading *reading)
{
	process->objspace = thread->objspace;
	process->count = reading->count;
	process->freed = freed_objects(thread, layout);
	process->marked = field(thread, layout->marked);
	process->runtime_ns = layout->total_time ?
				      field(thread, layout->total_time) :
				      reading->mark_ns + reading->sweep_ns;
}

/* The first bit that is set wins, as in GC.latest_gc_info. */
VERIFIED_ONCE int cause_of(__u32 info, __u32 major)
{
	const __u8 reason_bits[] = { 0x1, 0x2, 0x4, 0x8, 0x20 };
	__u8 trigger = 0, reason = 0;

	UNROLLED
	for (int i = RUBY_TRIGGERS - 1; i > 0; i--) {
		if (info & INFO_FIRST_TRIGGER << (i - 1))
			trigger = i;
		if (major && info & reason_bits[i - 1])
			reason = i;
	}
	return trigger + RUBY_TRIGGERS * reason;
}

static __always_inline void name_collection(const struct hit *hit,
					    struct ruby_process *process,
					    const struct ruby_thread *thread,
					    bool major)
{
	const struct ruby_layout *layout = hit->layout;

	process->distrusted =
		!check(hit, RUBY_CHECK_COUNTS, counts_add_up(thread, layout));
	process->generation = major ? RUBY_MAJOR : RUBY_MINOR;
	process->cause = cause_of(field(thread, layout->info), major);
	if (process->distrusted) {
		process->generation = NO_GENERATION;
		process->cause = 0;
	}
}

static __always_inline void on_enter(const struct hit *hit,
				     struct ruby_thread *thread)
{
	struct ruby_process *process = PROCESS_STATE(hit, struct ruby_process);
	const struct ruby_layout *layout = hit->layout;
	struct reading *before = &thread->before;

	thread->objspace = site_argument(hit);
	thread->marked_at = 0;
	if (!read_objspace(thread, layout, before)) {
		pause_cancel(hit);
		return;
	}
	/* A collection may be under way when tracing begins, or at a fork. Only
	 * its reasons can tell which kind it is. */
	if (process->objspace != thread->objspace ||
	    !check(hit, RUBY_CHECK_COVERAGE, before->count == process->count)) {
		remember(process, thread, layout, before);
		name_collection(hit, process, thread,
				field(thread, layout->info) & INFO_MAJOR_BITS);
	}
	pause_begin(hit, before->mode ? process->generation : NO_GENERATION);
}

static __always_inline __u8 phase_of(const struct ruby_layout *layout,
				     const struct reading *before,
				     const struct reading *after)
{
	bool marked =
		after->count != before->count || before->mode == MODE_MARKING;

	if (before->mode == MODE_COMPACTING || after->mode == MODE_COMPACTING ||
	    (layout->compactions && after->compactions != before->compactions))
		return RUBY_COMPACT;
	if (!marked)
		return RUBY_SWEEP;
	return after->mode == MODE_MARKING ? RUBY_MARK : RUBY_MARK | RUBY_SWEEP;
}

static __always_inline void count_if_possible(const struct hit *hit,
					      struct pause_record *record,
					      const int counter, __u64 change)
{
	if (check(hit, RUBY_CHECK_TOTALS, change < IMPOSSIBLE_CHANGE))
		pause_count(record, counter, (__s64)change);
}

/* Before 3.3 Ruby does not split its time, so the wall time is split here. */
static __always_inline void split_time(const struct hit *hit,
				       const struct ruby_thread *thread,
				       const struct reading *after,
				       struct pause_record *record)
{
	const struct ruby_layout *layout = hit->layout;
	__s64 mark_ns;

	if (layout->mark_time) {
		count_if_possible(hit, record, RUBY_MARK_NS,
				  after->mark_ns - thread->before.mark_ns);
		count_if_possible(hit, record, RUBY_SWEEP_NS,
				  after->sweep_ns - thread->before.sweep_ns);
		return;
	}
	if (thread->marked_at)
		mark_ns = (__s64)(thread->marked_at - record->start);
	else if (layout->marked &&
		 (record->phase == RUBY_MARK || record->phase == RUBY_SWEEP))
		mark_ns = record->phase == RUBY_MARK ? record->pause_ns : 0;
	else
		return;
	pause_count(record, RUBY_MARK_NS, mark_ns);
	pause_count(record, RUBY_SWEEP_NS, record->pause_ns - mark_ns);
}

/* Measured from the last pause's end, so that they add up to Ruby's totals:
 * finalizers free objects between pauses, and 3.1 and 3.2 add the time late. */
static __always_inline void count_changes(const struct hit *hit,
					  const struct ruby_process *earlier,
					  struct pause_record *record)
{
	const struct ruby_process *process =
		PROCESS_STATE(hit, struct ruby_process);
	const struct ruby_layout *layout = hit->layout;
	__u64 freed = process->freed - earlier->freed;

	if (layout->total_time || layout->mark_time)
		count_if_possible(hit, record, RUBY_RUNTIME_NS,
				  process->runtime_ns - earlier->runtime_ns);
	if (layout->freed &&
	    check(hit, RUBY_CHECK_TOTALS, freed < IMPOSSIBLE_CHANGE))
		record->collected = (__s64)freed;
}

static __always_inline void on_exit(const struct hit *hit,
				    struct ruby_thread *thread)
{
	struct ruby_process *process = PROCESS_STATE(hit, struct ruby_process);
	struct pause_record *record = pause_end(hit);
	const struct reading *before = &thread->before;
	struct ruby_process earlier = *process;
	struct reading after;

	if (!record || !read_objspace(thread, hit->layout, &after))
		return;
	/* From 3.3 a third of all brackets find nothing to do. */
	if (after.count == before->count && !before->mode)
		return;
	/* The reasons can claim a major that the configuration then forbids. */
	if (after.count != before->count)
		name_collection(hit, process, thread,
				after.majors != before->majors);
	remember(process, thread, hit->layout, &after);
	record->collections = after.count - before->count;
	record->collection = (__s64)after.count;
	record->generation = process->generation;
	record->cause = process->cause;
	record->phase = phase_of(hit->layout, before, &after);
	if (record->generation == RUBY_MAJOR && after.mode != MODE_MARKING &&
	    ((const struct ruby_layout *)hit->layout)->marked &&
	    !process->distrusted)
		process->marked_by_major = process->marked;
	if (!process->distrusted &&
	    check(hit, RUBY_CHECK_POOLS,
		  pools_are_in_place(thread, hit->layout))) {
		split_time(hit, thread, &after, record);
		count_changes(hit, &earlier, record);
	}
	if (wants_stacks(hit) && hit->site.kind != ARGUMENT_NONE)
		thread->walk.context_variable = site_argument(hit);
	if (!wants_stacks(hit) || !submit_with_stack(hit, &thread->walk))
		pause_submit(hit, RUBY_COUNTERS);
}

/* There is one mark pair per collection. Before 3.3 sweep pairs nest in it. */
static __always_inline void on_usdt_begin(const struct hit *hit, __u8 phase)
{
	struct ruby_process *process = PROCESS_STATE(hit, struct ruby_process);
	struct pause_record *record = pause_record_of(hit);

	if (phase == RUBY_SWEEP && pause_is_open(hit) &&
	    record->phase & RUBY_MARK) {
		record->phase |= phase;
		return;
	}
	pause_begin(hit, NO_GENERATION);
	record->phase = phase;
	record->collections = phase == RUBY_MARK;
	process->count += record->collections;
	if (process->count)
		record->collection = (__s64)process->count;
}

static __always_inline void on_usdt_end(const struct hit *hit, __u8 phase)
{
	if ((phase == RUBY_MARK || pause_record_of(hit)->phase == RUBY_SWEEP) &&
	    pause_end(hit))
		pause_submit(hit, RUBY_COUNTERS);
}

static __always_inline int handle(struct pt_regs *regs, const bool stacks)
{
	struct ruby_thread *thread;
	struct hit hit = { .stacks = stacks };

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	switch (hit.site.role) {
	case RUBY_ENTER:
		on_enter(&hit, thread);
		break;
	case RUBY_EXIT:
		on_exit(&hit, thread);
		break;
	case RUBY_MARKED:
		thread->marked_at = bpf_ktime_get_ns();
		break;
	case RUBY_USDT_MARK_BEGIN:
	case RUBY_USDT_SWEEP_BEGIN:
		on_usdt_begin(&hit, hit.site.role == RUBY_USDT_MARK_BEGIN ?
					    RUBY_MARK :
					    RUBY_SWEEP);
		break;
	default:
		on_usdt_end(&hit, hit.site.role == RUBY_USDT_MARK_END ?
					  RUBY_MARK :
					  RUBY_SWEEP);
	}
	return 0;
}

DEFINE_BOTH_PROGRAMS(handle)
