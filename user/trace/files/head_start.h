/* Analyses the files of the processes that -p names while the BPF programs
 * load, which is before gctrace can list any process the usual way. It only
 * saves time: a file that it has not reached is analysed as any other. */
#pragma once

#include "trace/files/analyser.h"
#include "trace/kernel/procfs.h"
#include "trace/workers.h"

struct head_start;

/* NULL without pids, which head_start_free and head_start_take accept. */
struct head_start *head_start_new(struct workers *workers,
				  const struct analyser *analyser,
				  const struct analysis_request *request,
				  const pid_list *pids);
/* Call it once the workers have ended. */
void head_start_free(struct head_start *head_start);

/* For a worker. Says whether there is an analysis of that open file, and waits
 * for one that has begun. No further one begins after this. */
bool head_start_take(struct head_start *head_start, int file_fd,
		     struct analysis *analysis);
/* For a worker. The first plan that is made, or NULL if there will be none. */
const struct plan *head_start_await_plan(struct head_start *head_start);
