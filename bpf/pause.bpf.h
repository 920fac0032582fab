/* The one state machine behind every runtime's handlers: who is traced, the
 * two clocks, the ring buffer and the ledger for when that is full.
 *
 * A handler calls hit_start(). Then pause_begin() opens the thread's record,
 * pause_end() stops its clocks, and pause_submit() sends it. Read the target's
 * memory before the first or after the second, so that it is not timed. */
#pragma once

#include "bpf/arch/x86_64.bpf.h"

/* The verifier walks a global function once, however many paths lead to it. It
 * may take only numbers, the context, and pointers to plain structures. */
#define VERIFIED_ONCE __attribute__((noinline))

struct hit {
	struct pt_regs *regs;
	struct task_struct *task;
	const struct control *settings;
	const void *layout;
	struct thread *thread;
	struct instance_state *instance;
	union cookie site;
	bool stacks; /* A constant, in a runtime that has a STACKS_PROGRAM. */
};

static const struct instance_state new_instance;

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
	struct instance_key key = { process_of(hit->task, hit->settings),
				    runtime, 0 };

	if (!is_traced(&key.process, hit->settings)) {
		COUNT_STAT(unselected_hits);
		return false;
	}
	if (bpf_map_lookup_elem(&half_probed, &key))
		return false;
	bpf_map_update_elem(&instances, &key, &new_instance, BPF_NOEXIST);
	hit->instance = bpf_map_lookup_elem(&instances, &key);
	hit->thread = bpf_task_storage_get(&threads, hit->task, NULL,
					   BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!hit->instance || !hit->thread) {
		COUNT_STAT(untracked_hits);
		return false;
	}
	if (!hit->instance->first_hit) {
		hit->instance->plan = hit->site.plan;
		hit->instance->first_hit = bpf_ktime_get_ns();
	}
	hit->thread->key = key;
	hit->thread->open = false;
	__builtin_memset(hit->thread->state, 0, CLEARED_WORDS * sizeof(__u64));
	hit->thread->record.process = key.process;
	hit->thread->record.runtime = runtime;
	hit->thread->record.tid = visible_id(hit->task, hit->settings);
	return true;
}

/* Sets hit->site. *event is the number of the trace event, or 0 for a link. */
static __always_inline bool find_site(struct hit *hit, __u32 *event)
{
	const __u64 *cookie;
	__u64 key;

	*event = 0;
	hit->site.bits = bpf_get_attach_cookie(hit->regs);
	if (hit->site.role != ROLE_OF_TRACE_EVENT)
		return true;
	*event = hit->site.offset;
	key = SITE_KEY(*event, instruction_pointer(hit->regs));
	cookie = bpf_map_lookup_elem(&sites, &key);
	if (cookie)
		hit->site.bits = *cookie;
	return cookie;
}

/* While a trace event takes over from a link, the kernel runs the handler twice
 * for each hit, in either order. This says whether the run is the second. Two
 * separate hits, one before the overlap and one after, are told by their
 * distance in time. */
VERIFIED_ONCE int is_repeat(__u64 address, __u32 event)
{
	struct thread *thread = bpf_task_storage_get(
		&threads, bpf_get_current_task_btf(), NULL, 0);
	bool repeat;

	if (!thread)
		return false;
	repeat = thread->last_address == address && thread->last_event != event;
	if (repeat && !thread->last_event)
		repeat = bpf_ktime_get_ns() - thread->last_link_hit <
			 ROUTES_OVERLAP_NS;
	if (!event)
		thread->last_link_hit = bpf_ktime_get_ns();
	thread->last_address = repeat ? 0 : address;
	thread->last_event = event;
	return repeat;
}

static __always_inline bool is_first_run(const struct hit *hit, __u32 event)
{
	__u64 address = instruction_pointer(hit->regs);

	/* The usual cases: the same trace event as last time, or probes on a
	 * whole file. */
	if (event == hit->thread->last_event &&
	    (event || !hit->site.exec_tag)) {
		hit->thread->last_address = address;
		return true;
	}
	return !is_repeat(address, event);
}

/* Says whether the hit is one to handle. */
static __always_inline bool hit_start(struct hit *hit, struct pt_regs *regs)
{
	const struct loaded_plan *plan;
	struct thread *thread;
	__u32 slot, event;

	COUNT_STAT(hits);
	hit->regs = regs;
	if (!find_site(hit, &event))
		return false;
	slot = hit->site.plan;
	plan = bpf_map_lookup_elem(&plans, &slot);
	hit->settings = only_entry(&control);
	if (!plan || !plan->live || !hit->settings || hit->settings->stopped)
		return false;
	hit->layout = plan->layout;
	hit->task = bpf_get_current_task_btf();
	if (hit->site.exec_tag &&
	    hit->site.exec_tag != EXEC_TAG(hit->task->self_exec_id))
		return false;
	thread = bpf_task_storage_get(&threads, hit->task, NULL, 0);
	if (thread && thread->key.runtime == plan->runtime &&
	    thread->key.process.exec == (__u32)hit->task->self_exec_id) {
		hit->thread = thread;
		hit->instance = bpf_map_lookup_elem(&instances, &thread->key);
		if (hit->instance) {
			hit->instance->hits++;
			return is_first_run(hit, event);
		}
	}
	return enrol(hit, plan->runtime) && is_first_run(hit, event);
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

VERIFIED_ONCE __u64 argument_of(struct pt_regs *regs, __u64 cookie)
{
	union cookie site = { .bits = cookie };
	__u64 value = (__s64)site.offset;

	if (site.kind == ARGUMENT_CONSTANT)
		return value;
	value += register_by_dwarf_number(regs, site.reg);
	return site.kind == ARGUMENT_MEMORY ? target_word(value) : value;
}

/* The value that the plan located for this site. */
static __always_inline __u64 site_argument(const struct hit *hit)
{
	return argument_of(hit->regs, hit->site.bits);
}

/* The daemon warns once for each check that fails. */
static __always_inline bool check(const struct hit *hit, __u32 which, bool held)
{
	if (!held)
		hit->instance->failed_checks |= 1U << which;
	return held;
}

static __always_inline bool off_cpu_is_known(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ||
	       bpf_core_field_exists(task->sched_info);
}

/* Says whether the scheduler left its fields alone while they were read. */
static __always_inline bool read_off_cpu_clock(
	const volatile struct sched_entity *entity, __u64 *reading)
{
	const volatile struct rq *queue = entity->cfs_rq->rq;
	__u64 clock = queue->clock, started = entity->exec_start;

	*reading =
		started - entity->sum_exec_runtime + clock - queue->clock_task;
	return started == entity->exec_start && clock == queue->clock;
}

/* A clock that advances only while this thread is off its CPU. The scheduler
 * moves exec_start and sum_exec_runtime together while it runs, so their
 * difference is exact however stale both are. exec_start is on a clock of the
 * CPU's own, which the run queue's two clocks convert. */
VERIFIED_ONCE __s64 off_cpu_clock(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 reading = 0;

	/* Without group scheduling: time spent waiting, but not asleep. */
	if (!bpf_core_field_exists(task->se.cfs_rq))
		return bpf_core_field_exists(task->sched_info) ?
			       task->sched_info.run_delay :
			       0;
	if (!read_off_cpu_clock(&task->se, &reading))
		read_off_cpu_clock(&task->se, &reading);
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
	if (hit->instance->open_tid == hit->thread->record.tid)
		hit->instance->open_since = 0;
}

/* Replaces a pause that is still open: an exception can skip the exit. */
static __always_inline struct pause_record *pause_begin(const struct hit *hit,
							__u8 likely_generation)
{
	struct pause_record *record = &hit->thread->record;
	struct instance_state *instance = hit->instance;

	record->plan = hit->site.plan;
	record->generation = likely_generation;
	record->flags = record->collections = record->phase = record->cause = 0;
	record->known_counters = 0;
	record->cpu_ns = record->collection = record->examined = NOT_KNOWN;
	record->collected = record->uncollectable = record->heap_bytes =
		NOT_KNOWN;
	hit->thread->open = true;
	hit->thread->off_cpu_at_start = off_cpu_clock();
	record->start = bpf_ktime_get_ns();
	if (!instance->open_since || instance->open_tid == record->tid) {
		instance->open_tid = record->tid;
		instance->open_generation = likely_generation;
		instance->open_since = record->start;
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
	off_cpu = off_cpu_clock() - hit->thread->off_cpu_at_start;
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
VERIFIED_ONCE int add_to_overflow(struct overflow_totals *overflow, __u64 epoch,
				  __u64 pause_ns, __u64 collections)
{
	__u64 tagged = epoch << LONGEST_BITS | LONGEST_NS(pause_ns);
	__u64 *longest;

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
	__sync_fetch_and_add(&overflow->pauses, 1);
	return 0;
}

static __always_inline void pause_submit(const struct hit *hit,
					 const int counters)
{
	struct pause_record *record = &hit->thread->record;

	if (!send_record(hit->settings, hit->instance, record,
			 RECORD_BYTES(counters)))
		add_to_overflow(&hit->instance->overflows[record->generation %
							  MAX_GENERATIONS],
				hit->settings->epoch, record->pause_ns,
				record->collections);
}

/* A runtime's own structures: the collecting thread's, and the process's. Each
 * starts as zeroes; of the thread's, only its first CLEARED_WORDS. */
#define OWN_STRUCTURE(type, space)                                          \
	({                                                                  \
		_Static_assert(sizeof(type) <= sizeof(space), "too large"); \
		(type *)(space);                                            \
	})
#define THREAD_STATE(hit, type) OWN_STRUCTURE(type, (hit)->thread->state)
#define PROCESS_STATE(hit, type) OWN_STRUCTURE(type, (hit)->instance->own)

/* Holds a copy of so many of the target's bytes, a power of two. The slack lets
 * an offset be masked rather than checked: each branch doubles the paths that
 * the verifier must walk. */
#define COPY_SLACK 128
#define TARGET_COPY(name, bytes) \
	__u8 name[(bytes) + COPY_SLACK] __attribute__((aligned(8)))

static __always_inline const void *place_in(const __u8 *copy, const __u64 bytes,
					    __u64 offset)
{
	/* The verifier needs the bound in the very register that is added. */
	barrier_var(offset);
	offset &= bytes - 1;
	barrier_var(offset);
	return copy + offset;
}

#define PLACE_IN(copy, offset) place_in(copy, sizeof(copy) - COPY_SLACK, offset)
#define WORD_AT(copy, offset) (*(const __u64 *)PLACE_IN(copy, offset))
