/* A file as lines, whichever way they end. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/log.h"

#define LONGEST_LINE (1 << 20)
/* So many bytes after a line may be read, though they mean nothing. */
#define LINE_SLACK 8

struct lines {
	const char *name;
	struct stat status;
	/* The current line, without its end. It may be changed in place. */
	char *text;
	size_t length;
	int64_t number;
	bool is_whole;	  /* The file does not end inside it. */
	bool is_too_long; /* Only its start is here. */

	int fd;
	char *buffer;
	size_t capacity;
	size_t start;
	size_t end;
	char terminator;
	bool at_end;
};

/* Close it whether or not this fails. */
int lines_open(struct lines *lines, const char *path, struct problem *problem);
void lines_close(struct lines *lines);
/* 1 for a line, 0 at the end, -1 for a failure. */
int lines_next(struct lines *lines, struct problem *problem);

/* Names the file and the current line in the problem. */
void lines_blame(const struct lines *lines, struct problem *problem,
		 const char *format, ...) PRINTF_LIKE(3);
#define FAIL_AT(...) (lines_blame(__VA_ARGS__), -1)
