/* Turns what the handlers copied from a frame into "FILE:LINE in FUNCTION". */
#include <string.h>

#include "runtimes/python/python.h"

#define LAST_CHARACTER 0x10ffff
/* Python keeps a path's bytes that are not UTF-8 as these surrogates. */
#define FIRST_ESCAPED_BYTE 0xdc80
#define LAST_ESCAPED_BYTE 0xdcff

static void add_utf8(struct text *text, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	text_add_char(text, (char)(leads[more] | code >> 6 * more));
	while (more--)
		text_add_char(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static bool add_string(struct text *text, const uint8_t *bytes, size_t size,
		       size_t width)
{
	if ((width != 1 && width != 2 && width != 4) || size % width)
		return false;
	for (size_t at = 0; at < size; at += width) {
		uint32_t code = 0;

		for (size_t i = 0; i < width; i++)
			code |= (uint32_t)bytes[at + i] << 8 * i;
		if (!code || code > LAST_CHARACTER)
			return false;
		if (code >= FIRST_ESCAPED_BYTE && code <= LAST_ESCAPED_BYTE)
			text_add_char(text, (char)code);
		else
			add_utf8(text, code);
	}
	return true;
}

static bool lies_within(struct python_part part, size_t size)
{
	return part.start <= size && part.bytes <= size - part.start;
}

bool python_decode_location(const void *extra, size_t size, struct text *where)
{
	const uint8_t *bytes = extra;
	struct source_location place;
	int line;

	if (size < sizeof(place))
		return false;
	memcpy(&place, extra, sizeof(place));
	if (!lies_within(place.file, size) ||
	    !lies_within(place.function, size) ||
	    !lies_within(place.lines, size))
		return false;
	line = python_line_at(&(struct line_table){ place.line_format,
						    bytes + place.lines.start,
						    place.lines.bytes,
						    place.lines_are_cut,
						    place.first_line },
			      place.instruction);
	if (line == LINE_UNKNOWN ||
	    !add_string(where, bytes + place.file.start, place.file.bytes,
			place.file_width))
		return false;
	if (line != LINE_NONE) {
		text_add_char(where, ':');
		text_add_integer(where, line);
	}
	text_add(where, " in ");
	return add_string(where, bytes + place.function.start,
			  place.function.bytes, place.function_width);
}
