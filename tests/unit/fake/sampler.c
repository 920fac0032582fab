/* Replaces kernel/sampler.c. No fake program has code that is sampled. */
#include "trace/kernel/sampler.h"

int sampler_watch(struct kernel *kernel, const struct process_key *process,
		  const struct code_range *ranges, size_t count,
		  struct problem *problem)
{
	(void)kernel;
	(void)process;
	(void)ranges;
	(void)count;
	return FAIL(problem, "the fake kernel has no timers");
}

void sampler_follow(struct kernel *kernel, const struct process_key *process)
{
	(void)kernel;
	(void)process;
}

bool sampler_read(const struct kernel *kernel,
		  const struct process_key *process,
		  struct sample_counts *counts)
{
	(void)kernel;
	(void)process;
	(void)counts;
	return false;
}

void sampler_forget(struct kernel *kernel, const struct process_key *process)
{
	(void)kernel;
	(void)process;
}
