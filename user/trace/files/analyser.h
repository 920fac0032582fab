/* A helper process that forks a sandbox for each file. It is started before
 * gctrace has threads, BPF objects or anybody's command line, so a sandbox is
 * quick to make and inherits nothing. */
#pragma once

#include <sys/types.h>

#include "runtimes/analysis.h"

struct analyst {
	pid_t pid;
	int socket;
};

int analyst_start(struct analyst *analyst, struct problem *problem);
void analyst_stop(struct analyst *analyst);

/* Waits for the result, which is always well formed. Any thread may ask. */
void analyst_ask(const struct analyst *analyst, int file_fd, uint64_t file_size,
		 const struct analysis_request *request,
		 struct analysis *analysis);
