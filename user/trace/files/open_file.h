/* A mapped file that gctrace holds open. Each step here can hang with the
 * file's file system, so all of it is for worker threads. */
#pragma once

#include <sys/stat.h>

#include "runtimes/analysis.h"
#include "trace/files/analyser.h"
#include "trace/kernel/probes.h"

struct held_file {
	int fd; /* -1 when it is not held. */
	bool leased;
	struct probes probes;
	char *path; /* As the process knows it; for messages only. */
	/* Kept once the file is let go, for as long as it is unchanged. */
	struct analysis *analysis;
	struct timespec changed;
	uint64_t size;
};

struct hold_request {
	struct kernel *kernel;
	const struct analyst *analyst;
	struct analysis_request wanted;
	uint32_t tid;
	struct mapping_record mapping;
};

enum hold_result {
	HOLD_OPEN, /* It has a plan, and is held. */
	HOLD_NO_RUNTIME,
	HOLD_REFUSED,  /* For good. */
	HOLD_BLOCKED,  /* For now, or through this process. */
	HOLD_LEFT_OUT, /* Its probes are hot, and nobody asked for them. */
	HOLD_GONE,     /* The process or its mapping went first. */
};

/* Opens and analyses it. The problem says why it was refused or blocked. */
enum hold_result held_file_open(struct held_file *file,
				const struct hold_request *request,
				struct problem *problem);
/* Takes a lease if it can, and places the probes, unless they are hot ones that
 * go in single processes. Lets go if that fails. */
enum hold_result held_file_probe(struct held_file *file,
				 const struct hold_request *request,
				 struct prober *prober, uint32_t slot,
				 struct problem *problem);
/* Whether somebody is waiting to write to it. This one never hangs. */
bool held_file_lease_broken(const struct held_file *file);
void held_file_release(struct held_file *file);
