/* GC's CPU time by samples of a process's stacks (kernel/sampler.h). The share
 * of the samples that fell in GC is applied to the CPU time that the process
 * used meanwhile. Time that was not sampled is in neither figure. */
#pragma once

#include "trace/instances/subject.h"

/* All zeroes is a process that is not sampled yet. */
struct sampling {
	bool is_on;
	bool has_failed; /* It is not tried again. */
	bool has_reported;
	size_t files;	/* Those whose code the sampler knows. */
	int64_t cpu_ns; /* These two are as last reported. */
	struct sample_counts counts;
};

struct sampled_file {
	struct plan plan;
	struct mapping_record mapping;
};

/* What a worker needs in order to start the sampling, and how that went. */
struct sampling_start {
	VECTOR(struct sampled_file) files; /* Empty if nothing is to start. */
	bool has_begun;
	struct problem problem; /* Empty if the process has merely gone. */
};

/* Fills in `start`, if the sampling is off or the process has a new file. */
void sampling_prepare(struct sampling *sampling, const struct subject *subject,
		      const struct instance *instance,
		      struct sampling_start *start, counter_list *sample);
/* For a worker thread. */
void sampling_start_run(struct sampling_start *start, struct kernel *kernel,
			const struct process_key *process, uint32_t tid);
/* Takes the outcome. `cpu_ns` is the process's CPU time just after the run. */
void sampling_start_done(struct sampling *sampling,
			 const struct subject *subject,
			 const struct sampling_start *start, int64_t cpu_ns);

/* Adds GC's CPU time, its parts and the process's, once there are samples. */
void sampling_report(struct sampling *sampling, const struct subject *subject,
		     const struct instance_key *key, int64_t cpu_ns,
		     counter_list *sample);
void sampling_stop(struct sampling *sampling, struct kernel *kernel,
		   const struct process_key *process);
