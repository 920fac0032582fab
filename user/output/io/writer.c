#include "output/io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/io/csv_file.h"

#define RETRY_EVERY (250 * MILLISECOND)
#define LOCK_RETRY_EVERY (2 * MILLISECOND)
/* A pipe takes this much at once, so that its progress shows. */
#define PIPE_WRITE_BYTES ((size_t)64 * KIB)

/* Lines on their way out. */
struct lines {
	const char *bytes;
	size_t length;
	size_t done;
};

static bool has_size(int fd, off_t size)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_size == size;
}

static void adopt(struct writer *writer, int fd)
{
	struct stat status;

	writer->target.fd = fd;
	writer->terminal = isatty(fd);
	writer->regular = !fstat(fd, &status) && S_ISREG(status.st_mode);
	writer->appends = writer->regular && fcntl(fd, F_GETFL) & O_APPEND;
}

void writer_init(struct writer *writer, const struct stream_target *target)
{
	*writer = (struct writer){ .target = *target };
	adopt(writer, target->fd);
}

/* Takes back the part of a line that a full disk let through, unless another
 * program has written after it. */
static void take_back_torn_line(const struct writer *writer,
				struct lines *lines)
{
	const char *line_end = memrchr(lines->bytes, '\n', lines->done);
	size_t whole = line_end ? (size_t)(line_end - lines->bytes) + 1 : 0;
	int fd = writer->target.fd;
	off_t end, line_start;

	if (!writer->regular || whole == lines->done)
		return;
	end = lseek(fd, 0, SEEK_CUR);
	line_start = end - (off_t)(lines->done - whole);
	if (has_size(fd, end) && !ftruncate(fd, line_start) &&
	    lseek(fd, line_start, SEEK_SET) >= 0)
		lines->done = whole;
}

/* Returns 0 once all is written, or the error that stopped it. */
static int write_lines(struct writer *writer, struct lines *lines)
{
	while (lines->done < lines->length) {
		size_t left = lines->length - lines->done;
		ssize_t written = write(
			writer->target.fd, lines->bytes + lines->done,
			writer->regular ? left : MIN(left, PIPE_WRITE_BYTES));
		int error = errno;

		if (written < 0) {
			take_back_torn_line(writer, lines);
			return error;
		}
		lines->done += (size_t)written;
		writer->progress += written;
	}
	return 0;
}

/* A file is checked before every write, because logrotate may truncate it. */
static bool is_new(const struct writer *writer)
{
	return writer->regular ? has_size(writer->target.fd, 0) :
				 !writer->header_written;
}

static bool is_within_a_line(const struct lines *lines)
{
	return lines->done && lines->bytes[lines->done - 1] != '\n';
}

/* Makes the output end where a row can begin. Returns 0 or an error. */
static int prepare(struct writer *writer, struct lines *header)
{
	const struct stream_target *target = &writer->target;
	int error;

	if (!is_within_a_line(header)) {
		/* Another tracer may have been killed in the middle of a row.
		 * Only a file that was opened by name can be read back. */
		if (writer->appends && target->reopen)
			csv_file_trim(target->fd, target->name);
		if (!is_new(writer))
			return 0;
		header->done = 0;
	}
	error = write_lines(writer, header);
	writer->header_written = !error;
	return error;
}

/* Returns false if the run is ending and the holder does not let go. */
static bool await_lock(const struct writer *writer)
{
	int64_t deadline = clock_monotonic() + STALLED_AFTER;
	bool told = false;

	while (!csv_file_try_lock(writer->target.fd)) {
		if (told && writer->closing)
			return false;
		if (!told && clock_monotonic() > deadline) {
			log_line("another process keeps %s locked; resume or "
				 "end that process (lslocks lists the locks), "
				 "and the file will catch up",
				 writer->target.name);
			told = true;
		}
		sleep_for(told ? RETRY_EVERY : LOCK_RETRY_EVERY);
	}
	return true;
}

/* One try at writing. The lock is not kept between tries, so that a tracer
 * which waits for space does not keep another from ending. */
static int attempt(struct writer *writer, struct lines *header,
		   struct lines *lines)
{
	int error = 0;

	if (writer->appends && !await_lock(writer))
		return EBUSY;
	if (!is_within_a_line(lines))
		error = prepare(writer, header);
	if (!error)
		error = write_lines(writer, lines);
	if (writer->appends)
		csv_file_unlock(writer->target.fd);
	return error;
}

/* Waits until another try makes sense, or makes the error fatal. */
static void recover(struct writer *writer, int error)
{
	struct pollfd writable = { writer->target.fd, POLLOUT, 0 };
	const char *name = writer->target.name;

	if (error == EINTR || error == EAGAIN) {
		poll(&writable, 1, -1);
		return;
	}
	if ((error == ENOSPC || error == EDQUOT) && writer->regular &&
	    !writer->closing) {
		if (!writer->disk_is_full)
			log_line("cannot write to %s: %s; free some space, and "
				 "it will catch up",
				 name, strerror(error));
		writer->disk_is_full = true;
		sleep_for(RETRY_EVERY);
		return;
	}
	/* A terminal that has hung up is a reader that has gone. */
	if (error == EIO && writer->terminal)
		error = EPIPE;
	writer->fatal_errno = error;
	if (error != EPIPE)
		log_line("cannot write to %s: %s; the rest of it is lost", name,
			 strerror(error));
}

static int64_t count_unwritten(const struct lines *lines)
{
	int64_t count = 0;

	for (size_t i = lines->done; i < lines->length; i++)
		count += lines->bytes[i] == '\n';
	return count;
}

void writer_write(struct writer *writer, const char *bytes, size_t length)
{
	const char *columns =
		writer->target.header ? writer->target.header : "";
	struct lines header = { columns, strlen(columns), 0 };
	struct lines lines = { bytes, length, 0 };
	int error;

	while (!writer->fatal_errno &&
	       (error = attempt(writer, &header, &lines)))
		recover(writer, error);
	/* A reader that closes its pipe has not asked for the rest. */
	if (writer->fatal_errno != EPIPE)
		writer->discarded += count_unwritten(&lines);
	if (writer->disk_is_full && !writer->fatal_errno)
		log_line("writing to %s again", writer->target.name);
	writer->disk_is_full = false;
}

static int enter_sudo_user(const struct writer *writer, struct problem *problem)
{
	const struct sudo_user *sudo_user = writer->target.sudo_user;

	return sudo_user ? sudo_user_enter(sudo_user, problem) : 0;
}

void writer_begin(struct writer *writer)
{
	struct problem problem;

	/* Root would write past the user's quota, and into reserved blocks. */
	if (enter_sudo_user(writer, &problem)) {
		log_line("%s", problem.text);
		writer->fatal_errno = EPERM;
	}
	if (writer->target.header)
		writer_write(writer, "", 0);
}

void writer_reopen(struct writer *writer, int keep, const char *introduction,
		   size_t length)
{
	const struct stream_target *target = &writer->target;
	struct problem problem;
	int fd = enter_sudo_user(writer, &problem) ||
				 csv_file_rotate(target->name, keep, &problem) ?
			 -1 :
			 target->reopen(target->name, target->header, &problem);

	if (fd < 0) {
		log_line("%s; still writing to the old file", problem.text);
		return;
	}
	close(target->fd);
	adopt(writer, fd);
	writer->fatal_errno = 0;
	writer_write(writer, introduction, is_new(writer) ? length : 0);
}
