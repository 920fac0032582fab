#include "trace/instances/sampling.h"

#include <sys/param.h>

#include "base/units.h"
#include "trace/instances/startup.h"
#include "trace/kernel/sampler.h"

/* A share of fewer than these would be little better than a guess. */
#define SAMPLES_FOR_A_FIRST_FIGURE 20
/* So much CPU time should have given about 100 samples. */
#define LONGEST_WITHOUT_A_SAMPLE (2 * SECOND)
#define MAX_FILES (MAX_SAMPLED_RANGES / MAX_PLAN_RANGES)

void sampling_stop(struct sampling *sampling, struct kernel *kernel,
		   const struct process_key *process)
{
	if (sampling->is_on)
		sampler_forget(kernel, process);
	sampling->is_on = false;
}

static const struct plan *plan_of_runtime(const struct mapped_file *mapped,
					  uint32_t runtime)
{
	const struct plan *plan = file_plan(mapped->file);

	return plan && plan->runtime == runtime ? plan : NULL;
}

void sampling_prepare(struct sampling *sampling, const struct subject *subject,
		      const struct instance *instance,
		      struct sampling_start *start, counter_list *sample)
{
	struct kernel *kernel = subject->table->setup.kernel;
	const struct instance_key *key = &instance->key;
	size_t files = 0;

	VECTOR_FOREACH(mapped, &subject->target->files)
		files += plan_of_runtime(mapped, key->runtime) != NULL;
	if (sampling->has_failed ||
	    (sampling->is_on && files == sampling->files))
		return;
	sampling_report(sampling, subject, key, subject->cpu_ns, sample);
	sampling_stop(sampling, kernel, &key->process);
	if (sampling->has_failed)
		return;
	VECTOR_FOREACH(mapped, &subject->target->files) {
		const struct plan *plan = plan_of_runtime(mapped, key->runtime);

		if (plan)
			VECTOR_PUSH(&start->files,
				    ((struct sampled_file){ *plan,
							    mapped->mapping }));
	}
}

/* Returns false if the process no longer maps the file. */
static bool place_ranges(struct sampled_file *file, const struct kernel *kernel,
			 uint32_t tid, struct code_range *ranges, size_t *count)
{
	uint64_t bias;

	if (!find_load_bias(kernel, tid, &file->mapping, &file->plan, &bias))
		return false;
	for (size_t i = 0; i < MAX_PLAN_RANGES; i++) {
		struct code_range range = file->plan.gc_code[i];

		range.start += bias;
		if (range.size)
			ranges[(*count)++] = range;
	}
	return true;
}

static int check_files(const struct sampling_start *start,
		       struct problem *problem)
{
	if (start->files.count > MAX_FILES)
		return FAIL(problem, "over %d of its files hold a collector",
			    MAX_FILES);
	VECTOR_FOREACH(file, &start->files)
		if (!file->plan.gc_code[0].size)
			return FAIL(problem, "its collector's functions are "
					     "not those that gctrace knows");
	return 0;
}

void sampling_start_run(struct sampling_start *start, struct kernel *kernel,
			const struct process_key *process, uint32_t tid)
{
	struct code_range ranges[MAX_SAMPLED_RANGES];
	size_t count = 0;

	if (!start->files.count || check_files(start, &start->problem))
		return;
	VECTOR_FOREACH(file, &start->files) {
		file->mapping.process = *process;
		if (!place_ranges(file, kernel, tid, ranges, &count))
			return;
	}
	start->has_begun =
		!sampler_watch(kernel, process, ranges, count, &start->problem);
}

static void give_up(struct sampling *sampling, const struct subject *subject,
		    const char *reason)
{
	sampling->has_failed = true;
	if (!subject->table->told_of_no_sampling)
		log_line("GC's CPU time is left out for pid %u, and for any "
			 "other whose stacks cannot be sampled: %s",
			 subject->key.pid, reason);
	subject->table->told_of_no_sampling = true;
}

void sampling_start_done(struct sampling *sampling,
			 const struct subject *subject,
			 const struct sampling_start *start, int64_t cpu_ns)
{
	if (start->has_begun)
		*sampling = (struct sampling){
			.is_on = true,
			.has_reported = sampling->has_reported,
			.files = start->files.count,
			.cpu_ns = cpu_ns,
		};
	else if (*start->problem.text && cpu_ns != UNKNOWN)
		give_up(sampling, subject, start->problem.text);
}

static uint64_t total_of(const struct sample_counts *counts)
{
	uint64_t total = counts->others;

	for (size_t part = 0; part < MAX_SAMPLED_PARTS; part++)
		total += counts->parts[part];
	return total;
}

/* Shares the CPU time out as the new samples fell. */
static void add_shares(const struct sample_counts *now,
		       const struct sample_counts *before,
		       const struct counter_defs *parts, int64_t used_ns,
		       counter_list *sample)
{
	double each_ns =
		(double)used_ns / (double)(total_of(now) - total_of(before));
	int64_t gc_ns = 0;

	for (size_t i = 0; i < MIN(parts->count, MAX_SAMPLED_PARTS); i++) {
		uint64_t hits = now->parts[i] - before->parts[i];
		int64_t part_ns = (int64_t)(each_ns * (double)hits);

		if (part_ns)
			sample_add(sample, parts->items[i], part_ns);
		gc_ns += part_ns;
	}
	sample_add(sample, &counter_gc_cpu_est, gc_ns);
	sample_add(sample, &counter_process_cpu, used_ns);
}

void sampling_report(struct sampling *sampling, const struct subject *subject,
		     const struct instance_key *key, int64_t cpu_ns,
		     counter_list *sample)
{
	struct kernel *kernel = subject->table->setup.kernel;
	int64_t used_ns = cpu_ns - sampling->cpu_ns;
	struct sample_counts counts;
	uint64_t taken;

	if (!sampling->is_on || used_ns <= 0 ||
	    !sampler_read(kernel, &key->process, &counts))
		return;
	/* The reading that began it could not read the clock. */
	if (sampling->cpu_ns == UNKNOWN) {
		sampling->counts = counts;
		sampling->cpu_ns = cpu_ns;
		return;
	}
	taken = total_of(&counts) - total_of(&sampling->counts);
	if (!taken && used_ns >= LONGEST_WITHOUT_A_SAMPLE) {
		sampling_stop(sampling, kernel, &key->process);
		give_up(sampling, subject,
			"the kernel gave no samples; "
			"kernel.perf_event_max_stack "
			"may be 0, or the process's busy threads are pinned "
			"to CPUs that its first thread cannot use");
	}
	if (taken < (sampling->has_reported ? 1 : SAMPLES_FOR_A_FIRST_FIGURE))
		return;
	add_shares(&counts, &sampling->counts,
		   &runtimes[key->runtime]->measures.sampled_parts, used_ns,
		   sample);
	sampling->has_reported = true;
	sampling->counts = counts;
	sampling->cpu_ns = cpu_ns;
}
