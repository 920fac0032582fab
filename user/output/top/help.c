/* The keys and the columns, explained. */
#include "output/top/pages.h"

static const char *const topics[][2] = {
	{ "Up Down", "Choose or scroll; also j k PgUp PgDn Home End" },
	{ "Enter", "Open: generations, histogram and longest pauses" },
	{ "Esc", "Go back, or clear the filter" },
	{ "s S", "Sort by the next or the previous column" },
	{ "r", "Reverse the order" },
	{ "/", "Filter by workload, command, pid, runtime or container" },
	{ "g", "Group by workload" },
	{ "f Space", "Freeze the view; tracing goes on" },
	{ "w", "Show the warnings" },
	{ "Ctrl-L", "Draw the screen again" },
	{ "q", "Quit, and print the summary" },
	{ "", "" },
	{ "MAX", "The longest pause in the window, even one in progress" },
	{ "P99", "99 pauses in 100 were no longer than this" },
	{ "%GC", "The share of time spent in pauses" },
	{ "RATE", "Pauses a second" },
	{ "GC-CPU", "GC's share of the CPU time that the process used" },
	{ "HEAP", "The heap after GC, or else resident memory" },
	{ "HISTORY",
	  "Each interval's longest pause, the latest on the right:" },
};

void help_draw(struct pen *pen)
{
	const int indent = 9;

	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		pen_printf(pen, BOLD, "%-*s", indent, topics[i][0]);
		pen_wrap(pen, PLAIN, topics[i][1]);
	}
	pen->x = indent;
	for (int64_t ns = 100 * MICROSECOND; ns <= SECOND; ns *= 10) {
		pen_spark(pen, ns);
		pen_printf(pen, PLAIN, " %s  ", duration_label(ns).text);
	}
	pen_next_line(pen);
}
