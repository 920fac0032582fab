#define NCURSES_WIDECHAR 1
#include "output/top/canvas.h"

#include <curses.h>
#include <sys/param.h>
#include <wchar.h>

#include "output/text/terminal.h"

#define COLOUR_BITS 3

static bool has_colour, has_unicode;

/* By its name, since a locale that ssh passed on need not be installed. */
static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *name = getenv(variables[i]);

		if (name && *name)
			return strcasestr(name, "utf-8") ||
			       strcasestr(name, "utf8");
	}
	return false;
}

void canvas_init(bool colour)
{
	has_unicode = locale_is_utf8() && MB_CUR_MAX > 1;
	has_colour = colour && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	if (!has_colour)
		return;
	init_pair(YELLOW, COLOR_YELLOW, -1);
	init_pair(RED, COLOR_RED, -1);
	init_pair(CYAN, COLOR_CYAN, -1);
}

int canvas_width(void)
{
	return COLS;
}

int canvas_height(void)
{
	return LINES;
}

static void use_style(int style)
{
	bool coloured = has_colour && !(style & (INVERSE | FAINT));

	attr_set((style & BOLD ? A_BOLD : 0) | (style & FAINT ? A_DIM : 0) |
			 (style & INVERSE ? A_REVERSE : 0) |
			 (style & UNDERLINED ? A_UNDERLINE : 0),
		 (short)(coloured ? style & COLOUR_BITS : 0), NULL);
}

struct pen pen_on_line(int y, int style)
{
	struct pen pen = { 0, y, y, y + 1, style };

	while (style & INVERSE && pen_room(&pen))
		pen_write(&pen, PLAIN, " ");
	pen.x = 0;
	return pen;
}

void pen_next_line(struct pen *pen)
{
	pen->x = 0;
	pen->y++;
}

int pen_room(const struct pen *pen)
{
	return MAX(COLS - pen->x, 0);
}

static void put(struct pen *pen, wchar_t character, int width)
{
	bool shows = pen->y >= pen->top && pen->y < pen->bottom &&
		     width <= pen_room(pen);

	/* A combining mark needs a cell before it, on the same line. */
	if (!width && (!pen->x || !pen_room(pen)))
		return;
	if (shows)
		mvaddnwstr(pen->y, pen->x, &character, 1);
	pen->x += width;
}

/* Returns how many bytes it took. What cannot be shown becomes \xNN. */
static size_t put_next(struct pen *pen, const char *string)
{
	wchar_t character = (unsigned char)*string;
	int length = has_unicode ? mbtowc(&character, string, MB_CUR_MAX) : 1;
	char escaped[8];

	if (length > 0 && (has_unicode || character < 0x80) &&
	    wcwidth(character) >= 0) {
		put(pen, character, wcwidth(character));
		return (size_t)length;
	}
	snprintf(escaped, sizeof(escaped), "\\x%02x", (unsigned char)*string);
	for (const char *letter = escaped; *letter; letter++)
		put(pen, (unsigned char)*letter, 1);
	return 1;
}

void pen_write(struct pen *pen, int style, const char *string)
{
	use_style(pen->style | style);
	while (*string && pen_room(pen))
		string += put_next(pen, string);
}

void pen_printf(struct pen *pen, int style, const char *format, ...)
{
	char words[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	pen_write(pen, style, words);
}

void pen_quote(struct pen *pen, int style, const char *string)
{
	struct text text = { 0 };

	text_add_fitted(&text, string, pen_room(pen));
	pen_write(pen, style, text_string(&text));
	text_free(&text);
}

void pen_wrap(struct pen *pen, int style, const char *string)
{
	const int indent = COLS > 20 ? 2 : 0;

	use_style(pen->style | style);
	for (bool begins_word = true; *string;) {
		int word = begins_word ? (int)strcspn(string, " ") : 0;

		if (!pen_room(pen) ||
		    (word > pen_room(pen) && word <= COLS - indent)) {
			pen_next_line(pen);
			pen->x = indent;
			string += strspn(string, " ");
		}
		begins_word = *string == ' ';
		if (*string)
			string += put_next(pen, string);
	}
	pen_next_line(pen);
}

int style_of_pause(int64_t ns)
{
	if (severity_of(ns) == PAUSE_GRAVE)
		return RED;
	return severity_of(ns) == PAUSE_LONG ? YELLOW : PLAIN;
}

void pen_pause(struct pen *pen, int width, int64_t ns)
{
	pen_printf(pen, style_of_pause(ns), " %*s", width,
		   duration_or_dash(ns).text);
}

/* The scale is fixed, so that any two sparklines can be compared. */
void pen_spark(struct pen *pen, int64_t ns)
{
	static const int64_t from[] = { 0,
					300 * MICROSECOND,
					MILLISECOND,
					3 * MILLISECOND,
					10 * MILLISECOND,
					30 * MILLISECOND,
					100 * MILLISECOND,
					300 * MILLISECOND };
	size_t level = 0;

	while (level < ARRAY_SIZE(from) && ns >= from[level])
		level++;
	use_style(pen->style | style_of_pause(ns));
	put(pen, (has_unicode ? L" ▁▂▃▄▅▆▇█" : L" _.:-=+*#")[level], 1);
}

void pen_bar(struct pen *pen, int style, double cells)
{
	int eighths = cells > 0 ? MAX((int)(8 * cells), 1) : 0;

	use_style(pen->style | style);
	for (; eighths > 0; eighths -= 8)
		put(pen, has_unicode ? L" ▏▎▍▌▋▊▉█"[MIN(eighths, 8)] : L'#', 1);
}
