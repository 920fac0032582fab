/* Node.js. Each thread that runs JavaScript has a heap of its own, and stops
 * only for that one. A collection's kind and reason are read at its end, from
 * the event that --trace-gc prints. */
#include "bpf/pause.bpf.h"
#include "bpf/runtimes/node/abi.h"
#include "bpf/runtimes/node/tick.bpf.h"

#define LARGEST_HEAP (1ULL << 42)
/* Both limits are whole pages, which have at least this size. */
#define V8_PAGE (128 * 1024)

/* The rest are the minor collector's, in an order that differs by version. */
enum event_type {
	SCAVENGER,
	MARK_COMPACTOR,
	INCREMENTAL_MARK_COMPACTOR,
	EVENT_TYPES = 6
};

/* A value beyond any valid one if it cannot be read. */
static __always_inline __u32 event_field(const struct hit *hit, __u64 offset)
{
	__u64 tracer = function_argument(hit->regs, 0);
	__u32 value;

	return read_target(&value, sizeof(value), tracer + offset) ? value :
								     ~0U;
}

static __always_inline void name_collection(const struct hit *hit,
					    struct pause_record *record)
{
	const struct node_layout *layout = hit->layout;
	__u32 type = event_field(hit, NODE_TYPE_OFFSET);
	__u64 reason = event_field(hit, NODE_REASON_OFFSET);

	if (!check(hit, NODE_CHECK_TYPE, type < EVENT_TYPES))
		return;
	if (type == SCAVENGER)
		record->generation = NODE_SCAVENGE;
	else if (type <= INCREMENTAL_MARK_COMPACTOR)
		record->generation = NODE_MARK_COMPACT;
	else
		record->generation = NODE_MINOR_MARK_SWEEP;
	barrier_var(reason);
	if (reason < NODE_REASONS)
		record->cause = layout->causes[reason];
	check(hit, NODE_CHECK_REASON, record->cause || !layout->has_causes);
}

static __always_inline bool is_a_limit(__u64 bytes)
{
	return bytes && bytes < LARGEST_HEAP && !(bytes % V8_PAGE);
}

static __always_inline void read_limits(const struct hit *hit,
					const struct node_heap_layout *layout,
					struct node_process *process)
{
	__u64 heap = target_word(function_argument(hit->regs, 0));
	__u64 holder =
		layout->limits ? target_word(heap + layout->limits) : heap;
	__u64 semi_space = target_word(heap + layout->semi_space_limit);
	__u64 old_space = target_word(holder + layout->old_space_limit);

	if (!check(hit, NODE_CHECK_LIMITS,
		   is_a_limit(semi_space) && is_a_limit(old_space)))
		return;
	process->semi_space_limit = semi_space;
	process->old_space_limit = old_space;
}

static __always_inline void read_heap(const struct hit *hit,
				      struct node_thread *thread,
				      struct pause_record *record)
{
	const struct node_heap_layout *layout =
		&((const struct node_layout *)hit->layout)->heap;
	struct node_process *process = PROCESS_STATE(hit, struct node_process);
	bool is_full = record->generation == NODE_MARK_COMPACT;
	struct {
		__u64 before, after;
	} used;

	if (!layout->sizes ||
	    !read_target(&used, sizeof(used),
			 function_argument(hit->regs, 0) + layout->sizes) ||
	    !check(hit, NODE_CHECK_SIZES,
		   (used.before | used.after) < LARGEST_HEAP))
		return;
	record->heap_bytes = (__s64)used.after;
	if (thread->left && used.before > thread->left)
		__sync_fetch_and_add(&process->allocated,
				     used.before - thread->left);
	thread->left = used.after;
	if (record->tid != record->process.pid)
		return;
	if (is_full)
		process->after_mark_compact = used.after;
	/* A program can raise its limit as it comes near it. */
	if (layout->old_space_limit && (is_full || !process->old_space_limit))
		read_limits(hit, layout, process);
}

static __always_inline void on_stop(const struct hit *hit,
				    struct node_thread *thread)
{
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	if (record->cpu_ns != NOT_KNOWN)
		pause_count(record, NODE_THREAD_CPU, record->cpu_ns);
	/* Helper threads take a share, unless an unseen option forbids it. */
	record->cpu_ns = NOT_KNOWN;
	record->collections = 1;
	name_collection(hit, record);
	read_heap(hit, thread, record);
	count_helpers(PROCESS_STATE(hit, struct node_process),
		      &thread->helpers_since);
	if (record->generation == NODE_MARK_COMPACT && thread->marking) {
		record->collection = thread->marking;
		thread->marking = 0;
	} else {
		record->collection = next_collection(hit);
	}
	pause_submit(hit, NODE_COUNTERS);
}

static __always_inline bool is_collecting(const struct hit *hit)
{
	return pause_is_open(hit) &&
	       pause_record_of(hit)->phase != NODE_MARKING_STEP;
}

static __always_inline void on_step_exit(const struct hit *hit,
					 struct node_thread *thread)
{
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	if (!thread->marking) {
		thread->marking = next_collection(hit);
		thread->helpers_since = helpers_cpu_ns();
	}
	record->collection = thread->marking;
	pause_submit(hit, 0);
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct node_thread *thread;
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	switch (hit.site.role) {
	case NODE_START:
		/* The helpers have been marking since any first step. */
		if (!thread->marking)
			thread->helpers_since = helpers_cpu_ns();
		pause_begin(&hit, NO_GENERATION);
		break;
	case NODE_STOP:
		on_stop(&hit, thread);
		break;
	/* A step within a collection is part of that pause. */
	case NODE_STEP_ENTRY:
		if (!is_collecting(&hit))
			pause_begin(&hit, NODE_MARK_COMPACT)->phase =
				NODE_MARKING_STEP;
		break;
	default:
		if (!is_collecting(&hit))
			on_step_exit(&hit, thread);
	}
	return 0;
}
