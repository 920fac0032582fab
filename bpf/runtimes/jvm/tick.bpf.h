/* HotSpot, sampled: the heap's flag for a collection that stops the world. The
 * JVM's own counters give the totals, so this is mainly for the long pauses. */
#pragma once

#include "bpf/runtimes/jvm/abi.h"
#include "bpf/runtimes/jvm/state.bpf.h"
#include "bpf/tick.bpf.h"

#define FLAG_MASK 0xff

/* A collection is counted as it starts, so its kind shows in which count has
 * moved since the program last ran. */
static __always_inline __u8 generation_of(const struct jvm_watch *watch,
					  const struct jvm_process *process,
					  struct jvm_counts now)
{
	if (now.full != process->when_running.full)
		return watch->if_full;
	return now.all != process->when_running.all ? watch->if_counted :
						      watch->if_not_counted;
}

static __always_inline bool has_turned_full(const struct tick *tick,
					    const struct jvm_process *process,
					    struct jvm_counts now)
{
	struct jvm_counts before = process->in_pause;

	return before.full == process->when_running.full &&
	       before.all != process->when_running.all &&
	       now.all == before.all + 1 && now.full == before.full + 1 &&
	       tick->now - tick->hit.instance->sampled.last_in_pause <
		       3ULL * tick->hit.settings->tick_ns;
}

/* A young collection that turns into a full one is one pause. All pauses of a
 * concurrent cycle have one count, but the program runs between them. */
static __always_inline __u64 mark_of(const struct tick *tick,
				     struct jvm_process *process,
				     struct jvm_counts now)
{
	if (now.all != process->in_pause.all &&
	    !has_turned_full(tick, process, now))
		process->first_in_pause = now.all;
	process->in_pause = now;
	return mark_with(process->samples_running, process->first_in_pause);
}

TICK_SECTION int on_tick(struct expiry *expiry)
{
	const struct jvm_watch *watch;
	struct jvm_process *process;
	struct sighting seen = { 0 };
	struct jvm_counts now = { 0 };
	struct tick tick = { 0 };

	if (!tick_start(&tick, expiry, &own_threads))
		return 0;
	watch = (const void *)tick.watch->own;
	process = PROCESS_STATE(&tick.hit, struct jvm_process);
	seen.flag = (struct gc_flag){ watch->is_collecting, FLAG_MASK, 1 };
	if (!process->samples_running)
		process->when_running = watch->first_counts;
	read_target(&now, sizeof(now), watch->counts);
	if (flag_is_raised(&seen.flag)) {
		seen.kind = ALL_ARE_PAUSED;
		seen.generation = generation_of(watch, process, now);
		seen.mark = mark_of(&tick, process, now);
	} else {
		process->when_running = now;
		process->samples_running++;
	}
	tick_add(&tick, &seen);
	return 0;
}
