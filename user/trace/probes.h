/* Places a plan's probes in a file, and loads a runtime's handlers when it is
 * first met. Both take long, so this is for worker threads. */
#pragma once

#include "runtimes/plan.h"
#include "trace/kernel.h"

struct prober;

/* The probes in one file. All zeroes is none. */
struct probes {
	VECTOR(int) multi_links;
	VECTOR(struct bpf_link *) perf_links;
};

struct prober *prober_new(struct kernel *kernel);
void prober_free(struct prober *prober);

/* The probes fire in every process that maps the file. */
int probes_attach(struct prober *prober, int file_fd, const struct plan *plan,
		  uint32_t slot, struct probes *probes,
		  struct problem *problem);
void probes_detach(struct probes *probes);
