/* The saved sources: recordings, snapshots and Ark's logs, told apart by their
 * content. They are streamed: memory grows with processes, never with rows. */
#pragma once

#include "base/log.h"
#include "model/report.h"

/* Further processes are pooled, in one for each runtime. */
#define MAX_REPORTED_PROCESSES 10000

struct input_request {
	char *const *paths; /* "-" is standard input. */
	size_t path_count;
	int64_t pid;			  /* UNKNOWN for every process. */
	struct report_listener *listener; /* May be NULL. */
};

/* Free the report whether or not this fails. */
int input_read(const struct input_request *request, struct report *report,
	       struct problem *problem);
void report_free(struct report *report);
