/* PHP, sampled: gc_active. A build that is not thread-safe runs PHP on one
 * thread only. */
#pragma once

#include "bpf/runtimes/php/frames.bpf.h"
#include "bpf/runtimes/php/state.bpf.h"
#include "bpf/tick.bpf.h"

/* In the word that starts with `enabled`. PHP leaves gc_active set for good
 * once its buffer is full. */
#define GC_ACTIVE 0x100
#define GC_ACTIVE_AND_FULL 0xff00ff00

static __always_inline int sample(const struct expiry *expiry,
				  const bool stacks)
{
	struct tick tick = { .hit.stacks = stacks };
	const struct php_layout *layout;
	struct sighting seen = { 0 };
	__u64 globals;

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	layout = tick.hit.layout;
	globals = tick.watch->load_bias + layout->globals;
	seen.flag = (struct gc_flag){ globals, GC_ACTIVE_AND_FULL, GC_ACTIVE };
	if (flag_is_raised(&seen.flag)) {
		seen.kind = SOME_THREAD_COLLECTS;
		/* Each request counts its runs from 0. */
		seen.ends_at_a_sleep = true;
		seen.mark = target_int(
			globals + __builtin_offsetof(struct php_globals, runs));
	}
	if (tick_add(&tick, &seen) &&
	    !submit_with_stack(&tick.hit,
			       tick.watch->load_bias + layout->current_frame))
		tick_send(&tick);
	return 0;
}

DEFINE_BOTH_TICK_PROGRAMS(sample)
