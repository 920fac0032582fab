/* Which processes are traced, and why others are not, in words. */
#pragma once

#include "trace/instances/instance_table.h"
#include "trace/tracer.h"

struct status {
	const struct tracer_options *options;
	const struct process_table *processes;
	const struct instance_table *instances;
	bool whole_host;
	size_t left_out_told;
};

void status_visit(const struct status *status, status_fn *visit, void *context);
/* Fails if no process named by -p, and no descendant, can be traced. */
int status_check_roots(const struct status *status, struct problem *problem);
/* The line that scripts wait for. */
void status_announce(const struct status *status);
/* Says how many processes of hot runtimes are left out, if that has grown. */
void status_tell_left_out(struct status *status);
