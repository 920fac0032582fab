/* Text on the screen. All of it is cut at the edges, so no caller need know how
 * small the terminal is. */
#pragma once

#include "base/text.h"

/* One colour at most, and any of the others. */
enum style {
	PLAIN = 0,
	YELLOW = 1,
	RED = 2,
	CYAN = 3,
	BOLD = 4,
	FAINT = 8,
	INVERSE = 16,
	UNDERLINED = 32,
};

/* Writes from left to right and from top to bottom. */
struct pen {
	int x;
	int y;
	int top; /* Only the lines from here to before the bottom show. */
	int bottom;
	int style; /* Of the whole line. */
};

void canvas_init(bool colour);
int canvas_width(void);
int canvas_height(void);

/* A pen for one line, which it fills with the style. */
struct pen pen_on_line(int y, int style);
void pen_next_line(struct pen *pen);
int pen_room(const struct pen *pen);

/* For our own words, and for text that has been escaped. */
void pen_write(struct pen *pen, int style, const char *string);
void pen_printf(struct pen *pen, int style, const char *format, ...)
	PRINTF_LIKE(3);
/* For other people's text: it is escaped, and cut with "..." at the edge. */
void pen_quote(struct pen *pen, int style, const char *string);
/* Escaped text, on as many lines as it needs. Ends the line. */
void pen_wrap(struct pen *pen, int style, const char *string);

/* Yellow from 10 ms and red from 100 ms. */
int style_of_pause(int64_t ns);
/* A space and a pause's length, in that style. */
void pen_pause(struct pen *pen, int width, int64_t ns);
/* One cell of a sparkline. Blank if the length is unknown. */
void pen_spark(struct pen *pen, int64_t ns);
void pen_bar(struct pen *pen, int style, double cells);
