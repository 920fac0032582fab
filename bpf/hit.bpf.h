/* The first step of every handler: hit_start() finds the probe's site and plan,
 * decides whether the process is traced, and looks up the state that is kept
 * for its instance and its thread. */
#pragma once

#include "bpf/arch/arch.bpf.h"

/* The pause that a thread's last sample found it in: see tick.bpf.h. */
struct sampled_pause {
	__u64 mark;
	__u32 samples; /* 0 if there is none. */
	__u32 samples_in_code;
	__u32 sleeps; /* The thread's count, at the last sample. */
	__u32 waits;  /* The samples that found it changed. */
};

/* What one runtime's handlers keep for a thread. The runtime's own scratch
 * structure follows it. */
struct runtime_thread {
	struct instance_key key;
	struct pause_record
		record; /* The latest pause, while it is filled in. */
	struct sampled_pause pause;
};

/* Each runtime defines its task storage once, with the type of its scratch
 * structure. That starts as zeroes, and does so again after an exec. */
#define DEFINE_THREAD_STATE(scratch)                     \
	struct own_thread {                              \
		struct runtime_thread head;              \
		scratch state;                           \
	};                                               \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, int);                        \
		__type(value, struct own_thread);        \
	} own_threads SEC(".maps")
#define THREAD_STATE(hit) (&((struct own_thread *)(hit)->own)->state)

/* The runtime's structure for the whole process. It starts as zeroes. */
#define PROCESS_STATE(hit, type)                                             \
	({                                                                   \
		_Static_assert(sizeof(type) <= sizeof((hit)->instance->own), \
			       "too large");                                 \
		(type *)(hit)->instance->own;                                \
	})

struct hit {
	struct pt_regs *regs;
	struct task_struct *task;
	const struct control *settings;
	const void *layout;
	struct instance_state *instance;
	struct thread *thread;
	struct runtime_thread *own;
	/* The slot of this runtime's open pause, or else a free slot. */
	struct span *span;
	union cookie site;
	bool stacks; /* A constant: true in a program WITH_STACKS. */
};

static const struct instance_state new_instance;

static __always_inline bool is_traced(const struct process_key *process,
				      const struct control *settings)
{
	const struct selection *selection = selection_of(process);

	return is_selected(process, settings) &&
	       !(selection && selection->over_limit);
}

/* The kernel's allocator waits for no lock on behalf of BPF, and so fails now
 * and then while another CPU holds one. */
#define ALLOCATION_TRIES 32

static __always_inline void *create_storage(void *map, struct task_struct *task)
{
	void *storage = NULL;

	for (int try = 0; try < ALLOCATION_TRIES && !storage; try++)
		storage = bpf_task_storage_get(map, task, NULL,
					       BPF_LOCAL_STORAGE_GET_F_CREATE);
	return storage;
}

/* A pause that is open now began before the instance's state was made. */
VERIFIED_ONCE int forget_spans(struct thread *thread, __u32 runtime)
{
	if (!thread)
		return 0;
	UNROLLED
	for (int i = 0; i < SPAN_SLOTS; i++)
		if (SPAN_RUNTIME(thread->spans[i].tag) == runtime)
			thread->spans[i].tag = 0;
	return 0;
}

/* Makes the state for a thread's first hit in a runtime, or its first after an
 * exec. A process that is not traced comes here at every hit, but that costs
 * little beside the trap that it has taken. */
static __always_inline bool enrol(struct hit *hit, __u32 runtime,
				  void *own_threads)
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
	hit->thread = create_storage(&threads, hit->task);
	bpf_task_storage_delete(own_threads, hit->task);
	hit->own = create_storage(own_threads, hit->task);
	if (!hit->instance || !hit->thread || !hit->own ||
	    hit->own->key.process.pid) {
		COUNT_STAT(untracked_hits);
		return false;
	}
	if (!hit->instance->first_hit) {
		hit->instance->plan = hit->site.plan;
		hit->instance->first_hit = bpf_ktime_get_ns();
	}
	forget_spans(hit->thread, runtime);
	hit->thread->process = key.process;
	hit->thread->tid = visible_id(hit->task, hit->settings);
	hit->own->key = key;
	hit->own->record.header.kind = RECORD_PAUSE;
	hit->own->record.process = key.process;
	hit->own->record.runtime = runtime;
	hit->own->record.tid = hit->thread->tid;
	return true;
}

/* Says whether the thread is enrolled for the program that it runs now. */
static __always_inline bool find_state_of_thread(struct hit *hit,
						 void *own_threads)
{
	hit->own = bpf_task_storage_get(own_threads, hit->task, NULL, 0);
	if (!hit->own ||
	    hit->own->key.process.exec != (__u32)hit->task->self_exec_id)
		return false;
	hit->thread = bpf_task_storage_get(&threads, hit->task, NULL, 0);
	hit->instance = bpf_map_lookup_elem(&instances, &hit->own->key);
	if (!hit->thread || !hit->instance)
		return false;
	hit->instance->hits++;
	return true;
}

/* Returns the slot with that tag, else a free one, else SPAN_SLOTS. */
VERIFIED_ONCE __u64 slot_for(const struct thread *thread, __u32 tag)
{
	__u64 free = SPAN_SLOTS;

	if (!thread)
		return free;
	UNROLLED
	for (int i = SPAN_SLOTS - 1; i >= 0; i--) {
		if (thread->spans[i].tag == tag)
			return i;
		if (!thread->spans[i].tag)
			free = i;
	}
	return free;
}

static __always_inline __u32 pause_tag(const struct hit *hit)
{
	return SPAN_TAG(hit->own->key.runtime, SPAN_PAUSE);
}

static __always_inline bool find_span(struct hit *hit)
{
	__u64 slot = slot_for(hit->thread, pause_tag(hit));

	barrier_var(slot);
	if (slot >= SPAN_SLOTS) {
		COUNT_STAT(untracked_hits);
		return false;
	}
	hit->span = &hit->thread->spans[slot];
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

/* Fills in the hit, and says whether it is one to handle. */
static __always_inline bool hit_start(struct hit *hit, struct pt_regs *regs,
				      void *own_threads)
{
	const struct loaded_plan *plan;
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
	return (find_state_of_thread(hit, own_threads) ||
		enrol(hit, plan->runtime, own_threads)) &&
	       is_first_run(hit, event) && find_span(hit);
}

/* Notes a check of what was read from the target, and returns whether it held.
 * The daemon warns once for each check that fails. */
static __always_inline bool check(const struct hit *hit, __u32 which, bool held)
{
	if (!held)
		hit->instance->failed_checks |= 1U << which;
	return held;
}
