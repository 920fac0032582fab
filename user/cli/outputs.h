/* The sinks that the options ask for, and the totals that feed them. */
#pragma once

#include "cli/options.h"
#include "output/sink.h"

/* Of the recording, with --rotate. */
struct rotation {
	struct sink *sink; /* NULL without the option. */
	int64_t bytes;
	int keep;
	int64_t bytes_at_start; /* From earlier runs, in the first file. */
};

struct outputs {
	struct aggregate aggregate;
	VECTOR(struct sink *) sinks;
	VECTOR(struct stream *) streams; /* Those that carry data. */
	struct stream *errors;
	struct stream *screen; /* One of those, for a full-screen view. */
	struct text snapshot_header;
	struct text event_header;
	int64_t began;
	struct rotation rotation;
	int forgotten; /* Processes, since the heap was last trimmed. */
	bool told_of_loss;
	bool run_has_ended;
};

/* Opening a named pipe waits for its reader, which must not happen with probes
 * and leases in place. This waits now, and keeps the reader until the end. */
void outputs_await_readers(const struct options *options);
int outputs_open(struct outputs *outputs, const struct options *options,
		 struct problem *problem);
/* From here on, messages too are queued, so that they cannot stall tracing. */
void outputs_begin(struct outputs *outputs);
/* Returns -1 if output was lost. */
int outputs_close(struct outputs *outputs, impatient_fn *impatient);

void outputs_add(struct outputs *outputs, const struct gc_event *event);
/* Queues the text so far. Call it often: it is also what frees the processes
 * that have ended, once there are many. */
void outputs_flush(struct outputs *outputs);
void outputs_end_interval(struct outputs *outputs);
void outputs_end_run(struct outputs *outputs, bool with_summary);
void outputs_reopen(struct outputs *outputs);
/* Whether every output has lost its reader or its device. If only some have,
 * it says so, once. */
bool outputs_are_gone(struct outputs *outputs);

bool messages_share_the_terminal(void);
