/* What discovery has found, in words. */
#pragma once

#include "trace/processes/process_table.h"

void findings_visit(const struct targets *targets, finding_fn *visit,
		    void *context);
/* Fails if no process named by -p, and no descendant, can be traced. */
int findings_check_roots(const struct targets *targets,
			 struct problem *problem);
/* The line that scripts wait for. */
void findings_announce(const struct targets *targets);
/* Says how many processes of hot runtimes are left out, if that has grown. */
void findings_tell_left_out(struct targets *targets);
