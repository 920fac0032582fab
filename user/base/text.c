#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

static void cut_at(struct text *text, size_t length)
{
	text->length = length;
	if (text->data)
		text->data[length] = '\0';
}

void text_clear(struct text *text)
{
	cut_at(text, 0);
}

const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

static char *room_for(struct text *text, size_t length)
{
	if (!text->data || text->length + length >= text->capacity) {
		text->capacity = 2 * text->length + length + 64;
		text->data = xrealloc(text->data, text->capacity);
	}
	return text->data + text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
	memcpy(room_for(text, length), bytes, length);
	cut_at(text, text->length + length);
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_add_char(struct text *text, char character)
{
	*room_for(text, 1) = character;
	cut_at(text, text->length + 1);
}

/* A recording is mostly integers, and printf takes five times as long. */
void text_add_integer(struct text *text, int64_t value)
{
	char digits[20];
	size_t first = sizeof(digits);
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

	do {
		digits[--first] = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (value < 0)
		text_add_char(text, '-');
	text_add_bytes(text, digits + first, sizeof(digits) - first);
}

void text_addf(struct text *text, const char *format, ...)
{
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	length = (size_t)vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	vsnprintf(room_for(text, length), length + 1, format, arguments);
	va_end(arguments);
	text->length += length;
}

/* The length of the UTF-8 sequence at bytes, or 0 if there is none. Unlike
 * mbrtowc, this does not depend on which locales are installed. */
static size_t decode_utf8(const unsigned char *bytes, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff ||
	    (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Unicode's line breaks and direction overrides disturb a terminal too. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Adds the character at *string, moves past it and returns its width. */
static int add_character(struct text *text, const char **string)
{
	const unsigned char *bytes = (const unsigned char *)*string;
	uint32_t code;
	size_t length = decode_utf8(bytes, &code);
	int width;

	if (!length || is_control(code)) {
		text_addf(text, "\\x%02x", bytes[0]);
		*string += 1;
		return 4;
	}
	text_add_bytes(text, *string, length);
	*string += length;
	if (code == '\\') {
		text_add_char(text, '\\');
		return 2;
	}
	width = length == 1 ? 1 : wcwidth((wchar_t)code);
	return width < 0 ? 2 : width;
}

void text_add_escaped(struct text *text, const char *string)
{
	while (*string) {
		size_t plain = 0;

		while (string[plain] >= ' ' && string[plain] <= '~' &&
		       string[plain] != '\\')
			plain++;
		text_add_bytes(text, string, plain);
		string += plain;
		if (*string)
			add_character(text, &string);
	}
}

void string_unescape(char *string)
{
	char *out = strchr(string, '\\');

	if (!out)
		return;
	for (const char *in = out; *in; out++) {
		bool is_code = in[0] == '\\' && in[1] == 'x' &&
			       isxdigit((unsigned char)in[2]) &&
			       isxdigit((unsigned char)in[3]) &&
			       (in[2] != '0' || in[3] != '0');

		if (is_code) {
			*out = (char)strtol((char[]){ in[2], in[3], 0 }, NULL,
					    16);
			in += 4;
		} else {
			in += in[0] == '\\' && in[1] == '\\';
			*out = *in++;
		}
	}
	*out = '\0';
}

void text_add_fitted(struct text *text, const char *string, int columns)
{
	static const char ellipsis[] = "...";
	size_t before_ellipsis = text->length;
	int used = 0;

	while (*string && used <= columns) {
		used += add_character(text, &string);
		if (used + (int)strlen(ellipsis) <= columns)
			before_ellipsis = text->length;
	}
	if (used > columns) {
		cut_at(text, before_ellipsis);
		text_add(text, ellipsis);
	}
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
