/* Takes one reading for an instance's audit: the runtime's own count, and the
 * probes' count on either side of it. It reads the process's memory, which can
 * hang, so it runs on a worker thread. */
#pragma once

#include "model/audit.h"
#include "runtimes/runtime.h"
#include "trace/kernel/kernel.h"

/* One of the process's files that holds the instance's runtime. */
struct counted_file {
	struct plan plan;
	struct mapping_record mapping;
};

struct count_reading {
	/* Filled in by the caller. */
	struct kernel *kernel;
	struct instance_key key;
	uint32_t tid;
	VECTOR(struct counted_file) files;

	enum count_result result;
	struct audit_reading reading; /* These two are for COUNT_READ. */
	bool first_thread_only;
};

/* Also tells BPF where the count is, for the process's forks and its exit. */
void count_reading_take(struct count_reading *request);

/* The collections that the probes have seen, of those that the runtime's count
 * covers. */
int64_t probed_collections(const struct instance_state *state,
			   bool first_thread_only);
/* How far the two counts can be apart while one thread is collecting. */
int64_t slack_of(const struct runtime *runtime);
