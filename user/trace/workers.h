/* Threads for whatever touches a target's files or memory, since FUSE and NFS
 * can hang. Each user has a queue and a share of the threads, so that one who
 * hangs theirs holds up nobody else. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/units.h"

#define JOB_DEADLINE (10 * SECOND)
/* The owner of jobs that must not queue behind anybody's: those that
 * remove probes, or put deferred ones in place. */
#define OWNER_TRACER UINT32_MAX
/* The owner of those that only save time, before any process's user is known.
 */
#define OWNER_HEAD_START (UINT32_MAX - 1)

struct job {
	uint32_t owner;
	void (*run)(struct job *job); /* On a worker's thread. */
	/* On the event loop. A job that passes its deadline is no longer waited
	 * for, and is done if it ever returns. Both are optional. */
	void (*late)(struct job *job);
	void (*done)(struct job *job);

	TAILQ_ENTRY(job) queue_link;
	TAILQ_ENTRY(job) running_link;
	struct lane *lane;
	int64_t started;
	bool overdue;
};

struct workers;

/* after_jobs is called whenever some jobs' `done` or `late` have run. */
struct workers *workers_new(struct event_base *base,
			    void (*after_jobs)(void *context), void *context);
/* Waits for the removal of probes, and briefly for other jobs. Says whether
 * they all ended. If not, they keep this and all that they use alive. */
bool workers_free(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);
/* Whether any job is running that is not yet overdue. */
bool workers_busy(const struct workers *workers);
void workers_check_deadlines(struct workers *workers);
/* Completes jobs, outside the event loop, until none is busy or time is up. */
void workers_wait(struct workers *workers, int64_t most_ns);
