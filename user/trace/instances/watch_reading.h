/* Takes one reading of an instance that is sampled: starts its samples if need
 * be, and reads the runtime's own totals. It reads the process's memory, which
 * can hang, so it runs on a worker thread. */
#pragma once

#include "runtimes/runtime.h"
#include "trace/kernel/kernel.h"

/* Asks whether a pause that was sampled still goes on. */
struct flag_question {
	uint64_t mark;
	struct gc_flag flag;
	bool is_over;
};

struct watch_reading {
	/* Filled in by the caller. */
	struct kernel *kernel;
	struct instance_key key;
	uint32_t tid;
	uint32_t slot;
	struct plan plan;
	struct mapping_record mapping;
	/* The collections whose pauses have been read, or UNKNOWN. */
	int64_t pauses_read;
	VECTOR(struct flag_question) questions;
	bool is_watched; /* The reading sets it, once it is. */

	enum count_result result;
	struct own_count count; /* These two are for COUNT_READ. */
	own_pause_list pauses;
	struct problem problem; /* Why it cannot be watched, or empty. */
};

void watch_reading_take(struct watch_reading *reading);
void watch_reading_free(struct watch_reading *reading);
