#include "input/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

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

static bool begins_with(const struct lines *lines, const char *bytes)
{
	return !strncmp(lines->text, bytes, strlen(bytes));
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
		.buffer = xrealloc(NULL, LONGEST_LINE + 1),
	};
	lines->file = is_standard ? stdin : fopen(path, "re");
	if (!lines->file || fstat(fileno(lines->file), &lines->status))
		return FAIL(problem, "cannot open %s: %s; %s", lines->name,
			    strerror(errno),
			    errno == EMFILE ?
				    "raise ulimit -n" :
				    "check the path and its permissions");
	return 0;
}

void lines_close(struct lines *lines)
{
	if (lines->file && lines->file != stdin)
		fclose(lines->file);
	free(lines->buffer);
	lines->file = NULL;
	lines->buffer = NULL;
}

/* Reads past the rest of a line end that began with a carriage return. Returns
 * its last byte. */
static int finish_line_end(FILE *file)
{
	int byte;

	while ((byte = getc_unlocked(file)) == '\r')
		continue;
	if (byte == '\n')
		return byte;
	ungetc(byte, file);
	return '\r';
}

/* Reads a line into the buffer. Returns the byte that ended it, EOF, or 0 if
 * the buffer is full. getline would hold a line of any length in memory, and
 * knows only one line end. */
static int read_line(struct lines *lines)
{
	char *at = lines->buffer, *full = at + LONGEST_LINE;
	int other_end = lines->ends_in_line_feeds ? '\n' : '\r', byte = 0;
	FILE *file = lines->file;

	while (at < full && (byte = getc_unlocked(file)) != EOF &&
	       byte != '\n' && byte != other_end)
		*at++ = (char)byte;
	lines->length = (size_t)(at - lines->buffer);
	if (at == full)
		return 0;
	return byte == '\r' ? finish_line_end(file) : byte;
}

static void trim_line(struct lines *lines)
{
	lines->text = lines->buffer;
	while (lines->length && lines->text[lines->length - 1] == '\r')
		lines->length--;
	lines->text[lines->length] = '\0';
	/* Files that were joined have a mark at each joint. */
	if (begins_with(lines, BYTE_ORDER_MARK)) {
		lines->text += strlen(BYTE_ORDER_MARK);
		lines->length -= strlen(BYTE_ORDER_MARK);
	}
}

int lines_next(struct lines *lines, struct problem *problem)
{
	bool is_first = !lines->number;
	int end = read_line(lines);

	if (end == EOF && ferror(lines->file))
		return FAIL(problem,
			    "cannot read %s: %s; name a recording, a "
			    "snapshot file or a log",
			    lines->name, strerror(errno));
	if (end == EOF && !lines->length)
		return 0;
	trim_line(lines);
	lines->is_whole = end == '\n' || end == '\r';
	/* The rest of a line that was too long keeps its number. */
	lines->number += !lines->is_too_long;
	lines->is_too_long = !end;
	if (!is_first)
		return 1;
	lines->ends_in_line_feeds = end == '\n';
	return refuse_other_encodings(lines, problem) ? -1 : 1;
}
