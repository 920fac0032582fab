#include "trace/instances/placement.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/shortage.h"

#define WATCH_UNTIL_AGE (3 * MILLISECOND)
#define HURRY 15 /* Steps of niceness. */
#define BETWEEN_LOOKS (50 * MICROSECOND)

/* A change of protection can split a mapping, which renames it in map_files.
 * Returns 0 or a negative errno. */
static int find_mapping_again(struct placement *placement)
{
	const struct probe_request *request = &placement->request;
	mapping_list mappings = { 0 };
	int error =
		kernel_list_mappings(placement->kernel, request->process.pid,
				     request->tid, &mappings);
	bool found = false;

	VECTOR_FOREACH(mapping, &mappings) {
		if (found || !mapping->executable ||
		    memcmp(&mapping->file, &placement->mapping.file,
			   sizeof(mapping->file)) != 0)
			continue;
		placement->mapping = *mapping;
		found = true;
	}
	VECTOR_FREE(&mappings);
	return found ? 0 : error ?: -ENOENT;
}

static enum open_result open_mapped(struct placement *placement)
{
	return open_file_of(placement->kernel, placement->request.tid,
			    &placement->mapping, &placement->file,
			    &placement->problem);
}

/* If gctrace cannot find out, the problem says why. */
static bool has_gone(struct placement *placement)
{
	errno = 0;
	return !kernel_still_runs(placement->kernel,
				  &placement->request.process,
				  placement->request.tid) &&
	       !explain_shortage(errno, &placement->problem);
}

/* A mapping that a process still has, long after its start, must be hidden from
 * us in /proc. */
static enum open_result open_again(struct placement *placement)
{
	int error = find_mapping_again(placement);
	enum open_result result;

	if (error)
		return explain_shortage(-error, &placement->problem) ?
			       OPEN_BLOCKED :
			       OPEN_GONE;
	free(placement->file.path);
	result = open_mapped(placement);
	if (result != OPEN_GONE || placement->age < SLOWEST_START)
		return result;
	explain_open_failure(EACCES, &placement->problem);
	return has_gone(placement) ? OPEN_GONE : OPEN_BLOCKED;
}

static enum placement_result open_as_analysed(struct placement *placement)
{
	enum open_result result = open_mapped(placement);
	const struct file_stamp *stamp = &placement->file.stamp;

	if (result == OPEN_GONE)
		result = open_again(placement);
	if (result == OPEN_GONE)
		return PLACEMENT_TOO_EARLY;
	if (result != OPEN_OK)
		return PLACEMENT_BLOCKED;
	if (!(placement->file_in_use ?
		      stamps_show_same_content :
		      stamps_are_equal)(stamp, &placement->analysed))
		return PLACEMENT_FILE_CHANGED;
	return open_file_guard(&placement->file, false, &placement->problem) ?
		       PLACEMENT_BLOCKED :
		       PLACEMENT_DONE;
}

/* The kernel takes a bare PID, so make sure that it still means the
 * program that was judged. */
static enum placement_result place(struct placement *placement)
{
	errno = 0;
	if (!kernel_still_runs(placement->kernel, &placement->request.process,
			       placement->request.tid))
		return explain_shortage(errno, &placement->problem) ?
			       PLACEMENT_BLOCKED :
			       PLACEMENT_TOO_EARLY;
	placement->request.file_fd = placement->file.fd;
	placement->request.mount = placement->mapping.mount;
	placement->probes = probes_place(placement->prober, &placement->request,
					 &placement->problem);
	if (!placement->probes)
		return has_gone(placement) ? PLACEMENT_TOO_EARLY :
					     PLACEMENT_BLOCKED;
	return PLACEMENT_DONE;
}

static bool is_watched(const struct placement *placement)
{
	return placement->request.urgent && !placement->request.crowded &&
	       placement->age < WATCH_UNTIL_AGE;
}

/* A new program leaves its loader within a millisecond or so, and may collect
 * one more later. Waiting for that here saves two wakeups of a thread for each
 * look, any of which can land behind the program itself. */
static enum startup_verdict judge(struct placement *placement)
{
	struct startup_question question = {
		placement->kernel,   placement->request.plan,
		&placement->mapping, placement->request.tid,
		placement->age,	     placement->has_started,
	};
	int64_t limit =
		is_watched(placement) ?
			clock_monotonic() + WATCH_UNTIL_AGE - placement->age :
			0;
	enum startup_verdict verdict;

	while ((verdict = startup_judge(&question, &placement->problem)) ==
		       STARTUP_GOING_ON &&
	       clock_monotonic() < limit)
		sleep_for(BETWEEN_LOOKS);
	return verdict;
}

static enum placement_result attempt(struct placement *placement)
{
	enum startup_verdict verdict = judge(placement);
	enum placement_result result;

	if (verdict == STARTUP_GOING_ON)
		return PLACEMENT_TOO_EARLY;
	if (verdict == STARTUP_NOT_A_WORKER)
		return PLACEMENT_NOT_A_WORKER;
	if (verdict == STARTUP_UNSAFE)
		return PLACEMENT_REFUSED;
	if (verdict == STARTUP_UNKNOWN)
		return PLACEMENT_BLOCKED;
	if (!placement->prober)
		return PLACEMENT_DONE;
	result = open_as_analysed(placement);
	return result == PLACEMENT_DONE ? place(placement) : result;
}

/* The scheduler often puts a worker on the new program's own CPU. At the same
 * priority it would then wait for a whole tick between its looks. A priority
 * belongs to the one thread, and raising it needs CAP_SYS_NICE. */
void placement_run(struct placement *placement)
{
	int niceness = getpriority(PRIO_PROCESS, 0);
	bool hurried = is_watched(placement) &&
		       !setpriority(PRIO_PROCESS, 0, niceness - HURRY);

	placement->file.fd = -1;
	placement->result = attempt(placement);
	if (hurried)
		setpriority(PRIO_PROCESS, 0, niceness);
}
