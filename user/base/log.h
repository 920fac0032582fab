/* One-line messages on standard error, and failures passed up as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

/* Control bytes are escaped, so a message may quote a path or a command. */
void log_line(const char *format, ...) PRINTF_LIKE(1);
void log_verbose(const char *format, ...) PRINTF_LIKE(1);
void log_set_verbose(bool wanted);
bool log_is_verbose(void);

/* Sends lines elsewhere, from any thread. NULL restores standard error. */
typedef void log_writer_fn(void *context, const char *line, size_t length);
void log_set_writer(log_writer_fn *writer, void *context);

/* Why something failed, in words for the user: the cause, then the remedy. */
struct problem {
	char text[512];
};

void problem_set(struct problem *problem, const char *format, ...)
	PRINTF_LIKE(2);

/* Describes a failure and yields -1, for `return FAIL(problem, ...)`. */
#define FAIL(...) (problem_set(__VA_ARGS__), -1)
