/* Places a plan's probes in one process, or on a whole file, by the best route
 * that the kernel and gctrace's privileges allow: a trace event (trace_event.h)
 * or links (links.h). Placing and removing take long, and are for worker
 * threads. */
#pragma once

#include "runtimes/plan.h"
#include "trace/kernel/kernel.h"

struct prober;
struct probes;

/* idle_pid is any process that maps no runtime. If it ends, name another. */
struct prober *prober_new(const struct kernel *kernel, uint64_t run_id,
			  uint32_t idle_pid);
void prober_set_idle_pid(struct prober *prober, uint32_t idle_pid);
void prober_free(struct prober *prober);
/* Loads the handlers that a running process of that runtime will need. */
void prober_preload(struct prober *prober, uint32_t runtime);

struct probe_request {
	int file_fd;
	const struct plan *plan;
	uint32_t slot; /* Of the plan in the kernel. */

	/* The rest is all zeroes for every process that maps the file. */
	struct process_key process;
	uint32_t tid;	/* One of its live threads; the first, if that lives. */
	uint64_t mount; /* Through which it maps the file. */
	/* It is about to collect, so provisional probes are better than a wait.
	 */
	bool urgent;
	/* It has probes already, and keeps them until these are in place. */
	bool replaces;
	/* It is a fork, and has all of its parent's breakpoints already. */
	bool has_breakpoints;
	/* Many processes are waiting, so these probes may be deferred. */
	bool crowded;
};

struct probe_traits {
	bool by_trace_event;
	bool inherited; /* The process's forks will have them too. */
	/* A link stands in for the trace event. Ask again, without `urgent`. */
	bool provisional;
	bool deferred; /* They are not in place until probes_apply. */
	/* Why a runtime's forks do not inherit them, though they should; or
	 * NULL. */
	const char *why_not_inherited;
};

/* NULL, with the problem set, on failure. */
struct probes *probes_place(struct prober *prober,
			    const struct probe_request *request,
			    struct problem *problem);
const struct probe_traits *probes_traits(const struct probes *probes);
/* Puts deferred probes in place. It is much quicker for many at once. */
int probes_apply(struct probes *const *all, size_t count,
		 struct problem *problem);
void probes_remove(struct probes *probes);
