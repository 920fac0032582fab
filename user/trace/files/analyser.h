/* A helper process that forks a sandbox for each file. It is started before
 * gctrace has threads, BPF objects or anybody's command line, so a sandbox is
 * quick to make and inherits nothing. Since it outlives a gctrace that is
 * killed, it also removes the trace events that such a one leaves behind. */
#pragma once

#include <sys/types.h>

#include "runtimes/analysis.h"

struct analyser {
	pid_t pid;
	int socket;
};

/* run_id is that of the trace events, or 0 to leave tracefs alone. */
int analyser_start(struct analyser *analyser, uint64_t run_id,
		   struct problem *problem);
void analyser_stop(struct analyser *analyser);

/* Waits for the result, which is always well formed. Any thread may ask. */
void analyser_ask(const struct analyser *analyser, int file_fd,
		  uint64_t file_size, const struct analysis_request *request,
		  struct analysis *analysis);
