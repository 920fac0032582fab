/* A helper process that forks a sandbox for each file. It is started before
 * gctrace has threads, BPF objects or anybody's command line, so a sandbox is
 * quick to make and inherits nothing. Since it outlives a gctrace that is
 * killed, it also removes the trace events that such a one leaves behind. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "runtimes/analysis.h"

/* Its name in ps, and the argv[0] with which gctrace starts it again. */
#define ANALYSER_NAME "gctrace-helper"

struct analyser {
	pid_t pid; /* -1 while there is none. */
	int socket;
	/* The helper's end. It stays open here too, so that requests outlast a
	 * helper that is killed, and the next one takes no new descriptor. */
	int served;
	uint64_t run_id;
	int64_t next_restart;
	atomic_int restart_error; /* The errno, while there is no helper. */
};

/* run_id is that of the trace events, or 0 to leave tracefs alone. */
int analyser_start(struct analyser *analyser, uint64_t run_id,
		   struct problem *problem);
/* Call this often. Says whether the helper had gone, and now has a new pid. */
bool analyser_restart_if_gone(struct analyser *analyser);
/* The main function of a helper that was started again. */
int analyser_main(int argc, char **argv);
void analyser_stop(struct analyser *analyser);

/* Waits for the result, which is always well formed. Any thread may ask. */
void analyser_ask(const struct analyser *analyser, int file_fd,
		  uint64_t file_size, const struct analysis_request *request,
		  struct analysis *analysis);
