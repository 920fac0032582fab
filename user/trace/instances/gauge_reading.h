/* Takes one reading for an instance's gauge: CPU time, memory, limits, and what
 * the runtime's own `measure` hook adds. It reads the process, which can hang,
 * so it runs on a worker thread. */
#pragma once

#include "runtimes/runtime.h"
#include "trace/instances/sampling.h"
#include "trace/kernel/kernel.h"
#include "trace/kernel/usage.h"

struct known_thread {
	uint32_t tid;
	int looks; /* At its name, which it sets soon after its start. */
	bool collects;
	int64_t cpu_ns;
};

/* What one reading hands on to the next. All zeroes is the start. */
struct gauge_memory {
	VECTOR(struct known_thread) threads; /* Sorted by tid. */
	void *memo;
	struct cgroup_limits limits;
};

void gauge_memory_free(struct gauge_memory *memory);

struct gauge_reading {
	/* Filled in by the caller. */
	struct kernel *kernel;
	struct instance_key key;
	uint32_t tid;
	struct plan plan;
	struct mapping_record mapping;
	bool has_no_probes; /* It has a watcher. */
	bool sets_start;    /* Sums are only noted, as the starting point. */
	bool is_thorough;   /* It also reads what seldom changes. */
	struct gauge_memory memory;
	bool is_sampled; /* Its stacks are: see sampling.h. */
	struct sampling_start sampling;

	/* UNKNOWN if the process has gone. Nothing else is valid then. */
	int64_t process_cpu_ns;
	/* The collector's threads, since the last reading. UNKNOWN if the
	 * process has none that gctrace can tell. */
	int64_t thread_cpu_ns;
	counter_list counters;
};

void gauge_reading_take(struct gauge_reading *reading);
