/* ArkCompiler's runtime. All of a collection runs on one thread, which may be
 * any. Its type is final only at its end, so its pauses are held until then.
 *
 * From 4.1 a pause is what the runtime times for its log. 3.2 times only a part
 * of some collections, and none of others, so there a pause is a stretch of a
 * collection with the world stopped. */
#include "bpf/pause.bpf.h"
#include "bpf/runtimes/ark/abi.h"

/* A GCTask, after the pointer to its virtual table. */
#define TASK_OFFSET 8
struct task_fields {
	__u8 cause;
	__u8 type;
};

struct held_pause {
	__u64 start;
	__s64 pause_ns;
	__s64 logged_ns;
	__u8 phase;
};

struct ark_thread {
	__u64 task; /* 0 outside a collection, or if its start was not seen. */
	__s64 collection;
	__u64 logged_since;
	__s64 logged_ns;
	bool times_stops;
	__u32 held_count;
	struct held_pause held[ARK_MAX_PAUSES];
};
DEFINE_THREAD_STATE(struct ark_thread);

static __always_inline void forget_collection(struct ark_thread *thread)
{
	thread->task = thread->held_count = 0;
	thread->times_stops = false;
}

static __always_inline void on_pause_begin(const struct hit *hit)
{
	__u64 kind = function_argument(hit->regs, 3);

	pause_begin(hit, NO_GENERATION)->phase =
		check(hit, ARK_CHECK_PHASE, kind < ARK_PHASES) ? kind + 1 : 0;
}

static __always_inline void on_stop(const struct hit *hit,
				    struct ark_thread *thread)
{
	/* The debugger and deoptimisation stop the world too. */
	if (!thread->times_stops)
		return;
	thread->logged_ns = 0;
	pause_begin(hit, NO_GENERATION);
}

static __always_inline void on_pause_end(const struct hit *hit,
					 struct ark_thread *thread)
{
	struct pause_record *record = pause_end(hit);
	__u64 place = thread->held_count;

	if (!record)
		return;
	/* Any collector may have workers, by an option that cannot be seen. */
	record->cpu_ns = NOT_KNOWN;
	/* A collection is numbered at its first pause. A task may wait for
	 * another, and then not run. */
	if (thread->task) {
		if (!place)
			thread->collection = next_collection(hit);
		record->collection = thread->collection;
	}
	barrier_var(place);
	if (!thread->task ||
	    !check(hit, ARK_CHECK_ROOM, place < ARK_MAX_PAUSES)) {
		pause_submit(hit, ARK_COUNTERS);
		return;
	}
	thread->held[place % ARK_MAX_PAUSES] =
		(struct held_pause){ record->start, record->pause_ns,
				     thread->logged_ns, record->phase };
	thread->held_count++;
}

static __always_inline void name_collection(const struct hit *hit,
					    const struct ark_thread *thread,
					    struct pause_record *record)
{
	const struct ark_layout *layout = hit->layout;
	struct task_fields task = { 0 };
	__u64 cause;

	read_target(&task, sizeof(task), thread->task + TASK_OFFSET);
	if (!check(hit, ARK_CHECK_TYPE, task.type && task.type <= ARK_TYPES))
		return;
	record->generation = task.type - 1;
	cause = task.cause;
	barrier_var(cause);
	if (cause < ARK_CAUSES)
		record->cause = layout->causes[cause];
	check(hit, ARK_CHECK_CAUSE, record->cause);
}

/* The thread's record is still that of the last pause. */
static __always_inline void submit_held(const struct hit *hit,
					const struct ark_thread *thread)
{
	struct pause_record *record = pause_record_of(hit);

	name_collection(hit, thread, record);
	record->known_counters = thread->times_stops << ARK_LOGGED_NS;
	UNROLLED
	for (__u32 i = 0; i < ARK_MAX_PAUSES; i++) {
		const struct held_pause *held = &thread->held[i];

		if (i >= thread->held_count)
			break;
		record->collections = i == 0;
		record->start = held->start;
		record->pause_ns = held->pause_ns;
		record->phase = held->phase;
		record->counters[ARK_LOGGED_NS] = held->logged_ns;
		pause_submit(hit, ARK_COUNTERS);
	}
}

static __always_inline void on_end(const struct hit *hit,
				   struct ark_thread *thread)
{
	bool paused = thread->held_count || pause_is_open(hit);

	/* Only the first collection can have begun before tracing did. */
	if (!thread->task) {
		check(hit, ARK_CHECK_TASK, !hit->instance->last_collection);
		return;
	}
	/* Only a pause can carry the count. */
	if (!check(hit, ARK_CHECK_NO_PAUSE, paused))
		pause_begin(hit, NO_GENERATION);
	on_pause_end(hit, thread);
	if (!paused)
		thread->held[0].pause_ns = 0;
	submit_held(hit, thread);
	forget_collection(thread);
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct ark_thread *thread;
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	switch (hit.site.role) {
	case ARK_TASK:
		forget_collection(thread);
		thread->task = function_argument(regs, 1);
		break;
	case ARK_END:
		on_end(&hit, thread);
		break;
	case ARK_PAUSE_BEGIN:
		on_pause_begin(&hit);
		break;
	case ARK_BEGIN:
		thread->times_stops = thread->task;
		on_stop(&hit, thread);
		break;
	case ARK_STOP:
		on_stop(&hit, thread);
		break;
	case ARK_LOGGED_BEGIN:
		thread->logged_since = bpf_ktime_get_ns();
		break;
	case ARK_LOGGED_END:
		thread->logged_ns +=
			(__s64)(bpf_ktime_get_ns() - thread->logged_since);
		break;
	default:
		on_pause_end(&hit, thread);
	}
	return 0;
}
