/* The folders of trace/, put together. */
#pragma once

#include <limits.h>

#include "trace/instances/instance_table.h"
#include "trace/tracer.h"

struct layers_setup {
	struct event_base *base;
	const struct tracer_options *options;
	bool whole_host;
	void (*changed)(void *context); /* A layer may have queued a change. */
	void (*filling)(void *context); /* The ring of pauses wants draining. */
	void *context;
};

/* From the bottom. All zeroes before layers_open. */
struct layers {
	struct layers_setup setup;
	uint64_t run_id;
	char host[HOST_NAME_MAX + 1];
	struct analyser analyser;
	struct workers *workers;
	struct head_start *head_start;
	struct job preloading;
	struct kernel *kernel;
	struct prober *prober;
	struct file_table *files;
	struct process_table *processes;
	struct instance_table *instances;
};

/* Call it before the program has threads. */
int layers_open(struct layers *layers, const struct layers_setup *setup,
		struct problem *problem);
/* Ends every process's tracing, and begins to remove the probes. */
void layers_end(struct layers *layers, int64_t when);
/* Says whether it could: a worker that hangs needs what it was given. */
bool layers_close(struct layers *layers);

/* Call this often: it replaces the analyser's process if that has gone. */
void layers_keep_analyser(struct layers *layers);
/* Hands upward whatever the lower layers have queued. */
void layers_catch_up(struct layers *layers);
/* Whether the processes that were there at the start have their probes. */
bool layers_have_settled(const struct layers *layers, bool await_starts);
/* Whether a held process, which may be NULL, can go on. */
enum readiness layers_readiness(const struct layers *layers,
				const struct target *target);
