/* A line per pause, for people: live, and from saved files. */
#pragma once

#include "output/text/terminal.h"

struct each {
	struct terminal terminal;
	int64_t min_pause_ns;
	bool has_dates;
	int time_width;
	int generation_width; /* 0 before the first heading. */
};

bool each_wants(const struct each *each, const struct gc_event *event);
/* Adds a heading first, where one is due. */
void each_add_line(struct each *each, struct text *text,
		   const struct gc_event *event);
