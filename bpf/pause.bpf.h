/* The one state machine behind every runtime's handlers: who is traced, the
 * two clocks, the ring buffer and the ledger for when that is full.
 *
 * A handler calls hit_start(). Then pause_begin() opens the thread's record,
 * pause_end() stops its clocks, and pause_submit() sends it. Read the target's
 * memory before the first or after the second, so that it is not timed. */
#pragma once

#include "registers.bpf.h"

struct hit {
	struct pt_regs *regs;
	struct task_struct *task;
	const struct control *settings;
	const void *layout;
	struct thread *thread;
	struct image *image;
	union cookie site;
};

static const struct image new_image;

static __always_inline bool is_traced(const struct process_key *process,
				      const struct control *settings)
{
	const struct selection *selection = selection_of(process);

	return is_selected(process, settings) &&
	       !(selection && selection->over_limit);
}

/* The first hit of a thread, or of a runtime or an exec in it. Bystanders come
 * here every time, but they have paid for a trap already. */
static __always_inline bool enrol(struct hit *hit, __u32 runtime)
{
	struct image_key key = { process_of(hit->task, hit->settings), runtime,
				 0 };

	if (!is_traced(&key.process, hit->settings)) {
		TALLY(unselected_hits);
		return false;
	}
	bpf_map_update_elem(&images, &key, &new_image, BPF_NOEXIST);
	hit->image = bpf_map_lookup_elem(&images, &key);
	hit->thread = bpf_task_storage_get(&threads, hit->task, NULL,
					   BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!hit->image || !hit->thread) {
		TALLY(untracked_hits);
		return false;
	}
	if (!hit->image->first_hit) {
		hit->image->plan = hit->site.plan;
		hit->image->first_hit = bpf_ktime_get_ns();
	}
	hit->thread->key = key;
	hit->thread->open = false;
	hit->thread->record.process = key.process;
	hit->thread->record.runtime = runtime;
	hit->thread->record.tid = visible_id(hit->task, hit->settings);
	return true;
}

/* Says whether the hit is one to handle. */
static __always_inline bool hit_start(struct hit *hit, struct pt_regs *regs)
{
	const struct loaded_plan *plan;
	struct thread *thread;
	__u32 slot;

	TALLY(hits);
	hit->regs = regs;
	hit->site.bits = bpf_get_attach_cookie(regs);
	slot = hit->site.plan;
	plan = bpf_map_lookup_elem(&plans, &slot);
	hit->settings = only_entry(&control);
	if (!plan || !plan->live || !hit->settings || hit->settings->stopped)
		return false;
	hit->layout = plan->layout;
	hit->task = bpf_get_current_task_btf();
	thread = bpf_task_storage_get(&threads, hit->task, NULL, 0);
	if (thread && thread->key.runtime == plan->runtime &&
	    thread->key.process.exec == (__u32)hit->task->self_exec_id) {
		hit->thread = thread;
		hit->image = bpf_map_lookup_elem(&images, &thread->key);
		if (hit->image)
			return true;
	}
	return enrol(hit, plan->runtime);
}

static __always_inline bool read_target(void *into, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(into, size, (const void *)address);
}

/* 0 if it cannot be read. */
static __always_inline __u64 target_word(__u64 address)
{
	__u64 word = 0;

	read_target(&word, sizeof(word), address);
	return word;
}

/* The value that the plan located for this site. */
static __always_inline __u64 site_argument(const struct hit *hit)
{
	__u64 value = (__s64)hit->site.offset;

	if (hit->site.kind == ARGUMENT_CONSTANT)
		return value;
	value += register_by_dwarf_number(hit->regs, hit->site.reg);
	return hit->site.kind == ARGUMENT_MEMORY ? target_word(value) : value;
}

/* The daemon warns once for each check that fails. */
static __always_inline bool check(const struct hit *hit, __u32 which, bool held)
{
	if (!held)
		hit->image->failed_checks |= 1U << which;
	return held;
}

static __always_inline bool off_cpu_is_known(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ||
	       bpf_core_field_exists(task->sched_info);
}

/* A clock that advances only while this thread is off its CPU. The scheduler
 * moves exec_start and sum_exec_runtime together while it runs, so their
 * difference is exact however stale both are. exec_start is on a clock of the
 * CPU's own, which the run queue's two clocks convert. */
static __always_inline __s64 off_cpu_clock(const struct task_struct *task)
{
	const volatile struct sched_entity *entity = &task->se;
	__u64 started = 0, reading = 0;

	/* Without group scheduling: time spent waiting, but not asleep. */
	if (!bpf_core_field_exists(task->se.cfs_rq))
		return bpf_core_field_exists(task->sched_info) ?
			       task->sched_info.run_delay :
			       0;
	for (int try = 0; try < 3; try++) {
		const volatile struct rq *queue = entity->cfs_rq->rq;
		__u64 clock = queue->clock;

		started = entity->exec_start;
		reading = started - entity->sum_exec_runtime + clock -
			  queue->clock_task;
		if (started == entity->exec_start && clock == queue->clock)
			break;
	}
	return (__s64)reading;
}

static __always_inline bool pause_is_open(const struct hit *hit)
{
	return hit->thread->open && hit->thread->record.plan == hit->site.plan;
}

/* Forgets a pause that turned out to be none. */
static __always_inline void pause_cancel(const struct hit *hit)
{
	hit->thread->open = false;
	if (hit->image->open_tid == hit->thread->record.tid)
		hit->image->open_since = 0;
}

/* Replaces a pause that is still open: an exception can skip the exit. */
static __always_inline struct pause_record *pause_begin(const struct hit *hit,
							__u8 likely_generation)
{
	struct pause_record *record = &hit->thread->record;
	struct image *image = hit->image;

	record->plan = hit->site.plan;
	record->generation = likely_generation;
	record->flags = record->collections = record->phase = record->cause = 0;
	record->known_counters = 0;
	record->cpu_ns = record->collection = record->examined = NOT_KNOWN;
	record->collected = record->uncollectable = record->heap_bytes =
		NOT_KNOWN;
	hit->thread->open = true;
	hit->thread->off_cpu_at_start = off_cpu_clock(hit->task);
	record->start = bpf_ktime_get_ns();
	if (!image->open_since || image->open_tid == record->tid) {
		image->open_tid = record->tid;
		image->open_generation = likely_generation;
		image->open_since = record->start;
	}
	return record;
}

/* NULL if no pause is open, as when tracing began in the middle of one. */
static __always_inline struct pause_record *pause_end(const struct hit *hit)
{
	struct pause_record *record = &hit->thread->record;
	__s64 off_cpu;

	if (!pause_is_open(hit))
		return NULL;
	record->pause_ns = (__s64)(bpf_ktime_get_ns() - record->start);
	off_cpu = off_cpu_clock(hit->task) - hit->thread->off_cpu_at_start;
	if (off_cpu < 0)
		off_cpu = 0;
	if (off_cpu_is_known(hit->task))
		record->cpu_ns = off_cpu < record->pause_ns ?
					 record->pause_ns - off_cpu :
					 0;
	pause_cancel(hit);
	return record;
}

static __always_inline void pause_count(struct pause_record *record,
					const int counter, __s64 value)
{
	record->counters[counter] = value;
	record->known_counters |= 1U << counter;
}

/* Uprobe programs cannot take spin locks, so the ledger is all atomics. */
static __always_inline void enter_in_ledger(const struct hit *hit,
					    const struct pause_record *record)
{
	struct ledger *ledger =
		&hit->image->ledgers[record->generation % MAX_GENERATIONS];
	__u64 epoch = hit->settings->epoch;
	__u64 *longest = &ledger->longest[epoch & 1];
	__u64 tagged = epoch << LONGEST_BITS | LONGEST_NS(record->pause_ns);

	for (int try = 0; try < 8; try++) {
		__u64 old = *(volatile __u64 *)longest;

		if (old >> LONGEST_BITS == tagged >> LONGEST_BITS &&
		    old >= tagged)
			break;
		if (__sync_val_compare_and_swap(longest, old, tagged) == old)
			break;
	}
	__sync_fetch_and_add(&ledger->total_ns, record->pause_ns);
	__sync_fetch_and_add(&ledger->collections, record->collections);
	__sync_fetch_and_add(&ledger->pauses, 1);
}

static __always_inline void pause_submit(const struct hit *hit,
					 const int counters)
{
	struct pause_record *record = &hit->thread->record;
	__u64 size = __builtin_offsetof(struct pause_record, counters) +
		     counters * sizeof(__s64);

	if (!send_record(hit->image, record, size))
		enter_in_ledger(hit, record);
}

/* Declares storage that each collecting thread has for its runtime. */
#define THREAD_STORAGE(name, value_type)                 \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, int);                        \
		__type(value, value_type);               \
	} name SEC(".maps")

static __always_inline void *thread_storage(void *map, const struct hit *hit)
{
	void *storage = bpf_task_storage_get(map, hit->task, NULL,
					     BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!storage)
		TALLY(untracked_hits);
	return storage;
}

/* A word of a copy of the target's memory, at an offset from the plan. The
 * verifier needs the bound in the very register that is added. */
static __always_inline __u64 word_at(const __u8 *copy, const __u32 size,
				     __u64 offset)
{
	barrier_var(offset);
	if (offset > size - sizeof(__u64))
		return 0;
	return *(const __u64 *)(copy + offset);
}

#define WORD_AT(copy, offset) word_at(copy, sizeof(copy), offset)
