#include "output/io/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "output/io/writer.h"

#define CONGESTED_BYTES (16 * MIB)
#define FULL_BYTES (24 * MIB)
/* Messages have room beyond the rows, so that they can tell of dropped rows. */
#define MAX_BYTES_FOR_MESSAGES (32 * MIB)
#define LARGEST_KEPT_BUFFER ((size_t)4 * MIB)

struct chunk {
	TAILQ_ENTRY(chunk) link;
	bool reopen; /* Then the bytes are only for a new file. */
	int keep;    /* If not 0, the file is rotated first. */
	size_t length;
	char bytes[];
};

struct stream {
	struct writer writer;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	TAILQ_HEAD(, chunk) queue;
	atomic_int_fast64_t backlog; /* The memory of unfinished chunks. */
	atomic_int_fast64_t skipped; /* Lines for people, not yet told. */

	/* The event loop's own. */
	struct text text;
	int64_t since_rotation;
	int64_t dropped; /* Rows of data, not yet told. */
	bool lost_data;
};

static int64_t size_of(const struct chunk *chunk)
{
	return (int64_t)(sizeof(*chunk) + chunk->length);
}

/* NULL once the stream is closing and nothing is left. */
static struct chunk *take_chunk(struct stream *stream)
{
	struct chunk *chunk;

	pthread_mutex_lock(&stream->lock);
	while (TAILQ_EMPTY(&stream->queue) && !stream->writer.closing)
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

	writer_begin(&stream->writer);
	while ((chunk = take_chunk(stream))) {
		if (chunk->reopen)
			writer_reopen(&stream->writer, chunk->keep,
				      chunk->bytes, chunk->length);
		else
			writer_write(&stream->writer, chunk->bytes,
				     chunk->length);
		stream->backlog -= size_of(chunk);
		free(chunk);
	}
	return NULL;
}

struct stream *stream_new(const struct stream_target *target)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	int error;

	writer_init(&stream->writer, target);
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
	return stream->writer.target.fd;
}

const char *stream_name(const struct stream *stream)
{
	return stream->writer.target.name;
}

static void enqueue(struct stream *stream, const char *bytes, size_t length,
		    bool reopens, int keep)
{
	struct chunk *chunk = xrealloc(NULL, sizeof(*chunk) + length);

	chunk->reopen = reopens;
	chunk->keep = keep;
	chunk->length = length;
	memcpy(chunk->bytes, bytes, length);
	stream->backlog += size_of(chunk);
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
	stream->since_rotation += (int64_t)stream->text.length;
	if (stream->text.length)
		enqueue(stream, stream->text.data, stream->text.length, false,
			0);
	/* A buffer is slow to fault in again, so only an outsized one goes. */
	if (stream->text.capacity > LARGEST_KEPT_BUFFER)
		text_free(&stream->text);
	text_clear(&stream->text);
}

void stream_post(struct stream *stream, const char *lines, size_t length)
{
	if (stream->backlog < MAX_BYTES_FOR_MESSAGES)
		enqueue(stream, lines, length, false, 0);
	else
		stream->skipped++;
}

void stream_reopen(struct stream *stream, const struct text *introduction,
		   int keep)
{
	if (!stream->writer.target.reopen)
		return;
	stream_flush(stream);
	enqueue(stream, text_string(introduction), introduction->length, true,
		keep);
	/* Otherwise the path may well lead to the same file again. */
	if (keep)
		stream->since_rotation = 0;
}

int64_t stream_bytes_since_rotation(const struct stream *stream)
{
	return stream->since_rotation;
}

/* A large ring can be drained in one go, with no flush in between. */
static int64_t bytes_waiting(const struct stream *stream)
{
	return stream->backlog + (int64_t)stream->text.length;
}

bool stream_congested(const struct stream *stream)
{
	return bytes_waiting(stream) >= CONGESTED_BYTES;
}

bool stream_full(const struct stream *stream)
{
	return bytes_waiting(stream) >= FULL_BYTES;
}

static void warn_of_backlog(const struct stream *stream, int64_t bytes,
			    const char *consequence)
{
	log_line("%s is %" PRId64 " MiB behind, so %s until it catches up; %s",
		 stream_name(stream), bytes / MIB, consequence,
		 stream->writer.disk_is_full ?
			 "free some space on its disk" :
			 "read it faster, or narrow the run with -p, -r or "
			 "--match");
}

void stream_count_dropped(struct stream *stream, int64_t rows)
{
	if (!stream->dropped)
		warn_of_backlog(stream, FULL_BYTES,
				"rows of processes that end are dropped");
	stream->dropped += rows;
	stream->lost_data = true;
}

void stream_count_skipped(struct stream *stream, int64_t lines)
{
	if (!atomic_fetch_add(&stream->skipped, lines))
		warn_of_backlog(stream, CONGESTED_BYTES, "lines are skipped");
}

void stream_tell_losses(struct stream *stream)
{
	int64_t skipped = atomic_exchange(&stream->skipped, 0);

	if (stream->dropped)
		log_line("%s lacks %" PRId64 " row%s that could not be written",
			 stream_name(stream), stream->dropped,
			 plural((uint64_t)stream->dropped));
	stream->dropped = 0;
	if (skipped)
		log_line("%s lacks %" PRId64
			 " line%s that it could not keep up with; the totals "
			 "count every pause",
			 stream_name(stream), skipped,
			 plural((uint64_t)skipped));
}

bool stream_idle(const struct stream *stream)
{
	return !stream->backlog;
}

int stream_error(const struct stream *stream)
{
	return stream->writer.fatal_errno;
}

static bool await_writer(struct stream *stream, impatient_fn *impatient)
{
	int64_t before;

	do {
		struct timespec deadline =
			timespec_of(clock_read(CLOCK_REALTIME) + STALLED_AFTER);

		before = stream->writer.progress;
		if (!pthread_timedjoin_np(stream->thread, NULL, &deadline))
			return true;
	} while (stream->writer.progress != before || !impatient ||
		 !impatient());
	return false;
}

/* Frees a stream whose thread has ended. Returns -1 if output was lost. */
static int finish(struct stream *stream)
{
	int error = stream_error(stream), fd = stream_fd(stream);
	bool failed = error && error != EPIPE;

	if (fd > STDERR_FILENO && close(fd)) {
		log_line("cannot write to %s: %s", stream_name(stream),
			 strerror(errno));
		failed = true;
	}
	stream->dropped += stream->writer.discarded;
	failed |= stream->lost_data || stream->dropped;
	stream_tell_losses(stream);
	free(stream);
	return failed ? -1 : 0;
}

int stream_close(struct stream *stream, impatient_fn *impatient)
{
	stream_flush(stream);
	text_free(&stream->text);
	pthread_mutex_lock(&stream->lock);
	stream->writer.closing = true;
	pthread_cond_signal(&stream->changed);
	pthread_mutex_unlock(&stream->lock);
	if (!await_writer(stream, impatient)) {
		/* The thread is stuck in write(), and still uses the stream. */
		if (stream_fd(stream) != STDERR_FILENO) {
			stream_tell_losses(stream);
			log_line(
				"nothing is reading %s; the rest of it is lost",
				stream_name(stream));
		}
		return -1;
	}
	return finish(stream);
}
