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
		/* A concurrent cycle's pauses all have the same count. */
		seen.mark = mark_with(process->samples_running, now.all);
	} else {
		process->when_running = now;
		process->samples_running++;
	}
	tick_add(&tick, &seen);
	return 0;
}
