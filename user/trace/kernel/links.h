/* A plan's sites as BPF links, for one process or for a whole file. Links need
 * no tracefs and are quick to make, but a fork does not inherit them. For
 * worker threads. */
#pragma once

#include "runtimes/plan.h"
#include "trace/kernel/handlers.h"

/* All zeroes is none. */
struct links {
	VECTOR(int) multi;
	VECTOR(struct bpf_link *) perf; /* One for each site. */
};

struct link_request {
	const struct bpf_program *handler;
	enum handler_use use; /* What the handler was loaded for. */
	int file_fd;
	const struct plan *plan;
	uint32_t slot;
	uint32_t tid; /* 0 for every process that maps the file. */
	uint32_t exec;
};

/* Returns 0 or a negative errno. Some links may be left even then. */
int links_attach(const struct link_request *request, struct links *links);
void links_detach(struct links *links);
