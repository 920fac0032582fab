#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

static bool verbose;
static pthread_mutex_t writer_lock = PTHREAD_MUTEX_INITIALIZER;
static log_writer_fn *writer;
static void *writer_context;

void log_set_verbose(bool wanted)
{
	verbose = wanted;
}

bool log_is_verbose(void)
{
	return verbose;
}

void log_set_writer(log_writer_fn *new_writer, void *context)
{
	pthread_mutex_lock(&writer_lock);
	writer = new_writer;
	writer_context = context;
	pthread_mutex_unlock(&writer_lock);
}

static void write_line(const char *format, va_list arguments)
{
	char message[2048];
	struct text line = { 0 };

	vsnprintf(message, sizeof(message), format, arguments);
	text_add(&line, "gctrace: ");
	text_add_escaped(&line, message);
	text_add_char(&line, '\n');

	pthread_mutex_lock(&writer_lock);
	if (writer)
		writer(writer_context, line.data, line.length);
	else
		dprintf(STDERR_FILENO, "%s", line.data);
	pthread_mutex_unlock(&writer_lock);
	text_free(&line);
}

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(format, arguments);
	va_end(arguments);
}

void log_verbose(const char *format, ...)
{
	va_list arguments;

	if (!verbose)
		return;
	va_start(arguments, format);
	write_line(format, arguments);
	va_end(arguments);
}

void problem_set(struct problem *problem, const char *format, ...)
{
	struct problem described; /* An argument may be the earlier text. */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(described.text, sizeof(described.text), format, arguments);
	va_end(arguments);
	*problem = described;
}
