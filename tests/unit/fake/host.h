/* The fake host: what a test can make its processes do. The fake kernel reports
 * each action as the BPF programs would. */
#pragma once

#include "programs.h"

/* Tests number their PIDs from 1. gctrace sees them raised by PID_BASE, which
 * is above any real PID and so never the test's own. */
#define PID_BASE 5000000
#define MAX_PIDS 16

struct host_process {
	bool runs;
	struct process_key key;
	uint32_t parent;
	enum program program;
	bool in_pause;
	int64_t cpu_ns; /* Only its pauses use any. */
};

struct host {
	bool forks_inherit_probes;
	/* While one of these is set, its ring takes no record. */
	bool lifecycle_ring_full;
	bool pause_ring_full;
	/* Called once, just before gctrace next reads a CPU clock. */
	void (*before_cpu_reading)(void);
	struct host_process processes[MAX_PIDS];
};

extern struct host host;

/* Adds a process that has no parent, and reports nothing. */
void host_boot(int pid, enum program program);
void host_fork(int parent, int child);
void host_exec(int pid, enum program program);
void host_exit(int pid);

/* These two return whether the process had probes that saw the pause. */
bool host_pause(int pid, uint8_t generation, int64_t ns);
/* Begins a pause that the process's exec or exit will cut short. */
bool host_begin_pause(int pid);

/* Returns the running process that gctrace knows by that PID, or NULL. */
const struct host_process *host_find(uint32_t seen_pid);
/* Whether that process still runs the same program. */
bool host_runs(const struct process_key *key);
