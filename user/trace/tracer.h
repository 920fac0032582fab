/* The live source: finds processes, probes their runtimes, and turns what the
 * kernel reports into events. */
#pragma once

#include <event2/event.h>

#include "base/sudo_user.h"
#include "base/text.h"
#include "model/event.h"
#include "runtimes/analysis.h"
#include "trace/kernel/procfs.h"
#include "trace/processes/process_table.h"

struct tracer_options {
	/* With neither of these, the whole host is traced. */
	pid_list pids;
	char **command;
	const struct sudo_user *run_as; /* For the command; may be NULL. */

	struct analysis_request wanted;
	struct process_filter filter;
	uint32_t ring_bytes;
	bool stacks;
	bool probe_files;
	bool survey; /* Find runtimes, but place no probes. */
};

struct tracer_listener {
	void (*event)(void *context, const struct gc_event *event);
	/* A batch of events is over. */
	void (*drained)(void *context);
	/* The last of the given processes, or the command, has exited. */
	void (*ended)(void *context);
	void *context;
};

struct tracer;

/* An event loop with what the tracer needs. Exits if there can be none. */
struct event_base *tracer_event_base(void);

/* Returns once the runtimes that are running now have their probes. Call it
 * before the program has threads. The options must outlive the tracer. */
struct tracer *tracer_new(struct event_base *base,
			  const struct tracer_options *options,
			  struct problem *problem);
/* Says what is traced, starts the command, and lets events flow. */
int tracer_start(struct tracer *tracer, const struct tracer_listener *listener,
		 struct problem *problem);
/* Brings everything up to date, for the end of an interval. */
void tracer_sync(struct tracer *tracer);
/* Delivers the last events, detaches every process, and removes the probes. */
void tracer_stop(struct tracer *tracer);
void tracer_free(struct tracer *tracer);

/* Passes a signal on to the command, if it still runs. */
void tracer_signal_command(struct tracer *tracer, int signal);
/* The command's exit status; -1 while it runs. */
int tracer_command_status(const struct tracer *tracer);
uint64_t tracer_probe_hits(const struct tracer *tracer,
			   uint64_t *in_bystanders);

/* A process with a runtime, or one that could not be examined. */
struct process_status {
	uint32_t pid;
	const char *command;
	const struct attributes *attributes;
	const char *path;    /* NULL if its files could not be listed. */
	const char *runtime; /* NULL if it could not be examined. */
	/* NULL then too, and for what untraceable.h names. */
	const struct plan *plan;
	const char *reason; /* NULL if it can be traced. */
	bool left_out;	    /* Its probes are hot, and were not asked for. */
	bool is_sampled;
	bool is_waiting; /* Nothing is wrong, but it has no probes yet. */
	bool is_repeat;	 /* The process has another file of that runtime. */
};

typedef void status_fn(void *context, const struct process_status *status);
void tracer_visit_statuses(const struct tracer *tracer, status_fn *visit,
			   void *context);
