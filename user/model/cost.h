/* What GC costs beyond its pauses: CPU, stalls and memory. These figures travel
 * as counters, which any runtime may report. */
#pragma once

#include "model/process.h"

/* Sums. A runtime reports GC's CPU as one or the other of the first two. */
extern const struct counter_def counter_gc_cpu, counter_gc_cpu_est,
	counter_process_cpu, counter_stalls, counter_stall_ns,
	counter_allocated;
/* Levels. The first two are taken after a collection of the old generation,
 * never after a young one: promotion would look like a leak. */
extern const struct counter_def counter_heap_bytes, counter_live_objects,
	counter_heap_limit, counter_rss_anon;
/* Reported once, for a process that ends badly. */
extern const struct counter_def counter_exit_status, counter_exit_signal,
	counter_oom_killed;
/* The tightest limits of its cgroup and of those above it. */
extern const struct counter_def setting_cgroup_cpus, setting_cgroup_memory;
/* All of the above. */
extern const struct counter_defs cost_counters;

/* Each may be UNKNOWN. */
struct gc_cost {
	int64_t gc_cpu_ns;
	bool is_estimate;
	int64_t process_cpu_ns;
	int64_t stalls;
	int64_t stall_ns;
	int64_t allocated_bytes;
	int64_t heap_bytes;
	int64_t live_objects;
	int64_t heap_limit_bytes;
	int64_t rss_anon_bytes;
};

struct gc_cost cost_of_counters(const struct counter *counters, size_t count);
struct gc_cost cost_of(const struct period *period);
/* GC's share of the process's CPU time, or a negative number if not known. */
double gc_cpu_percent(const struct gc_cost *cost);
/* The time that GC took from the process: its CPU or its pauses, whichever is
 * more, or the stalls if those are more still. */
int64_t time_lost_to_gc(const struct period *period);

/* One counter's total, or its last level; UNKNOWN if the period lacks it. */
int64_t period_counter(const struct period *period,
		       const struct counter_def *def);
