/* gctrace's messages, held while a view has the terminal. */
#pragma once

#include <pthread.h>

#include "base/memory.h"
#include "output/io/stream.h"

/* The latest so many are kept. */
#define MAX_NOTICES 200

struct notices {
	pthread_mutex_t lock;
	VECTOR(char *) lines; /* Escaped, without the name and the newline. */
	size_t dropped;
	size_t warnings;
	struct stream *echo;
};

/* Takes every message from here on, until another log writer is set. */
void notices_capture(struct notices *notices);
/* Prints them as they come too, where that does not disturb the view. */
void notices_echo_to(struct notices *notices, struct stream *stream);
/* Prints what is unprinted, to standard error if the stream is NULL. */
void notices_release(struct notices *notices, struct stream *stream);

size_t notices_warning_count(struct notices *notices);
/* Copies a warning; 0 is the latest. False if there is none so old. */
bool notices_warning(struct notices *notices, size_t age, struct text *text);
