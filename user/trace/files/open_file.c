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

bool stamps_show_same_content(const struct file_stamp *one,
			      const struct file_stamp *other)
{
	return one->size == other->size &&
	       same_moment(&one->modified, &other->modified);
}

bool stamps_are_equal(const struct file_stamp *one,
		      const struct file_stamp *other)
{
	return stamps_show_same_content(one, other) &&
	       same_moment(&one->changed, &other->changed);
}

struct file_stamp stamp_of(const struct stat *status)
{
	return (struct file_stamp){ status->st_ctim, status->st_mtim,
				    (uint64_t)status->st_size };
}

static bool read_stamp(int fd, struct file_stamp *stamp)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;
	*stamp = stamp_of(&status);
	return true;
}

/* Maps the file to see what the kernel puts behind it, as uprobes will.
 * Returns 0 or a negative errno. */
static int look_behind(int fd, const struct kernel *kernel,
		       struct mapping_record *found)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	mapping_list own = { 0 };
	int error;

	if (page == MAP_FAILED)
		return -errno;
	error = kernel_list_mappings(kernel, (uint32_t)getpid(),
				     (uint32_t)getpid(), &own);
	munmap(page, 1);
	VECTOR_FOREACH(mapping, &own)
		if (mapping->start == (uintptr_t)page)
			*found = *mapping;
	VECTOR_FREE(&own);
	return error;
}

/* After overlayfs has copied a file up, even map_files leads to the copy. */
static enum open_result confirm_identity(const struct kernel *kernel,
					 const struct mapping_record *mapping,
					 struct open_file *file,
					 struct problem *problem)
{
	struct mapping_record behind = { 0 };
	int error = look_behind(file->fd, kernel, &behind);

	if (error) {
		explain_open_failure(-error, problem);
		return OPEN_BLOCKED;
	}
	if (!memcmp(&behind.file, &mapping->file, sizeof(behind.file))) {
		file->has_writers = behind.writers > 0;
		return OPEN_OK;
	}
	problem_set(problem, "the file that it runs has been replaced, and the "
			     "old one cannot be reached; restart the process");
	return OPEN_REPLACED;
}

enum open_result open_file_of(const struct kernel *kernel, uint32_t tid,
			      const struct mapping_record *mapping,
			      struct open_file *file, struct problem *problem)
{
	int fd;

	*file = (struct open_file){ .fd = -1,
				    .path = procfs_mapped_path(tid, mapping) };
	fd = procfs_open_mapped(tid, mapping, file->path);
	if (fd == -ENOENT || fd == -ESRCH)
		return OPEN_GONE;
	if (fd == -ENODEV)
		return OPEN_NOT_REGULAR;
	file->fd = fd < 0 ? -1 : fd;
	if (fd < 0 || !read_stamp(fd, &file->stamp)) {
		explain_open_failure(fd < 0 ? -fd : errno, problem);
		return OPEN_BLOCKED;
	}
	return confirm_identity(kernel, mapping, file, problem);
}

/* A probe on a file outlives an overwrite of that file, and would then land
 * inside some other instruction of every new process. With a lease the writer
 * waits until the probes are gone. */
int open_file_guard(struct open_file *file, bool with_lease,
		    struct problem *problem)
{
	struct file_stamp now;

	/* The signal must go to the process: this thread may end first. */
	file->leased = with_lease && !fcntl(file->fd, F_SETOWN, getpid()) &&
		       !fcntl(file->fd, F_SETLEASE, F_RDLCK);
	if ((file->leased || !file->has_writers) &&
	    read_stamp(file->fd, &now) &&
	    stamps_show_same_content(&now, &file->stamp))
		return 0;
	open_file_end_lease(file);
	return FAIL(problem,
		    "it is open for writing; it will be traced once that ends");
}

/* Closing is not enough: a sandbox's mapping may keep the lease alive. */
void open_file_end_lease(struct open_file *file)
{
	if (file->leased)
		fcntl(file->fd, F_SETLEASE, F_UNLCK);
	file->leased = false;
}

bool open_file_lease_broken(const struct open_file *file)
{
	return file->leased && fcntl(file->fd, F_GETLEASE) != F_RDLCK;
}

struct closing {
	struct job job;
	int fd;
};

static void run_close(struct job *job)
{
	close(CONTAINER_OF(job, struct closing, job)->fd);
}

static void closed(struct job *job)
{
	free(CONTAINER_OF(job, struct closing, job));
}

void open_file_close_later(struct open_file *file, struct workers *workers,
			   uint32_t uid)
{
	struct closing *closing;

	string_replace(&file->path, NULL);
	if (file->fd < 0)
		return;
	closing = xcalloc(1, sizeof(*closing));
	*closing = (struct closing){
		.job = { .owner = uid, .run = run_close, .done = closed },
		.fd = file->fd,
	};
	file->fd = -1;
	workers_submit(workers, &closing->job);
}
