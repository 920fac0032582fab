#include "model/cost.h"

#include <sys/param.h>

#define SUM(variable, word, in, text)                                  \
	const struct counter_def variable = { .name = (word),          \
					      .label = (word),         \
					      .unit = (in),            \
					      .has_own_wording = true, \
					      .help = (text) }
#define LEVEL(variable, word, in, text)                                \
	const struct counter_def variable = { .name = (word),          \
					      .label = (word),         \
					      .kind = COUNTER_LEVEL,   \
					      .unit = (in),            \
					      .has_own_wording = true, \
					      .help = (text) }

SUM(counter_gc_cpu, "gc_cpu_ns", UNIT_NS,
    "CPU time that went to GC, on all threads");
SUM(counter_process_cpu, "process_cpu_ns", UNIT_NS,
    "All the CPU time that the process used");
SUM(counter_stalls, "stalls", UNIT_COUNT,
    "Times that a single thread was held up outside any pause");
SUM(counter_stall_ns, "stall_ns", UNIT_NS, "The time of those stalls");
SUM(counter_allocated, "allocated_bytes", UNIT_BYTES, "Bytes allocated");
LEVEL(counter_heap_bytes, "heap_bytes_now", UNIT_BYTES,
      "The heap after the latest collection of the old generation");
LEVEL(counter_live_objects, "live_objects_now", UNIT_COUNT,
      "Objects left by the latest collection of the old generation");
LEVEL(counter_heap_limit, "heap_limit_bytes_now", UNIT_BYTES,
      "The runtime's limit on its heap, or else the cgroup's on memory");
LEVEL(counter_rss_anon, "rss_anon_bytes_now", UNIT_BYTES,
      "Resident anonymous memory");
LEVEL(counter_exit_status, "exit_status_now", UNIT_COUNT,
      "The status that the process exited with, if not 0");
LEVEL(counter_exit_signal, "exit_signal_now", UNIT_COUNT,
      "The signal that ended the process");
LEVEL(counter_oom_killed, "oom_killed_now", UNIT_COUNT,
      "1 if the kernel ended the process for lack of memory");

const struct counter_def counter_gc_cpu_est = {
	.name = "gc_cpu_ns_est",
	.label = "gc_cpu_ns_est",
	.unit = UNIT_NS,
	.is_estimate = true,
	.has_own_wording = true,
	.help = "An estimate of the CPU time that went to GC",
};
const struct counter_def setting_cgroup_cpus =
	SETTING("cgroup_cpus", "cgroup_millicpus", .unit = UNIT_THOUSANDTHS,
		.help = "The cgroup's CPU quota, in thousandths of a CPU");
const struct counter_def setting_cgroup_memory =
	SETTING("cgroup_memory", "cgroup_memory_bytes", .unit = UNIT_BYTES,
		.help = "The cgroup's limit on memory");

static const struct counter_def *const all[] = {
	&counter_gc_cpu,     &counter_gc_cpu_est,   &counter_process_cpu,
	&counter_stalls,     &counter_stall_ns,	    &counter_allocated,
	&counter_heap_bytes, &counter_live_objects, &counter_heap_limit,
	&counter_rss_anon,   &counter_exit_status,  &counter_exit_signal,
	&counter_oom_killed, &setting_cgroup_cpus,  &setting_cgroup_memory,
};
const struct counter_defs cost_counters = { all, ARRAY_SIZE(all) };

/* A file can hold any number, and one below 0 means nothing here. */
static int64_t figure(const struct counter *counters, size_t count,
		      const struct counter_def *def)
{
	int64_t value = counter_find(counters, count, def);

	return value < 0 ? UNKNOWN : value;
}

struct gc_cost cost_of_counters(const struct counter *counters, size_t count)
{
	int64_t estimate = figure(counters, count, &counter_gc_cpu_est);
	struct gc_cost cost = {
		.gc_cpu_ns = figure(counters, count, &counter_gc_cpu),
		.is_estimate = estimate != UNKNOWN,
		.process_cpu_ns = figure(counters, count, &counter_process_cpu),
		.stalls = figure(counters, count, &counter_stalls),
		.stall_ns = figure(counters, count, &counter_stall_ns),
		.allocated_bytes = figure(counters, count, &counter_allocated),
		.heap_bytes = figure(counters, count, &counter_heap_bytes),
		.live_objects = figure(counters, count, &counter_live_objects),
		.heap_limit_bytes =
			figure(counters, count, &counter_heap_limit),
		.rss_anon_bytes = figure(counters, count, &counter_rss_anon),
	};

	add_if_known(&cost.gc_cpu_ns, estimate);
	return cost;
}

struct gc_cost cost_of(const struct period *period)
{
	counter_list counters = period_counters(period);
	struct gc_cost cost = cost_of_counters(counters.items, counters.count);

	VECTOR_FREE(&counters);
	return cost;
}

/* The two clocks are not read at the same instant, so a share can come out a
 * little over the whole. */
double gc_cpu_percent(const struct gc_cost *cost)
{
	if (cost->gc_cpu_ns == UNKNOWN || cost->process_cpu_ns <= 0)
		return -1;
	return 100 * (double)MIN(cost->gc_cpu_ns, cost->process_cpu_ns) /
	       (double)cost->process_cpu_ns;
}

int64_t time_lost_to_gc(const struct period *period)
{
	struct gc_cost cost = cost_of(period);
	int64_t paused_ns = period_paused_ns(period);

	return MAX(MAX(cost.gc_cpu_ns, cost.stall_ns), paused_ns);
}

int64_t period_counter(const struct period *period,
		       const struct counter_def *def)
{
	counter_list counters = period_counters(period);
	int64_t value = figure(counters.items, counters.count, def);

	VECTOR_FREE(&counters);
	return value;
}
