#include "output/csv_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static int cannot_write(struct problem *problem, const char *path)
{
	return FAIL(problem, "cannot write to %s: %s; choose another path",
		    path, strerror(errno));
}

/* A file that holds only the start of the header is one whose header tore. */
static bool starts_with_header(int fd, const char *header)
{
	char start[512];
	ssize_t length =
		pread(fd, start, MIN(sizeof(start), strlen(header)), 0);

	return length >= 0 && !memcmp(start, header, (size_t)length);
}

static int trim_torn_row(int fd, const char *path, off_t size)
{
	char block[4096];
	off_t end = size;

	while (end > 0) {
		size_t length = MIN(sizeof(block), (size_t)end);
		const char *line_end;

		end -= (off_t)length;
		if (pread(fd, block, length, end) != (ssize_t)length)
			return -1;
		line_end = memrchr(block, '\n', length);
		if (line_end) {
			end += line_end - block + 1;
			break;
		}
	}
	if (end == size)
		return 0;
	log_line("%s ends in an unfinished row; removing those %lld bytes",
		 path, (long long)(size - end));
	return ftruncate(fd, end);
}

static int prepare_for_appending(int fd, const char *path, const char *header,
				 struct problem *problem)
{
	struct stat status;

	if (fstat(fd, &status))
		return cannot_write(problem, path);
	if (!starts_with_header(fd, header))
		return FAIL(problem,
			    "cannot append to %s: it does not start with "
			    "gctrace's header for this kind of file; choose "
			    "another path, or move it away",
			    path);
	/* Another gctrace may be in the middle of a row. Each holds a shared
	 * lock, so only one that is alone trims. */
	if ((!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) &&
	    trim_torn_row(fd, path, status.st_size))
		return cannot_write(problem, path);
	flock(fd, LOCK_SH | LOCK_NB);
	return 0;
}

int csv_file_append(const char *path, const char *header,
		    struct problem *problem)
{
	struct stat status;
	/* Holding a pipe's read end too would hide that its reader has gone. */
	bool special = !stat(path, &status) && !S_ISREG(status.st_mode);
	int access = special ? O_WRONLY : O_RDWR | O_CREAT;
	int fd = open(path, access | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);

	if (fd < 0)
		return cannot_write(problem, path);
	if (!special && prepare_for_appending(fd, path, header, problem)) {
		close(fd);
		return -1;
	}
	return fd;
}

static int set_aside(const char *path, struct problem *problem)
{
	struct text old = { 0 };
	int result;

	text_addf(&old, "%s.old", path);
	result = rename(path, old.data);
	if (result)
		problem_set(problem,
			    "cannot rename %s to %s: %s; choose another path",
			    path, old.data, strerror(errno));
	text_free(&old);
	return result;
}

int csv_file_replace(const char *path, const char *header,
		     struct problem *problem)
{
	struct stat status;

	/* An empty file is not worth the previous PATH.old. */
	if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size &&
	    set_aside(path, problem))
		return -1;
	return csv_file_append(path, header, problem);
}
