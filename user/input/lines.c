#include "input/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define FIRST_CAPACITY 32768
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void lines_blame(const struct lines *lines, struct problem *problem,
		 const char *format, ...)
{
	char cause[sizeof(problem->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	problem_set(problem, "%s, line %" PRId64 ": %s", lines->name,
		    lines->number, cause);
}

/* Moves what is unread to the front, and reads more after it. */
static int fill(struct lines *lines, struct problem *problem)
{
	ssize_t length;

	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	if (lines->end == lines->capacity) {
		lines->capacity *= 2;
		lines->buffer =
			xrealloc(lines->buffer, lines->capacity + LINE_SLACK);
	}
	do
		length = read(lines->fd, lines->buffer + lines->end,
			      lines->capacity - lines->end);
	while (length < 0 && errno == EINTR);
	if (length < 0)
		return FAIL(problem,
			    "cannot read %s: %s; name a recording, a "
			    "snapshot file or a log",
			    lines->name, strerror(errno));
	lines->end += (size_t)length;
	lines->at_end = !length;
	return 0;
}

static bool begins_with(const struct lines *lines, const char *bytes)
{
	return lines->end - lines->start >= strlen(bytes) &&
	       !memcmp(lines->buffer + lines->start, bytes, strlen(bytes));
}

static int refuse_other_encodings(const struct lines *lines,
				  struct problem *problem)
{
	static const struct {
		const char *magic, *kind, *remedy;
	} known[] = {
		{ "\xff\xfe", "UTF-16",
		  "save it as UTF-8, or pipe it through iconv -f UTF-16 and "
		  "give -" },
		{ "\xfe\xff", "UTF-16",
		  "save it as UTF-8, or pipe it through iconv -f UTF-16 and "
		  "give -" },
		{ "\x1f\x8b", "compressed", "pipe it through zcat and give -" },
		{ "\x28\xb5\x2f\xfd", "compressed",
		  "pipe it through zstdcat and give -" },
		{ "\xfd"
		  "7zXZ",
		  "compressed", "pipe it through xzcat and give -" },
		{ "PK\3\4", "a workbook or an archive", "save it as CSV" },
		{ "{\"type\":", "the output of --json",
		  "save with --csv or --record instead" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (begins_with(lines, known[i].magic))
			return FAIL(problem, "%s is %s; %s", lines->name,
				    known[i].kind, known[i].remedy);
	return 0;
}

int lines_open(struct lines *lines, const char *path, struct problem *problem)
{
	bool is_standard = !strcmp(path, "-");

	*lines = (struct lines){
		.name = is_standard ? "standard input" : path,
		.fd = is_standard ? dup(STDIN_FILENO) :
				    open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
		.buffer = xrealloc(NULL, FIRST_CAPACITY + LINE_SLACK),
		.capacity = FIRST_CAPACITY,
	};
	if (lines->fd < 0 || fstat(lines->fd, &lines->status))
		return FAIL(problem, "cannot open %s: %s; %s", lines->name,
			    strerror(errno),
			    errno == EMFILE ?
				    "raise ulimit -n" :
				    "check the path and its permissions");
	while (!lines->at_end && lines->end < lines->capacity &&
	       !memchr(lines->buffer, '\n', lines->end))
		if (fill(lines, problem))
			return -1;
	/* Excel for the Mac can end lines in a carriage return alone. */
	lines->terminator =
		!memchr(lines->buffer, '\n', lines->end) &&
				memchr(lines->buffer, '\r', lines->end) ?
			'\r' :
			'\n';
	return refuse_other_encodings(lines, problem);
}

void lines_close(struct lines *lines)
{
	if (lines->fd >= 0)
		close(lines->fd);
	free(lines->buffer);
	lines->fd = -1;
	lines->buffer = NULL;
}

static void take_line(struct lines *lines, const char *terminator)
{
	size_t end =
		terminator ? (size_t)(terminator - lines->buffer) : lines->end;

	/* Files that were joined have a mark at each joint. */
	if (begins_with(lines, BYTE_ORDER_MARK))
		lines->start += strlen(BYTE_ORDER_MARK);
	lines->text = lines->buffer + lines->start;
	lines->length = end - lines->start;
	while (lines->length && lines->text[lines->length - 1] == '\r')
		lines->length--;
	lines->text[lines->length] = '\0';
	lines->start = end + (terminator != NULL);
	lines->is_whole = terminator;
	/* The rest of a line that was too long keeps its number. */
	lines->number += !lines->is_too_long;
	lines->is_too_long = !terminator && !lines->at_end;
}

int lines_next(struct lines *lines, struct problem *problem)
{
	for (;;) {
		size_t unread = lines->end - lines->start;
		const char *terminator = memchr(lines->buffer + lines->start,
						lines->terminator, unread);

		if (terminator || unread >= LONGEST_LINE ||
		    (lines->at_end && unread)) {
			take_line(lines, terminator);
			return 1;
		}
		if (lines->at_end)
			return 0;
		if (fill(lines, problem))
			return -1;
	}
}
