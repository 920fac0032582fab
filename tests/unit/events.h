/* Made-up processes and events. */
#pragma once

#include "model/aggregate.h"

static inline struct process *example_process(int64_t pid)
{
	struct process *process = process_new();

	process->pid = pid;
	process->host = "web1";
	process->runtime = "python";
	process->method = "code";
	process->version = xstrdup("3.11.2");
	process->command =
		xstrdup("/usr/bin/python3 /usr/bin/gunicorn app:app");
	return process;
}

static inline struct gc_event example_pause(struct process *process,
					    const char *generation, int64_t ns)
{
	struct gc_event event = gc_event_new(EVENT_PAUSE, process, 0, 0);

	event.generation = generation;
	event.collections = event.pauses = 1;
	event.total_ns = event.max_ns = ns;
	return event;
}
