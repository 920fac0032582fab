/* Node.js, sampled: Heap::gc_state_ of the main thread's heap, which also says
 * what kind of collection runs. */
#pragma once

#include "bpf/runtimes/node/helpers.bpf.h"
#include "bpf/runtimes/node/state.bpf.h"
#include "bpf/tick.bpf.h"

enum heap_state {
	NOT_IN_GC,
	IN_SCAVENGE,
	IN_MARK_COMPACT,
	IN_MINOR_MARK_SWEEP
};

/* The isolate's state also covers the steps of incremental marking, and the
 * growing of the old space, which is no pause. */
#define VM_STATE_MASK 0xffff
#define VM_STATE_GC 1

/* Whether some thread was sampled in a pause just before. */
static __always_inline bool is_unbroken(const struct tick *tick,
					const struct node_process *process)
{
	__u64 last = tick->hit.instance->sampled.last_in_pause;

	if (last < process->last_busy)
		last = process->last_busy;
	return (__s64)(tick->now - last) < 3LL * tick->hit.settings->tick_ns;
}

/* The main thread may sleep through much of a pause, while its helpers work.
 * A pause may first have to finish some sweeping, which only the isolate's
 * state shows. So samples of that state count for a collection that follows at
 * once. */
static __always_inline void look(const struct tick *tick, struct sighting *seen)
{
	struct node_process *process =
		PROCESS_STATE(&tick->hit, struct node_process);
	const struct node_watch *watch = (const void *)tick->watch->own;
	struct gc_flag is_busy = { watch->vm_state, VM_STATE_MASK,
				   VM_STATE_GC };
	__u32 state = target_int(watch->gc_state);
	__u32 count = target_int(watch->count);

	if (!is_unbroken(tick, process) || count - process->count_when_busy > 1)
		process->busy_since = 0;
	if (state > NOT_IN_GC && state <= IN_MINOR_MARK_SWEEP) {
		*seen = (struct sighting){
			.kind = ALL_ARE_PAUSED,
			.generation = state - IN_SCAVENGE + NODE_SCAVENGE,
			.mark = count,
			.since = process->busy_since,
			.flag = { watch->gc_state, ~0U, state },
		};
	} else if (watch->vm_state && flag_is_raised(&is_busy)) {
		/* Nothing tells one step from the next, so each is short. The
		 * helpers take no part in one, and V8 logs no wait for them.
		 * Half of the growing is in libc's calls for memory. */
		if (tick->hit.task->pid == tick->hit.task->tgid &&
		    is_in_runtimes_code(tick))
			*seen = (struct sighting){
				.kind = ALL_ARE_PAUSED,
				.generation = NODE_MARK_COMPACT,
				.mark = tick->now,
			};
		process->last_busy = tick->now;
		if (!process->busy_since || count != process->count_when_busy)
			process->busy_since = tick->now;
		process->count_when_busy = count;
	} else {
		process->busy_since = 0;
	}
}

TICK_SECTION int on_tick(struct expiry *expiry)
{
	struct sighting seen = { 0 };
	struct tick tick = { 0 };

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	if (tick.hit.task->pid == tick.hit.task->tgid || is_a_helper())
		look(&tick, &seen);
	tick_add(&tick, &seen);
	return 0;
}
