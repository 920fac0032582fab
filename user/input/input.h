/* The saved sources: recordings, snapshots and Ark's logs, told apart by their
 * content. They are streamed: memory grows with processes, never with rows. */
#pragma once

#include "base/log.h"
#include "input/window.h"
#include "model/filter.h"
#include "model/report.h"

/* Beyond this many processes, each workload gets only a few more of its own, up
 * to twice this many in all. The rest are added up, as one for each runtime. */
#define MAX_REPORTED_PROCESSES 10000

/* All zeroes chooses everything. */
struct input_choice {
	VECTOR(uint32_t) pids;
	bool without_descendants;
	uint32_t runtimes; /* A bit for each. */
	struct process_filter filter;
	struct when since, until;
	bool redact; /* Workloads take the place of command lines. */
};

struct input_request {
	char *const *paths; /* "-" is standard input. */
	size_t path_count;
	struct report_listener *listener; /* May be NULL. */
	struct input_choice choice;
};

/* Free the report whether or not this fails. */
int input_read(const struct input_request *request, struct report *report,
	       struct problem *problem);
void report_free(struct report *report);
