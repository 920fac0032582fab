/* Places a plan's probes in a file, and loads a runtime's handlers when it is
 * first met. Both take long, so this is for worker threads. */
#pragma once

#include "runtimes/plan.h"
#include "trace/kernel/kernel.h"

struct prober;

/* The probes in one file. All zeroes is none. */
struct probes {
	VECTOR(int) multi_links;
	VECTOR(struct bpf_link *) perf_links;
};

struct prober *prober_new(struct kernel *kernel);
void prober_free(struct prober *prober);

struct probe_scope {
	uint32_t slot; /* Of the plan in the kernel. */
	uint32_t pid;  /* 0 for every process that maps the file. */
	uint32_t exec;
};

int probes_attach(struct prober *prober, int file_fd, const struct plan *plan,
		  const struct probe_scope *scope, struct probes *probes,
		  struct problem *problem);
void probes_detach(struct probes *probes);
