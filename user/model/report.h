/* Everything that a set of saved files holds, added up by process. */
#pragma once

#include "model/pool.h"

enum source_kind {
	SOURCE_RECORDING,
	SOURCE_LOG,
	SOURCE_SNAPSHOTS
};

struct source {
	const char *name; /* Its path, or "standard input". */
	enum source_kind kind;
	int64_t rows;
	int64_t unparsed; /* Lines of a log that look like a collection's. */
};

/* One row of a snapshot file. */
struct snapshot {
	const struct process *process;
	int64_t time; /* The interval's end. */
	int64_t interval_ns;
	const struct stats *stats; /* With no pauses if the process was idle. */
};

/* Sees the rows as they are read, after they have been added to their
 * process's `run`. Each function is optional. */
struct report_listener {
	void (*source)(struct report_listener *listener,
		       const struct source *source);
	void (*event)(struct report_listener *listener,
		      const struct gc_event *event);
	void (*snapshot)(struct report_listener *listener,
			 const struct snapshot *snapshot);
};

struct report {
	VECTOR(struct source) sources;
	process_vector processes; /* The longest pause first. */
	pool_list pools;
	process_vector outside; /* Of the window. A listener may know them. */
	/* When the first and the last row were written, whatever the window. */
	int64_t first_time;
	int64_t last_time;
	struct names_pool *names; /* All that the processes borrow. */
};
