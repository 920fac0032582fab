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

bool python_add_characters(struct text *text, const uint8_t *bytes, size_t size,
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

static bool add_part(struct text *text, const struct text *part, size_t width)
{
	return python_add_characters(text, (const uint8_t *)part->data,
				     part->length, width);
}

bool python_name_frame(const struct frame_query *query, struct text *names)
{
	const struct sent_code *code = query->code;
	int line;

	if (!code)
		return false;
	line = python_line_at(
		&(struct line_table){
			code->facts.line_format,
			(const uint8_t *)code->parts[CODE_LINES].data,
			code->parts[CODE_LINES].length,
			code->facts.lines_are_cut, code->facts.first_line },
		(int)query->frame.position);
	if (line == LINE_UNKNOWN ||
	    !add_part(names, &code->parts[CODE_FILE], code->facts.file_width))
		return false;
	if (line != LINE_NONE) {
		text_add_char(names, ':');
		text_add_integer(names, line);
	}
	text_add(names, " in ");
	if (!add_part(names, &code->parts[CODE_FUNCTION],
		      code->facts.function_width))
		return false;
	text_add_char(names, '\0');
	return true;
}
