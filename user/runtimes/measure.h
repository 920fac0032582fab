/* How a runtime tells what GC costs beyond its pauses, and how it is set up.
 * It reports the counters of model/cost.h, and its own settings. The daemon's
 * side is trace/instances/gauge.c. */
#pragma once

#include "model/cost.h"
#include "runtimes/own_count.h"

/* Where GC's CPU time is. */
enum gc_cpu_source {
	GC_CPU_IN_PAUSES,
	/* On the threads that is_collector_thread names, pauses included. */
	GC_CPU_IN_THREADS,
	/* On any thread, so samples of the stacks measure it. The plan's
	 * `gc_code` tells GC's functions from the rest. */
	GC_CPU_SAMPLED,
};

#define MEASURE_MEMO_BYTES 1024

struct measure_query {
	struct count_query target; /* The plan, and the process's memory. */
	/* What the handlers keep for the instance. NULL before the first hit.
	 */
	const void *state;
	/* The process's environment: NAME=VALUE strings, ended by an empty one.
	 * It is NULL except in the first reading, and once a minute after. */
	const char *environment;
	void *memo; /* Zeroes at first, and kept from reading to reading. */
	/* In the first reading of a process that was already running, sums only
	 * set the starting point, and are not reported. */
	bool is_first;
};

struct measures {
	enum gc_cpu_source gc_cpu;
	/* Some of GC's work is done by the program's own threads, unseen. */
	bool gc_cpu_is_lower_bound;
	bool (*is_collector_thread)(const char *name);
	/* Optional. Where helpers share a pause, so that it has no CPU time:
	 * its counter for that of the paused thread alone. */
	const struct counter_def *thread_cpu;
	/* For GC_CPU_SAMPLED: a counter for each part in `gc_code`. */
	struct counter_defs sampled_parts;
	/* The runtime fails at this share of its heap's limit. 0 means 100. */
	int usable_heap_percent;

	/* Optional. Called on a worker about once a second, while the process
	 * is using CPU. It adds the change in each sum, and every level and
	 * setting that it knows: those that have not changed are left out
	 * later.
	 */
	void (*measure)(const struct measure_query *query,
			counter_list *sample);
	/* Optional. Called for each pause, on the event loop, with a memo of
	 * its own. What it adds goes out with the next reading, or as the
	 * process ends. */
	void (*note_pause)(const struct gc_event *pause, void *memo,
			   counter_list *sample);
	/* Optional. Reports what the handlers keep for the instance: with each
	 * reading, and when the process has ended and cannot be read any more.
	 * It runs on the event loop, and shares note_pause's memo. */
	void (*note_state)(const void *state, void *memo, counter_list *sample);
};

/* Adds to a sum, or sets a level. Does nothing for a value below 0. */
void sample_add(counter_list *sample, const struct counter_def *def,
		int64_t value);
/* Returns the variable's value, or NULL. */
const char *environment_value(const struct measure_query *query,
			      const char *name);
