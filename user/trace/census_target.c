#include "trace/census_target.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/kernel/procfs.h"

static int explain(int error, struct problem *problem)
{
	if (error == ENOENT || error == ESRCH)
		return FAIL(problem, "there is no such process, or it is the "
				     "kernel's; check the id with ps");
	return FAIL(problem, "%s%s", strerror(error),
		    error == EACCES || error == EPERM ?
			    "; run gctrace with sudo, or with CAP_SYS_PTRACE" :
			    "");
}

/* Returns 0 or a negative errno. */
static int analyse_file(const struct census_target *target,
			const struct file_mapping *file,
			const struct analyser *analyser,
			struct analysis *analysis)
{
	int fd = process_space_open_file(&target->process, file);
	struct stat status;

	if (fd < 0)
		return fd;
	analyser_ask(analyser, fd,
		     fstat(fd, &status) ? 0 : (uint64_t)status.st_size,
		     &(struct analysis_request){ .runtimes = ALL_RUNTIMES,
						 .for_census = true },
		     analysis);
	close(fd);
	return 0;
}

/* A program may have several runtimes, so a refusal does not end the search. */
static int find_runtime(struct census_target *target,
			const struct analyser *analyser,
			struct problem *problem)
{
	bool has_reason = false;

	problem_set(problem, "it runs neither CPython nor CRuby; if it is a "
			     "wrapper, name the process that it started");
	VECTOR_FOREACH(file, &target->process.files) {
		struct analysis analysis;
		int error;

		if (file->offset)
			continue;
		error = analyse_file(target, file, analyser, &analysis);
		if (error && error != -ENODEV && !has_reason)
			explain(-error, problem);
		if (error || analysis.verdict == VERDICT_NO_RUNTIME)
			continue;
		if (analysis.verdict == VERDICT_ACCEPTED &&
		    runtimes[analysis.plan.runtime]->census.take) {
			target->plan = analysis.plan;
			target->load_bias =
				file->start - analysis.plan.first_address;
			return 0;
		}
		*problem = analysis.reason;
		has_reason = true;
	}
	return -1;
}

int census_target_open(struct census_target *target, uint32_t pid,
		       const struct analyser *analyser, struct problem *problem)
{
	int error;

	*target = (struct census_target){ .pid = procfs_process_of(pid) };
	error = process_space_open(&target->process, pid);
	/* A first thread that has exited shows no memory, though others run. */
	if (error == -ESRCH && (pid = procfs_other_thread(pid))) {
		process_space_close(&target->process);
		error = process_space_open(&target->process, pid);
	}
	if (error)
		return explain(-error, problem);
	heap_open(&target->heap, &target->process.space);
	return find_runtime(target, analyser, problem);
}

int census_target_count(struct census_target *target, bool wants_holders,
			struct census *census, struct problem *problem)
{
	const struct runtime *runtime = runtimes[target->plan.runtime];
	struct census_query query = { { .plan = &target->plan,
					.memory = &target->heap.reader,
					.load_bias = target->load_bias },
				      &target->heap,
				      wants_holders };
	int failed;

	census->pid = target->pid;
	census->runtime = runtime->name;
	census->command = procfs_command(target->process.tid);
	memcpy(census->version, target->plan.version, sizeof(census->version));
	heap_forget(&target->heap);
	failed = runtime->census.take(&query, census, problem);
	census->scanned_bytes = target->heap.scanned_bytes;
	census->swapped_bytes = target->heap.swapped_bytes;
	if (process_space_has_ended(&target->process))
		return FAIL(problem, "it ended, or ran another program, before "
				     "the census was complete");
	return failed;
}

void census_target_close(struct census_target *target)
{
	heap_close(&target->heap);
	process_space_close(&target->process);
}
