/* Finds HotSpot's performance counters, the ones that jstat shows, in the
 * process's memory. They are there even with -XX:+PerfDisableSharedMem, which
 * leaves no file. Only -XX:-UsePerfData removes them. */
#pragma once

#include "runtimes/jvm/vm_structs.h"

/* A copy of the block that holds the counters and their names. */
struct perf_counters {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
};

/* Returns false, with nothing to free, if there is no block to read. */
bool perf_counters_read(struct vm *vm, struct perf_counters *counters);
void perf_counters_free(struct perf_counters *counters);

/* Where the process keeps the 8 bytes of the number with that name, or 0. A
 * counter never moves, and its memory is never freed. */
uint64_t perf_counter_address(const struct perf_counters *counters,
			      const char *name);
