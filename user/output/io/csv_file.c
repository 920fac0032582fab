#include "output/io/csv_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

static int cannot_write(struct problem *problem, const char *path)
{
	return FAIL(problem, "cannot write to %s: %s; choose another path",
		    path, strerror(errno));
}

/* Returns how many bytes of the header the file holds, or -1 if it starts with
 * anything else. A file with only some of them is one whose header tore. */
static ssize_t header_bytes_in(int fd, const char *header)
{
	char *start = xcalloc(strlen(header), 1);
	ssize_t length = pread(fd, start, strlen(header), 0);

	if (length > 0 && memcmp(start, header, (size_t)length) != 0)
		length = -1;
	free(start);
	return length;
}

bool csv_file_has_header(const char *path, const char *header)
{
	struct stat status;
	bool found;
	int fd;

	/* Opening a named pipe would disturb whoever is at its other end. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return false;
	found = header_bytes_in(fd, header) == (ssize_t)strlen(header);
	close(fd);
	return found;
}

/* The lock belongs to the open file and not to the process, so closing another
 * descriptor of the same file does not release it. */
static int set_lock(int fd, short type)
{
	return fcntl(fd, F_OFD_SETLK,
		     &(struct flock){ .l_type = type, .l_whence = SEEK_SET });
}

bool csv_file_try_lock(int fd)
{
	return !set_lock(fd, F_WRLCK) || (errno != EAGAIN && errno != EACCES);
}

void csv_file_unlock(int fd)
{
	set_lock(fd, F_UNLCK);
}

int csv_file_trim(int fd, const char *path)
{
	off_t size = lseek(fd, 0, SEEK_END), end = size;
	char block[4096];

	if (size < 0)
		return -1;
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
	int result;

	if (header_bytes_in(fd, header) < 0)
		return FAIL(problem,
			    "cannot append to %s: it does not start with "
			    "gctrace's header for this kind of file; choose "
			    "another path, or move it away",
			    path);
	/* The lock's holder may be in the middle of a row. Nothing waits for it
	 * here, because the file is trimmed again before each write. */
	if (!csv_file_try_lock(fd))
		return 0;
	result = csv_file_trim(fd, path) ? cannot_write(problem, path) : 0;
	csv_file_unlock(fd);
	return result;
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

/* Such as /dev/stdout, which others need where it is. */
static bool is_link_to_a_descriptor(const char *path)
{
	struct stat status;

	return (!strncmp(path, "/dev/", strlen("/dev/")) ||
		!strncmp(path, "/proc/", strlen("/proc/"))) &&
	       !lstat(path, &status) && S_ISLNK(status.st_mode);
}

int csv_file_replace(const char *path, const char *header,
		     struct problem *problem)
{
	struct stat status;

	/* An empty file is not worth the previous PATH.old. */
	if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size &&
	    !is_link_to_a_descriptor(path) && set_aside(path, problem))
		return -1;
	return csv_file_append(path, header, problem);
}

static bool rename_older(const char *path, int age, struct problem *problem)
{
	struct text from = { 0 }, to = { 0 };
	bool failed;

	text_addf(&from, age ? "%s.%d" : "%s", path, age);
	text_addf(&to, "%s.%d", path, age + 1);
	failed = rename(from.data, to.data) && errno != ENOENT;
	if (failed)
		problem_set(problem, "cannot rename %s to %s: %s", from.data,
			    to.data, strerror(errno));
	text_free(&from);
	text_free(&to);
	return !failed;
}

int csv_file_rotate(const char *path, int keep, struct problem *problem)
{
	for (int age = keep - 1; age >= 0; age--)
		if (!rename_older(path, age, problem))
			return -1;
	return 0;
}
