/* Samples the stacks of watched processes, to see where their CPU time goes.
 *
 * The timers belong to CPUs and not to threads. So every thread is covered
 * whenever it starts, a process carries nothing of the sampler's and pays
 * nothing at a context switch, and there is at most one descriptor for each
 * CPU. The timers run only while some process is watched. */
#pragma once

#include "trace/kernel/kernel.h"

/* Each that succeeds needs a sampler_forget. The counts start from 0. The first
 * loads a BPF program, so this is for worker threads. */
int sampler_watch(struct kernel *kernel, const struct process_key *process,
		  const struct code_range *ranges, size_t count,
		  struct problem *problem);
/* Starts the timers of any CPUs that a watched process has been given since. */
void sampler_follow(struct kernel *kernel, const struct process_key *process);
bool sampler_read(const struct kernel *kernel,
		  const struct process_key *process,
		  struct sample_counts *counts);
void sampler_forget(struct kernel *kernel, const struct process_key *process);
