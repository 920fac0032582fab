#include "trace/files/open_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/kernel/diagnose.h"
#include "trace/kernel/procfs.h"

static bool same_moment(const struct timespec *one,
			const struct timespec *other)
{
	return one->tv_sec == other->tv_sec && one->tv_nsec == other->tv_nsec;
}

/* Maps the file to see what the kernel puts behind it, as uprobes will. */
static bool look_behind(int fd, const struct kernel *kernel,
			struct mapping_record *found)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	mapping_list own = { 0 };
	bool seen = false;

	if (page == MAP_FAILED)
		return false;
	kernel_list_mappings(kernel, (uint32_t)getpid(), (uint32_t)getpid(),
			     &own);
	munmap(page, 1);
	VECTOR_FOREACH(mapping, &own) {
		if (mapping->start == (uintptr_t)page) {
			*found = *mapping;
			seen = true;
		}
	}
	VECTOR_FREE(&own);
	return seen;
}

static enum hold_result analyse_if_changed(struct held_file *file,
					   const struct hold_request *request,
					   struct problem *problem)
{
	struct stat status;

	if (fstat(file->fd, &status)) {
		explain_open_failure(errno, problem);
		return HOLD_BLOCKED;
	}
	if (!file->analysis || !same_moment(&status.st_ctim, &file->changed)) {
		if (!file->analysis)
			file->analysis = xcalloc(1, sizeof(*file->analysis));
		file->changed = status.st_ctim;
		file->size = (uint64_t)status.st_size;
		analyst_ask(request->analyst, file->fd, file->size,
			    &request->wanted, file->analysis);
	}
	*problem = file->analysis->reason;
	if (file->analysis->verdict == VERDICT_ACCEPTED)
		return HOLD_OPEN;
	if (file->analysis->verdict == VERDICT_REFUSED)
		return HOLD_REFUSED;
	if (file->analysis->verdict == VERDICT_NO_RUNTIME)
		return HOLD_NO_RUNTIME;
	/* A busy disk or a lack of memory may be to blame. */
	file->changed = (struct timespec){ 0 };
	return HOLD_BLOCKED;
}

/* After overlayfs has copied a file up, even map_files leads to the copy. */
static enum hold_result confirm_identity(const struct held_file *file,
					 const struct hold_request *request,
					 struct problem *problem)
{
	struct mapping_record behind;

	if (look_behind(file->fd, request->kernel, &behind) &&
	    !memcmp(&behind.file, &request->mapping.file, sizeof(behind.file)))
		return HOLD_OPEN;
	problem_set(problem, "the file that it runs has been replaced, and the "
			     "old one cannot be reached; restart the process");
	return HOLD_BLOCKED;
}

enum hold_result held_file_open(struct held_file *file,
				const struct hold_request *request,
				struct problem *problem)
{
	char *path = procfs_mapped_path(request->tid, &request->mapping);
	int fd = procfs_open_mapped(request->tid, &request->mapping, path);
	enum hold_result result;

	if (path)
		string_replace(&file->path, path);
	free(path);
	if (fd == -ENOENT || fd == -ESRCH)
		return HOLD_GONE;
	if (fd == -ENODEV)
		return HOLD_NO_RUNTIME;
	if (fd < 0) {
		explain_open_failure(-fd, problem);
		return HOLD_BLOCKED;
	}
	file->fd = fd;
	result = analyse_if_changed(file, request, problem);
	if (result == HOLD_OPEN)
		result = confirm_identity(file, request, problem);
	if (result != HOLD_OPEN)
		held_file_release(file);
	return result;
}

/* A probe outlives an overwrite of its file, and would then land inside some
 * other instruction. With a lease the writer waits until the probes are
 * gone. */
static bool guard_against_writers(struct held_file *file,
				  const struct kernel *kernel)
{
	struct mapping_record behind;
	struct stat status;

	/* The signal must go to the process: this thread may end first. */
	file->leased = !fcntl(file->fd, F_SETOWN, getpid()) &&
		       !fcntl(file->fd, F_SETLEASE, F_RDLCK);
	if (!file->leased && look_behind(file->fd, kernel, &behind) &&
	    behind.writers > 0)
		return false;
	return !fstat(file->fd, &status) &&
	       same_moment(&status.st_ctim, &file->changed);
}

enum hold_result held_file_probe(struct held_file *file,
				 const struct hold_request *request,
				 struct prober *prober, uint32_t slot,
				 struct problem *problem)
{
	const struct plan *plan = &file->analysis->plan;
	enum hold_result result = HOLD_OPEN;

	if (!guard_against_writers(file, request->kernel)) {
		problem_set(problem, "it is open for writing; it will be "
				     "traced once that ends");
		result = HOLD_BLOCKED;
	} else if (!runtimes[plan->runtime]->hot &&
		   probes_attach(prober, file->fd, plan,
				 &(struct probe_scope){ .slot = slot },
				 &file->probes, problem)) {
		result = HOLD_BLOCKED;
	}
	if (result != HOLD_OPEN)
		held_file_release(file);
	return result;
}

bool held_file_lease_broken(const struct held_file *file)
{
	return file->leased && fcntl(file->fd, F_GETLEASE) != F_RDLCK;
}

void held_file_release(struct held_file *file)
{
	probes_detach(&file->probes);
	/* A sandbox's mapping may keep the description, and so the lease,
	 * alive. */
	if (file->leased)
		fcntl(file->fd, F_SETLEASE, F_UNLCK);
	if (file->fd >= 0)
		close(file->fd);
	file->leased = false;
	file->fd = -1;
}
