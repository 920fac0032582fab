/* Reads a file line by line, with any kind of line end, in bounded memory. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"

#define LONGEST_LINE (1 << 20)

struct lines {
	const char *name;
	struct stat status;
	/* The current line, without its end. It may be changed in place. */
	char *text;
	size_t length;
	int64_t number;
	bool is_whole;	  /* The file does not end inside it. */
	bool is_too_long; /* Only its start is here. */

	FILE *file;
	char *buffer;
	/* Set if the first line ended in one. Otherwise a carriage return alone
	 * also ends a line, as Excel for the Mac can write them. */
	bool ends_in_line_feeds;
};

/* Opens the path, or standard input for "-". Returns 0 or -1, and must be
 * followed by lines_close either way. */
int lines_open(struct lines *lines, const char *path, struct problem *problem);
void lines_close(struct lines *lines);
/* Moves to the next line. Returns 1, or 0 at the end, or -1 on failure. */
int lines_next(struct lines *lines, struct problem *problem);

/* Sets the problem to the message, after the file name and line number. */
void lines_blame(const struct lines *lines, struct problem *problem,
		 const char *format, ...) PRINTF_LIKE(3);
#define FAIL_AT(...) (lines_blame(__VA_ARGS__), -1)
