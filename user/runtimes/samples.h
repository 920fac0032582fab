/* How a runtime is traced without any probe. Most keep a flag that BPF reads at
 * each scheduler tick (bpf/tick.bpf.h), and all counts come from read_count.
 * The daemon's side is trace/instances/watcher.c. */
#pragma once

#include "base/log.h"
#include "runtimes/own_count.h"

/* A pause that the runtime has timed itself. */
struct own_pause {
	int64_t end; /* Since 1970. */
	int64_t ns;
};

typedef VECTOR(struct own_pause) own_pause_list;

struct sample_hooks {
	/* Fills in a plan's layout, and adds no site. NULL if the runtime is
	 * never sampled. */
	int (*plan)(struct binary *binary, struct plan *plan,
		    struct problem *problem);
	/* Whether a finished plan, of any method, has all that samples need. */
	bool (*suffices)(const struct plan *plan);
	/* Optional. Fills in the `own` part of the process's watch, on a
	 * worker. `count` is zeroes if it could not be read. Returns false if
	 * the runtime has yet to start. */
	bool (*locate)(const struct count_query *query,
		       const struct own_count *count, struct watch *watch);
	/* For a runtime that has no TICK_PROGRAM, since it logs its pauses.
	 * Adds those of the collections after the first `since`. */
	void (*read_pauses)(const struct count_query *query,
			    const struct own_count *count, uint64_t since,
			    own_pause_list *pauses);
};

#define WATCH_SET_OWN(watch, value) COPY_INTO_PLAN((watch)->own, value)
