/* One file's sites as a uprobe trace event, which chosen processes join.
 *
 * The handler is set on the event once, through a perf event on gctrace itself.
 * A process joins by having a perf event of its own. The kernel then puts the
 * breakpoints into that process alone, and runs the handler for its hits.
 * Unlike a link, such a perf event can pass to the process's forks, and each
 * further process adds little to the cost of a hit.
 *
 * All of this can wait for the kernel or for a target, so it is for worker
 * threads. Functions that can fail return 0 or a negative errno. */
#pragma once

#include "runtimes/plan.h"
#include "trace/kernel/kernel.h"

typedef VECTOR(int) fd_list;

struct trace_event_setup {
	const struct kernel *kernel;
	int tracefs; /* Its root. */
	uint64_t run_id;
	const struct bpf_program *handler;
	int file_fd;
	const struct plan *plan;
	uint32_t slot;
};

struct trace_event;

int trace_event_define(const struct trace_event_setup *setup,
		       struct trace_event **defined);
/* Every process must have left. This takes about a tenth of a second. */
void trace_event_remove(struct trace_event *event);

enum join_flag {
	/* The thread's future threads and forks get the perf event too. */
	JOIN_INHERITED = 1,
	/* Set no breakpoints yet: trace_event_apply() will. */
	JOIN_DEFERRED = 2,
};

/* Adds descriptors to the list. The thread leaves when they are closed. */
int trace_event_join(const struct trace_event *event, uint32_t tid,
		     unsigned flags, fd_list *fds);
/* Sets the breakpoints of all the deferred joins. It needs some process that
 * does not map the file. */
int trace_event_apply(const struct trace_event *event, uint32_t idle_pid);

/* Whether this kernel can pass perf events to forks, and keep them apart from
 * their parent's. */
bool trace_events_can_be_inherited(void);
