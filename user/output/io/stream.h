/* An output that never makes the tracer wait. Text is queued, and a thread of
 * the stream's own writes it. When the disk is full it keeps trying, and the
 * file always ends in a whole line. */
#pragma once

#include "base/sudo_user.h"
#include "base/text.h"

struct stream;

/* Opens path again, for stream_reopen. Returns a descriptor or -1. */
typedef int stream_opener_fn(const char *path, const char *header,
			     struct problem *problem);

struct stream_target {
	int fd; /* Closed with the stream, unless it is a standard one. */
	const char *name;   /* Its path, or words such as "standard output". */
	const char *header; /* If not NULL, what an empty file starts with. */
	stream_opener_fn *reopen; /* NULL if it cannot be reopened. */
	const struct sudo_user *sudo_user;
};

struct stream *stream_new(const struct stream_target *target);
int stream_fd(const struct stream *stream);
const char *stream_name(const struct stream *stream);

/* Where the event loop adds whole lines, until it flushes them. */
struct text *stream_text(struct stream *stream);
void stream_flush(struct stream *stream);
/* Queues whole lines, from any thread. Skipped once 32 MiB wait. */
void stream_post(struct stream *stream, const char *lines, size_t length);

/* After what is queued, goes on in the file that now has the path. If that is
 * new, the introduction follows its header. Unless `keep` is 0, the file is
 * rotated first. */
void stream_reopen(struct stream *stream, const struct text *introduction,
		   int keep);
/* What has been queued since the stream was last opened. */
int64_t stream_bytes_since_rotation(const struct stream *stream);

/* 16 MiB are waiting: sinks should add up what they can, and skip lines that
 * are only for people. */
bool stream_congested(const struct stream *stream);
/* 24 MiB are waiting: sinks should also drop the rows of processes that end,
 * because those cannot be added up in a bounded space. */
bool stream_full(const struct stream *stream);

/* These count what a sink left out, and warn the first time. Dropped rows are
 * data, so they make stream_close fail. Skipped lines do not. */
void stream_count_dropped(struct stream *stream, int64_t rows);
void stream_count_skipped(struct stream *stream, int64_t lines);
/* Says how much was left out, if anything, and starts counting anew. */
void stream_tell_losses(struct stream *stream);

/* All that was queued has been written, or given up. */
bool stream_idle(const struct stream *stream);
/* Why nothing more will be written, or 0. EPIPE if the reader has gone. */
int stream_error(const struct stream *stream);

/* Whether to give up on a reader that has stalled. */
typedef bool impatient_fn(void);

/* Waits for the queue to be written; for ever, if `impatient` is NULL. Returns
 * -1 if output was lost, and has said so. */
int stream_close(struct stream *stream, impatient_fn *impatient);
