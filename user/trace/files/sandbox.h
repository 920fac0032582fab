/* Analyses a file in a process that can do nothing else: gctrace is root, and
 * any user can make it read any file by running it. */
#pragma once

#include "runtimes/analysis.h"

#define SANDBOX_SECONDS 8

/* Confines the calling process, writes the analysis to reply_fd, and exits. */
_Noreturn void sandbox_analyse(int file_fd, int reply_fd,
			       const struct analysis_request *request);

/* Drops privileges, caps time and memory, closes all but kept_fd, and forbids
 * every system call but those that allocate and that write to it. */
int sandbox_confine(int kept_fd, uint64_t mapped_bytes,
		    struct problem *problem);
