/* Runs a runtime's TICK_PROGRAM for chosen processes: see bpf/tick.bpf.h. A
 * program is attached when it is first needed, and stays until the end. */
#pragma once

#include "trace/kernel/kernel.h"

/* The time from one scheduler tick to the next. */
int64_t ticks_period_ns(void);
/* Makes the state that an instance's samples add up in. They stop once
 * kernel_delete_state has removed it. */
void ticks_create_state(struct kernel *kernel, const struct instance_key *key,
			uint32_t slot);
/* Starts the samples. It may load a program, so it is for worker threads. */
int ticks_watch(struct kernel *kernel, const struct watch *watch,
		struct problem *problem);
/* Only loads and attaches that runtime's program. */
int ticks_prepare(struct kernel *kernel, uint32_t runtime,
		  struct problem *problem);
