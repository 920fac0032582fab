/* CPython, sampled: each interpreter's `collecting` flag. */
#pragma once

#include "bpf/runtimes/python/frames.bpf.h"
#include "bpf/tick.bpf.h"

#define MAX_INTERPRETERS 16
#define MAX_THREAD_STATES 1024
#define THREAD_NEXT 8
#define THREAD_IS_ACTIVE 0x10
/* A pthread_t is the thread pointer, or on arm64 lies just below it. */
#define THREAD_ID_WITHIN 4096

struct state_search {
	const struct python_threads *threads;
	__u64 thread_pointer;
	__u64 state;
};

static long try_thread_state(__u32 round, struct state_search *search)
{
	const struct python_threads *threads = search->threads;
	__u64 id = target_word(search->state + threads->id);

	(void)round;
	if (search->thread_pointer - id < THREAD_ID_WITHIN &&
	    (!threads->status ||
	     target_int(search->state + threads->status) & THREAD_IS_ACTIVE))
		return 1;
	search->state = target_word(search->state + THREAD_NEXT);
	return !search->state;
}

/* The current thread's state in that interpreter, or 0. From 3.12 it must also
 * be the one that the thread is running. */
VERIFIED_ONCE __u64 own_thread_state(const struct python_threads *threads,
				     __u64 interpreter)
{
	struct state_search search = {
		threads, thread_pointer_of(bpf_get_current_task_btf()), 0
	};

	if (!threads)
		return 0;
	search.state = target_word(interpreter + threads->first);
	return bpf_loop(MAX_THREAD_STATES, try_thread_state, &search, 0) <
			       MAX_THREAD_STATES ?
		       search.state :
		       0;
}

static __always_inline __u64 state_of(const struct python_layout *layout,
				      const struct python_watch *watch,
				      __u64 interpreter)
{
	return layout->state +
	       (layout->state_in_runtime ? watch->runtime : interpreter);
}

struct interpreter_search {
	const struct python_layout *layout;
	const struct python_watch *watch;
	struct call *call;
	__u64 interpreter;
};

static long try_interpreter(__u32 round, struct interpreter_search *search)
{
	const struct python_layout *layout = search->layout;
	struct call *call = search->call;

	(void)round;
	if (!search->interpreter)
		return 1;
	call->state = state_of(layout, search->watch, search->interpreter);
	if (target_int(call->state + layout->collecting) == 1)
		call->thread =
			own_thread_state(&layout->threads, search->interpreter);
	if (call->thread)
		return 1;
	search->interpreter =
		target_word(search->interpreter + search->watch->next);
	return 0;
}

/* Sets call->thread and call->state, if one of the thread's interpreters is
 * collecting. Returns a sighting_kind. */
VERIFIED_ONCE int find_collector(struct call *call,
				 const struct python_layout *layout,
				 const struct python_watch *watch)
{
	struct interpreter_search search = { layout, watch, call, 0 };

	if (!call || !layout || !watch)
		return NOT_COLLECTING;
	call->thread = 0;
	search.interpreter = target_word(watch->newest_interpreter);
	bpf_loop(MAX_INTERPRETERS, try_interpreter, &search, 0);
	if (!call->thread || !copy_state(call, layout, call->state) ||
	    !read_totals(call, layout, call->before))
		return NOT_COLLECTING;
	return layout->threads.status && !layout->free_threaded ?
		       THIS_THREAD_COLLECTS :
		       SOME_THREAD_COLLECTS;
}

/* A collection starts by raising the count of the next generation, and zeroing
 * its own and the younger ones'. The incremental collector does not. */
static __always_inline __u8 generation_in_progress(
	const struct call *call, const struct python_layout *layout)
{
	if (layout->incremental)
		return NO_GENERATION;
	if (count_of(call, 1))
		return 0;
	return count_of(call, 2) ? 1 : 2;
}

static __always_inline struct gc_flag flag_in(
	const struct python_layout *layout, __u64 state)
{
	return (struct gc_flag){ state + layout->collecting, ~0U, 1 };
}

/* The usual program has one interpreter, and so one flag. */
static __always_inline void offer_only_flag(const struct python_layout *layout,
					    const struct python_watch *watch,
					    struct sighting *seen)
{
	__u64 newest = target_word(watch->newest_interpreter);

	seen->flag = flag_in(layout, state_of(layout, watch, newest));
	seen->flag_tells_all = newest && !target_word(newest + watch->next);
}

static __always_inline int sample(const struct expiry *expiry,
				  const bool stacks)
{
	struct tick tick = { .hit.stacks = stacks };
	const struct python_layout *layout;
	struct sighting seen = { 0 };
	struct call *call;

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	layout = tick.hit.layout;
	call = THREAD_STATE(&tick.hit);
	seen.kind = find_collector(call, layout, (const void *)tick.watch->own);
	if (seen.kind != NOT_COLLECTING) {
		seen.generation = generation_in_progress(call, layout);
		seen.mark = mark_with(call->state,
				      call->before[0].collections +
					      call->before[1].collections +
					      call->before[2].collections);
		seen.flag = flag_in(layout, call->state);
	} else {
		offer_only_flag(layout, (const void *)tick.watch->own, &seen);
	}
	if (tick_add(&tick, &seen) && !submit_with_stack(&tick.hit, call))
		tick_send(&tick);
	return 0;
}

DEFINE_BOTH_TICK_PROGRAMS(sample)
