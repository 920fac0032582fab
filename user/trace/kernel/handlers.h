/* Loads a runtime's BPF handlers when the runtime is first met. That takes
 * long, so it is for worker threads. */
#pragma once

#include "trace/kernel/kernel.h"

#define MAX_RUNTIMES 32

/* The kernel wants a program to be loaded for one of these. */
enum handler_use {
	FOR_PERF_EVENTS,
	FOR_MULTI_LINKS,
	FOR_TICKS,
	HANDLER_USES
};

struct handlers;

struct handlers *handlers_new(const struct kernel *kernel);
void handlers_free(struct handlers *handlers);

/* NULL, with the problem and errno set, if the kernel refuses the program. */
const struct bpf_program *handlers_get(struct handlers *handlers,
				       uint32_t runtime, enum handler_use use,
				       struct problem *problem);
/* The TICK_MAP of a runtime whose program FOR_TICKS has been loaded. */
int handlers_watches_fd(const struct handlers *handlers, uint32_t runtime);
