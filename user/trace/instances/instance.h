/* One runtime in one process, as the kernel reports on it. Turns records and
 * overflow totals into events. */
#pragma once

#include "model/process.h"
#include "trace/files/file_table.h"

/* Where events go, and what is the same in all of them. */
struct reporter {
	void (*deliver)(void *context, const struct gc_event *event);
	void *context;
	const char *host;
	int64_t wall_offset; /* Of CLOCK_MONOTONIC; kept fresh. */
};

struct description {
	int64_t started;
	const char *command;
	const struct attributes *attributes;
	uint32_t parent;
	const char *version;
};

/* Where the last look at the cost of its probes stood. */
struct cost_mark {
	uint64_t hits;
	int64_t cpu_ns;
	bool warned;
};

struct instance {
	struct instance_key key;
	struct file *file;
	/* NULL until it is announced. Until then, all else is dropped. */
	struct process *process;
	int64_t began;
	int64_t ended;	   /* 0 while it goes on. */
	uint64_t received; /* Records from the ring. */
	/* The totals as last read; NULL until a pause is lost. */
	struct overflow_totals *overflows;
	struct cost_mark cost;

	struct auditor *auditor; /* NULL if it is not audited. */
	bool probed_from_birth;
	struct watcher *watcher; /* NULL unless it is sampled. */
	bool is_uncounted; /* It is sampled, and its runtime keeps no count. */
	struct gauge *gauge; /* NULL until it is announced. */

	/* These are NULL until --stacks or --garbage needs them. */
	struct stack_namer *namer;
	struct garbage_tally *garbage;

	bool from_start;
	bool being_polled;
	int64_t next_poll;
	void *memo; /* The runtime's, from poll to poll. */
};

void instance_free(struct instance *instance);

/* Announces it, or says what has changed in its description. */
void instance_describe(struct instance *instance,
		       const struct reporter *reporter,
		       const struct description *description);
void instance_add_record(struct instance *instance,
			 const struct reporter *reporter,
			 const struct pause_record *record);
/* Reports losses and failed checks, and notes a pause in progress. */
void instance_read_state(struct instance *instance,
			 const struct reporter *reporter,
			 const struct instance_state *state, int64_t now);
void instance_add_sample(struct instance *instance,
			 const struct reporter *reporter,
			 const counter_list *counters, int64_t now);
/* For an instance that is sampled: collections, and the time of short pauses.
 */
void instance_add_estimate(struct instance *instance,
			   const struct reporter *reporter, size_t generation,
			   int64_t collections, int64_t paused_ns, int64_t now);
/* A sample with the two counters of one type of garbage. */
void instance_add_garbage(struct instance *instance,
			  const struct reporter *reporter, const char *type,
			  const struct counter counters[2], int64_t now);
/* The last events. The state is NULL if no probe was ever hit. */
void instance_close(struct instance *instance, const struct reporter *reporter,
		    const struct instance_state *state);
