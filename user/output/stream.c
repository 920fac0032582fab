#include "output/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

#define CONGESTED_BYTES (16 * MIB)
#define LARGEST_KEPT_BUFFER ((size_t)4 * MIB)
#define STALLED_AFTER (3 * SECOND)
#define RETRY_EVERY (250 * MILLISECOND)
/* A pipe takes this much at once, so that its progress shows. */
#define PIPE_WRITE_BYTES ((size_t)64 * KIB)

struct chunk {
	TAILQ_ENTRY(chunk) link;
	bool reopen; /* Then the bytes are only for a new file. */
	size_t length;
	char bytes[];
};

struct stream {
	struct stream_target target;
	struct text text;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	TAILQ_HEAD(, chunk) queue;
	atomic_bool closing;
	atomic_int_fast64_t waiting_bytes;
	atomic_int unfinished_chunks;
	atomic_int fatal_errno;

	/* The writing thread's own. */
	bool regular;
	bool terminal;
	bool header_written;
	bool full;
};

static bool is_empty_file(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !status.st_size;
}

static void adopt(struct stream *stream, int fd)
{
	struct stat status;

	stream->target.fd = fd;
	stream->terminal = isatty(fd);
	stream->regular = !fstat(fd, &status) && S_ISREG(status.st_mode);
}

/* Takes back the part of a line that a full disk let through. Returns how many
 * of the written bytes stay. */
static size_t untear(const struct stream *stream, const char *bytes,
		     size_t written)
{
	const char *line_end = memrchr(bytes, '\n', written);
	size_t whole = line_end ? (size_t)(line_end - bytes) + 1 : 0;
	int fd = stream->target.fd;
	off_t end;

	if (!stream->regular || whole == written)
		return written;
	end = lseek(fd, 0, SEEK_CUR) - (off_t)(written - whole);
	if (ftruncate(fd, end) || lseek(fd, end, SEEK_SET) < 0)
		return written;
	return whole;
}

/* Says whether to try again. */
static bool recover(struct stream *stream, int error)
{
	struct pollfd writable = { stream->target.fd, POLLOUT, 0 };
	const char *name = stream->target.name;

	if (error == EINTR || error == EAGAIN) {
		poll(&writable, 1, -1);
		return true;
	}
	if ((error == ENOSPC || error == EDQUOT) && stream->regular &&
	    !stream->closing) {
		if (!stream->full)
			log_line("cannot write to %s: %s; free some space, and "
				 "it will catch up",
				 name, strerror(error));
		stream->full = true;
		sleep_for(RETRY_EVERY);
		return true;
	}
	/* A terminal that has hung up is a reader that has gone. */
	if (error == EIO && stream->terminal)
		error = EPIPE;
	stream->fatal_errno = error;
	if (error != EPIPE)
		log_line("cannot write to %s: %s; the rest of it is lost", name,
			 strerror(error));
	return false;
}

static void write_all(struct stream *stream, const char *bytes, size_t length)
{
	size_t done = 0;

	stream->waiting_bytes += (int64_t)length;
	while (done < length && !stream->fatal_errno) {
		size_t step = stream->regular ?
				      length - done :
				      MIN(length - done, PIPE_WRITE_BYTES);
		ssize_t written = write(stream->target.fd, bytes + done, step);
		int error = errno;
		size_t before = done;

		done = written < 0 ? untear(stream, bytes, done) :
				     done + (size_t)written;
		stream->waiting_bytes -= (int64_t)done - (int64_t)before;
		if (written < 0 && !recover(stream, error))
			break;
	}
	stream->waiting_bytes -= (int64_t)(length - done);
	if (stream->full && done == length)
		log_line("writing to %s again", stream->target.name);
	stream->full = false;
}

/* Checked before every write, because logrotate may truncate the file. */
static bool write_header_if_new(struct stream *stream)
{
	const char *header = stream->target.header;
	bool is_new = stream->regular ? is_empty_file(stream->target.fd) :
					!stream->header_written;

	stream->header_written = true;
	if (header && is_new)
		write_all(stream, header, strlen(header));
	return is_new;
}

static void reopen(struct stream *stream, const struct chunk *introduction)
{
	const struct stream_target *target = &stream->target;
	struct problem problem;
	int fd = target->reopen(target->name, target->header, &problem);

	if (fd < 0) {
		log_line("%s; still writing to the old file", problem.text);
		return;
	}
	close(target->fd);
	adopt(stream, fd);
	stream->fatal_errno = 0;
	if (write_header_if_new(stream))
		write_all(stream, introduction->bytes, introduction->length);
}

/* NULL once the stream is closing and nothing is left. */
static struct chunk *take_chunk(struct stream *stream)
{
	struct chunk *chunk;

	pthread_mutex_lock(&stream->lock);
	while (TAILQ_EMPTY(&stream->queue) && !stream->closing)
		pthread_cond_wait(&stream->changed, &stream->lock);
	chunk = TAILQ_FIRST(&stream->queue);
	if (chunk)
		TAILQ_REMOVE(&stream->queue, chunk, link);
	pthread_mutex_unlock(&stream->lock);
	return chunk;
}

static void *write_chunks(void *argument)
{
	struct stream *stream = argument;
	struct chunk *chunk;

	if (stream->target.invoker)
		invoker_enter(stream->target.invoker);
	write_header_if_new(stream);
	while ((chunk = take_chunk(stream))) {
		if (!chunk->reopen)
			write_header_if_new(stream);
		stream->waiting_bytes -= (int64_t)chunk->length;
		if (chunk->reopen)
			reopen(stream, chunk);
		else
			write_all(stream, chunk->bytes, chunk->length);
		free(chunk);
		stream->unfinished_chunks--;
	}
	return NULL;
}

struct stream *stream_new(const struct stream_target *target)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	int error;

	stream->target = *target;
	adopt(stream, target->fd);
	TAILQ_INIT(&stream->queue);
	pthread_mutex_init(&stream->lock, NULL);
	pthread_cond_init(&stream->changed, NULL);
	error = thread_start(&stream->thread, write_chunks, stream);
	if (error) {
		log_line("cannot start a thread: %s", strerror(error));
		_Exit(1);
	}
	return stream;
}

int stream_fd(const struct stream *stream)
{
	return stream->target.fd;
}

const char *stream_name(const struct stream *stream)
{
	return stream->target.name;
}

static void enqueue(struct stream *stream, const char *bytes, size_t length,
		    bool reopens)
{
	struct chunk *chunk = xrealloc(NULL, sizeof(*chunk) + length);

	chunk->reopen = reopens;
	chunk->length = length;
	memcpy(chunk->bytes, bytes, length);
	stream->unfinished_chunks++;
	stream->waiting_bytes += (int64_t)length;
	pthread_mutex_lock(&stream->lock);
	TAILQ_INSERT_TAIL(&stream->queue, chunk, link);
	pthread_cond_signal(&stream->changed);
	pthread_mutex_unlock(&stream->lock);
}

struct text *stream_text(struct stream *stream)
{
	return &stream->text;
}

void stream_flush(struct stream *stream)
{
	if (stream->text.length)
		enqueue(stream, stream->text.data, stream->text.length, false);
	/* A buffer is slow to fault in again, so only an outsized one goes. */
	if (stream->text.capacity > LARGEST_KEPT_BUFFER)
		text_free(&stream->text);
	text_clear(&stream->text);
}

void stream_post(struct stream *stream, const char *lines, size_t length)
{
	if (stream->waiting_bytes < 2 * CONGESTED_BYTES)
		enqueue(stream, lines, length, false);
}

void stream_reopen(struct stream *stream, const struct text *introduction)
{
	if (!stream->target.reopen)
		return;
	stream_flush(stream);
	enqueue(stream, text_string(introduction), introduction->length, true);
}

bool stream_congested(const struct stream *stream)
{
	return stream->waiting_bytes >= CONGESTED_BYTES;
}

bool stream_idle(const struct stream *stream)
{
	return !stream->unfinished_chunks;
}

int stream_error(const struct stream *stream)
{
	return stream->fatal_errno;
}

static bool await_writer(struct stream *stream, impatient_fn *impatient)
{
	int64_t before;

	do {
		struct timespec deadline =
			timespec_of(clock_read(CLOCK_REALTIME) + STALLED_AFTER);

		before = stream->waiting_bytes;
		if (!pthread_timedjoin_np(stream->thread, NULL, &deadline))
			return true;
	} while (stream->waiting_bytes != before || !impatient || !impatient());
	return false;
}

int stream_close(struct stream *stream, impatient_fn *impatient)
{
	int error;

	stream_flush(stream);
	text_free(&stream->text);
	pthread_mutex_lock(&stream->lock);
	stream->closing = true;
	pthread_cond_signal(&stream->changed);
	pthread_mutex_unlock(&stream->lock);
	if (!await_writer(stream, impatient)) {
		/* The thread is stuck in write(), and still uses the stream. */
		if (stream->target.fd != STDERR_FILENO)
			log_line(
				"nothing is reading %s; the rest of it is lost",
				stream->target.name);
		return -1;
	}
	error = stream->fatal_errno;
	if (stream->target.fd > STDERR_FILENO && close(stream->target.fd)) {
		error = errno;
		log_line("cannot write to %s: %s", stream->target.name,
			 strerror(error));
	}
	free(stream);
	return error && error != EPIPE ? -1 : 0;
}
