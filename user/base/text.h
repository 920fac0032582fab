/* A growable string, and the escaping that keeps other people's text inert. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/log.h"

/* All zeroes is empty. Once anything was added, data ends in a NUL. */
struct text {
	char *data;
	size_t length;
	size_t capacity;
};

void text_free(struct text *text);
void text_clear(struct text *text);
const char *text_string(const struct text *text);

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add_char(struct text *text, char character);
void text_add_integer(struct text *text, int64_t value);
void text_addf(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* Writes control and invalid bytes as \xNN, and doubles a backslash. */
void text_add_escaped(struct text *text, const char *string);
/* Undoes that, in place. */
void string_unescape(char *string);
/* Escapes too, and cuts to so many columns, with "..." where it was cut. */
void text_add_fitted(struct text *text, const char *string, int columns);

/* "" for one and "s" for any other number. */
const char *plural(uint64_t count);

/* Either may be NULL. Names mostly share their address or differ at once. */
static inline bool same_string(const char *one, const char *other)
{
	return one == other ||
	       (one && other && *one == *other && !strcmp(one, other));
}
