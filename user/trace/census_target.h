/* A process whose heap is to be counted. This places no probe, and stops
 * nothing. */
#pragma once

#include "trace/files/analyser.h"
#include "trace/kernel/address_space.h"

struct census_target {
	uint32_t pid;
	struct process_space process;
	struct heap heap;
	struct plan plan;
	uint64_t load_bias;
};

/* Finds the process's runtime. The target must not move. Close it either way.
 */
int census_target_open(struct census_target *target, uint32_t pid,
		       const struct analyser *analyser,
		       struct problem *problem);
/* `census` starts as zeroes. Free it either way. */
int census_target_count(struct census_target *target, bool wants_holders,
			struct census *census, struct problem *problem);
void census_target_close(struct census_target *target);
