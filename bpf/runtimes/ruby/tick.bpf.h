/* CRuby, sampled: objspace's during_gc flag. */
#pragma once

#include "bpf/runtimes/ruby/state.bpf.h"
#include "bpf/tick.bpf.h"

/* All pauses of a collection have one count, and the program allocates between
 * them. 3.4 adds allocations up late, so its timers must tell the pauses apart.
 */
static __always_inline __u64 mark_of(const struct ruby_thread *thread,
				     const struct ruby_layout *layout,
				     const struct reading *now)
{
	__u64 mark = mark_with(now->count, field(thread, layout->allocated));

	return layout->mark_time ?
		       mark_with(mark_with(mark, now->mark_ns), now->sweep_ns) :
		       mark;
}

/* Sweeping begins in the pause in which marking ends. */
static __always_inline bool has_turned_to_sweeping(
	const struct ruby_layout *layout, const struct reading *before,
	const struct reading *now)
{
	return layout->mark_time && before->mode == MODE_MARKING &&
	       now->mode != MODE_MARKING && now->count == before->count &&
	       now->sweep_ns == before->sweep_ns;
}

static __always_inline void look(const struct tick *tick,
				 struct ruby_thread *thread,
				 struct sighting *seen)
{
	const struct ruby_layout *layout = tick->hit.layout;
	struct reading now;

	/* Ruby frees objspace before it exits. */
	if (!read_objspace(thread, layout, &now) ||
	    !counts_add_up(thread, layout))
		return;
	seen->kind = SOME_THREAD_COLLECTS;
	seen->generation = field(thread, layout->info) & INFO_MAJOR_BITS ?
				   RUBY_MAJOR :
				   RUBY_MINOR;
	seen->mark = mark_of(thread, layout, &now);
	seen->goes_on = has_turned_to_sweeping(layout, &thread->before, &now);
	thread->before = now;
	if (seen->generation == RUBY_MAJOR && now.mode > MODE_MARKING &&
	    layout->marked)
		PROCESS_STATE(&tick->hit, struct ruby_process)
			->marked_by_major = field(thread, layout->marked);
}

static __always_inline int sample(const struct expiry *expiry,
				  const bool stacks)
{
	struct tick tick = { .hit.stacks = stacks };
	const struct ruby_layout *layout;
	struct ruby_thread *thread;
	struct sighting seen = { .flag_tells_all = true };

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	layout = tick.hit.layout;
	thread = THREAD_STATE(&tick.hit);
	thread->objspace = tick.watch->own[0];
	seen.flag = (struct gc_flag){ thread->objspace + layout->flags,
				      RUBY_DURING_GC, RUBY_DURING_GC };
	if (flag_is_raised(&seen.flag))
		look(&tick, thread, &seen);
	if (!tick_add(&tick, &seen))
		return 0;
	if (layout->context)
		thread->walk.context_variable =
			tick.watch->load_bias + layout->context;
	if (!submit_with_stack(&tick.hit, &thread->walk))
		tick_send(&tick);
	return 0;
}

DEFINE_BOTH_TICK_PROGRAMS(sample)
