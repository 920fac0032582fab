/* Decides whether a process can have breakpoints yet.
 *
 * The kernel does not know of a breakpoint that a process has copied along with
 * its code, so running the copy raises SIGTRAP. Programs make such copies as
 * they start, to run from huge pages: Node.js and PHP on request, and any
 * program with certain preloaded libraries. So probes wait until the runtime
 * has started, and until every site is seen to lie in a mapping of the file
 * still.
 *
 * These read the target's memory, and are for worker threads. */
#pragma once

#include "runtimes/runtime.h"
#include "trace/kernel/kernel.h"

/* No program takes this long to start, unless it is stopped. */
#define SLOWEST_START (10 * SECOND)

#define CODE_HAS_MOVED                                                        \
	"it has moved its code out of that file, where no probe can follow; " \
	"start it without --use-largepages, opcache.huge_code_pages or a "    \
	"library that moves code to huge pages"

enum startup_verdict {
	STARTUP_OVER,
	STARTUP_GOING_ON,
	STARTUP_NOT_A_WORKER, /* See struct startup. Its title may yet change.
			       */
	STARTUP_UNSAFE,	      /* The problem says why, as for the next. */
	STARTUP_UNKNOWN,      /* gctrace lacked the means to find out. */
};

struct startup_question {
	const struct kernel *kernel;
	const struct plan *plan;
	const struct mapping_record *mapping; /* Any of the file's. */
	uint32_t tid;
	int64_t age;	 /* Of the program in this process. */
	bool known_over; /* As in a fork of a process that had started. */
};

enum startup_verdict startup_judge(const struct startup_question *question,
				   struct problem *problem);

/* Finds how far from the file's own addresses a process has loaded it. Returns
 * false if the process no longer maps that file. */
bool find_load_bias(const struct kernel *kernel, uint32_t tid,
		    const struct mapping_record *mapping,
		    const struct plan *plan, uint64_t *bias);
/* Whether the runtime's code at that address runs under Valgrind or its like.
 */
bool runs_translated(uint32_t tid, uint64_t code);
