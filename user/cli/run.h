/* One tracing run, from its options to its exit status. */
#pragma once

#include <unistd.h>

#include "cli/exporter.h"
#include "cli/outputs.h"

struct run;

/* What takes over the terminal, and the messages, for the length of a run. */
struct display {
	/* The outputs are open, and no event has come yet. */
	int (*open)(struct run *run, struct problem *problem);
	void (*begin)(struct run *run);
	/* After the last event, or after a failure at any step. */
	void (*close)(struct run *run);
};

struct run {
	struct options options;
	const struct display *display; /* May be NULL. */

	struct outputs outputs;
	struct exporter exporter;
	struct event_base *base;
	struct tracer *tracer;
	struct event *signals;
	struct event *interval;
	struct event *duration;
	bool had_terminal[STDERR_FILENO + 1];
	int64_t deadline;
	bool signalled;
};

/* Takes a run that has its options, and returns the exit status. The run must
 * be static: a hung thread may outlive this call. */
int run_to_its_end(struct run *run);
