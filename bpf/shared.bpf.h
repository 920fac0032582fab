/* The maps that every BPF object shares, and who a task is. The daemon creates
 * the maps with process.bpf.c and hands them to each runtime's handlers. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/abi.h"

/* Linux 6.1 refuses some of the shapes that clang gives a loop. */
#define UNROLLED _Pragma("unroll")

/* The verifier walks a global function once, however many paths lead to it. It
 * may take only numbers, the context, and pointers to plain structures. */
#define VERIFIED_ONCE __attribute__((noinline))

/* Shows the verifier a limit. After a test in C, the compiler may go on with a
 * copy that it saved before the test, and Linux 6.1 knows no limit for that. */
#define BOUND(variable, most)                           \
	__asm__ volatile("if %0 <= %1 goto +1; %0 = %1" \
			 : "+r"(variable)               \
			 : "i"(most))

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Runtimes can nest on one thread, as when a Python finalizer runs Lua. */
#define SPAN_SLOTS 4

enum span_kind {
	SPAN_PAUSE = 1,
};

#define SPAN_TAG(runtime, kind) ((runtime) << 8 | (kind))
#define SPAN_RUNTIME(tag) ((tag) >> 8)

/* A stretch of a thread's time that has begun and not yet ended. */
struct span {
	__u64 start;
	__s64 off_cpu_at_start;
	__u32 tag; /* Its runtime and kind, or 0 in a free slot. */
	__u16 plan;
	__u8 generation; /* As far as its start can tell. */
};

/* A thread that has hit a probe: what all runtimes' handlers share of it. */
struct thread {
	struct process_key process;
	__u32 tid;
	/* The last hit, for is_repeat(). */
	__u32 last_event;
	__u64 last_address;
	__u64 last_link_hit;
	struct span spans[SPAN_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control);
} control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct probe_stats);
} probe_stats SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_PLANS);
	__type(key, __u32);
	__type(value, struct loaded_plan);
} plans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_INSTANCES);
	__type(key, __u32);
	__type(value, struct selection);
} selections SEC(".maps");

/* The cookies of the trace events' sites, by SITE_KEY. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16 * MAX_PLANS);
	__type(key, __u64);
	__type(value, __u64);
} sites SEC(".maps");

/* Processes that have only some of their probes so far. Their hits are ignored,
 * or a pause could begin and never be seen to end. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_INSTANCES / 4);
	__type(key, struct instance_key);
	__type(value, __u32);
} half_probed SEC(".maps");

/* Only the daemon deletes an entry, after it has read its overflow totals. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_INSTANCES);
	__type(key, struct instance_key);
	__type(value, struct instance_state);
} instances SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/* The daemon sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} pauses SEC(".maps");

static __always_inline void *only_entry(void *map)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(map, &zero);
}

#define COUNT_STAT(field)                                            \
	do {                                                         \
		struct probe_stats *mine = only_entry(&probe_stats); \
		if (mine)                                            \
			mine->field++;                               \
	} while (0)

/* The task's id in the tracer's PID namespace, or 0 if it has none there.
 * bpf_get_ns_current_pid_tgid() fails for a task in a nested namespace. */
static __always_inline __u32 visible_id(const struct task_struct *task,
					const struct control *settings)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 level = settings->pid_level;
	const struct upid *upid = (const void *)pid +
				  bpf_core_field_offset(pid->numbers) +
				  level * bpf_core_type_size(struct upid);

	if (BPF_CORE_READ(pid, level) < level ||
	    BPF_CORE_READ(upid, ns, ns.inum) != settings->pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

static __always_inline struct process_key process_of(
	const struct task_struct *task, const struct control *settings)
{
	const struct task_struct *leader = task->group_leader;

	return (struct process_key){
		.pid = visible_id(leader, settings),
		.exec = task->self_exec_id,
		.start = leader->start_boottime,
	};
}

static __always_inline const struct selection *selection_of(
	const struct process_key *process)
{
	const struct selection *selection =
		bpf_map_lookup_elem(&selections, &process->pid);

	return selection && selection->start == process->start ? selection :
								 NULL;
}

static __always_inline bool is_selected(const struct process_key *process,
					const struct control *settings)
{
	const struct selection *selection;

	if (!process->pid)
		return false;
	if (settings->whole_host)
		return true;
	selection = selection_of(process);
	return selection && selection->selected;
}

#define RECORDS_PER_LOOK 64

/* Waking the daemon costs the target 6-10 us, so it drains on a timer and is
 * woken only once the ring is a quarter full. Even looking has a cost. */
static __always_inline bool send_record(const struct control *settings,
					struct instance_state *instance,
					struct record_header *record,
					const __u64 size)
{
	bool wake = instance->submitted % RECORDS_PER_LOOK == 0 &&
		    bpf_ringbuf_query(&pauses, BPF_RB_AVAIL_DATA) >=
			    settings->wakeup_bytes;

	record->length = size;
	if (bpf_ringbuf_output(&pauses, record, size,
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		return false;
	__sync_fetch_and_add(&instance->submitted, 1);
	return true;
}
