/* LuaJIT, sampled: the `vmstate` of each Lua state that a thread runs. No
 * global leads to a Lua state, but the collector and the interpreter keep one
 * in a register. */
#pragma once

#include "bpf/runtimes/luajit/state.bpf.h"
#include "bpf/tick.bpf.h"

#define TYPE_THREAD 6
/* The main coroutine lies right before the global state. Forks of LuaJIT have
 * added fields to it. */
#define MAIN_THREAD_WITHIN 128
#define LOWEST_POINTER 0x10000
/* A search takes some microseconds. A thread makes that many at first, and then
 * one in so many samples, to find any further states. */
#define EAGER_SEARCHES 64
#define SAMPLES_PER_SEARCH 32

/* The global state of the coroutine at that offset in the copy, or 0. */
static __always_inline __u64 global_in_copy(const struct luajit_thread *thread,
					    const struct luajit_layout *layout,
					    __u64 offset)
{
	return *(const __u8 *)PLACE_IN(thread->copy, offset + layout->width +
							     1) == TYPE_THREAD ?
		       narrowed(layout, WORD_AT(thread->copy,
						offset + layout->global)) :
		       0;
}

VERIFIED_ONCE int is_global_state(struct luajit_thread *thread,
				  const struct luajit_layout *layout,
				  __u64 address)
{
	if (!thread || !layout || address < LOWEST_POINTER ||
	    !read_target(thread->copy, MAIN_THREAD_WITHIN,
			 address - MAIN_THREAD_WITHIN))
		return false;
	UNROLLED
	for (__u64 at = 0; at < MAIN_THREAD_WITHIN - 32; at += 8)
		if (global_in_copy(thread, layout, at) == address)
			return true;
	return false;
}

struct register_search {
	struct luajit_thread *thread;
	const struct luajit_layout *layout;
	__u64 found;
};

/* It may hold a global state, or a coroutine. */
static long try_register(__u32 number, struct register_search *search)
{
	__u64 value = saved_register(bpf_get_current_task_btf(), number);
	struct luajit_thread *thread = search->thread;

	if (value < LOWEST_POINTER || value % sizeof(__u64) ||
	    !read_target(thread->copy, 32, value))
		return 0;
	value = global_in_copy(thread, search->layout, 0) ?: value;
	if (!is_global_state(thread, search->layout, value))
		return 0;
	search->found = value;
	return 1;
}

VERIFIED_ONCE __u64 search_registers(struct luajit_thread *thread,
				     const struct luajit_layout *layout)
{
	struct register_search search = { thread, layout, 0 };

	if (thread && layout)
		bpf_loop(SAVED_GENERAL_REGISTERS, try_register, &search, 0);
	return search.found;
}

static __always_inline struct gc_flag flag_of(
	const struct luajit_layout *layout, __u64 global)
{
	return (struct gc_flag){ global + layout->vmstate, ~0U,
				 layout->in_collector };
}

static __always_inline bool is_collecting(const struct luajit_layout *layout,
					  __u64 global)
{
	struct gc_flag flag = flag_of(layout, global);

	return global && flag_is_raised(&flag);
}

/* The one of the thread's known states that is collecting, or 0. */
VERIFIED_ONCE __u64 collecting_state(const struct luajit_thread *thread,
				     const struct luajit_layout *layout)
{
	if (!thread || !layout)
		return 0;
	if (is_collecting(layout, thread->current.global))
		return thread->current.global;
	UNROLLED
	for (int i = 0; i < STATES_PER_THREAD - 1; i++)
		if (is_collecting(layout, thread->others[i].global))
			return thread->others[i].global;
	return 0;
}

static __always_inline bool search_is_due(struct luajit_thread *thread)
{
	return ++thread->samples % SAMPLES_PER_SEARCH == 0 ||
	       (!thread->current.global && thread->samples < EAGER_SEARCHES);
}

static __always_inline __u64 find_collecting_state(const struct tick *tick,
						   struct luajit_thread *thread)
{
	const struct luajit_layout *layout = tick->hit.layout;
	__u64 global = collecting_state(thread, layout);

	if (global || !is_in_runtimes_code(tick) || !search_is_due(thread))
		return global;
	global = search_registers(thread, layout);
	if (global && global != thread->current.global)
		switch_to(&tick->hit, thread, global);
	return is_collecting(layout, global) ? global : 0;
}

TICK_SECTION int on_tick(struct expiry *expiry)
{
	const struct luajit_layout *layout;
	struct luajit_thread *thread;
	struct sighting seen = { 0 };
	struct tick tick = { 0 };
	__u64 global;

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	layout = tick.hit.layout;
	thread = THREAD_STATE(&tick.hit);
	global = find_collecting_state(&tick, thread);
	/* The state may have been closed since it was found. */
	if (global && is_global_state(thread, layout, global)) {
		/* Each step ends by setting the threshold for the next. */
		__u64 threshold =
			narrowed(layout, target_word(global + layout->total +
						     layout->width));

		seen = (struct sighting){
			.kind = SOME_THREAD_COLLECTS,
			.generation = NO_GENERATION,
			.mark = mark_with(global, threshold),
			.ends_at_a_sleep = true,
			.flag = flag_of(layout, global),
		};
	}
	tick_add(&tick, &seen);
	return 0;
}
