/* A line for each entry, with the columns that the width allows. */
#include <inttypes.h>
#include <sys/param.h>

#include "output/text/terminal.h"
#include "output/top/pages.h"

/* The least widths at which these columns show. MAX always does. */
#define PID_FROM 24
#define SHARE_FROM 36
#define P99_FROM 46
#define SPARKLINE_FROM 58
#define RATE_FROM 68
#define RUNTIME_FROM 78
#define GC_CPU_FROM 80
#define HEAP_FROM 96

static bool fits(int from)
{
	return canvas_width() >= from;
}

static int sparkline_width(void)
{
	return MIN(MAX((canvas_width() - 66) / 3, 10), WINDOW_INTERVALS);
}

static void draw_title(struct pen *pen, const struct criteria *criteria,
		       enum order order, int width, const char *title)
{
	pen->x += MAX(width - (int)strlen(title), 0);
	pen_write(pen, criteria->order == order ? UNDERLINED : PLAIN, title);
}

void listing_draw_heading(int y, const struct criteria *criteria)
{
	struct pen pen = pen_on_line(y, BOLD);

	if (fits(PID_FROM))
		draw_title(&pen, criteria, BY_PID, 7,
			   criteria->grouped ? "PROCS" : "PID");
	if (fits(RUNTIME_FROM))
		pen_write(&pen, PLAIN, " RUNTIME");
	draw_title(&pen, criteria, BY_MAX, 7, "MAX");
	if (fits(P99_FROM))
		draw_title(&pen, criteria, BY_P99, 7, "P99");
	if (fits(SHARE_FROM))
		draw_title(&pen, criteria, BY_SHARE, 6, "%GC");
	if (fits(RATE_FROM))
		draw_title(&pen, criteria, BY_RATE, 7, "RATE");
	if (fits(GC_CPU_FROM))
		draw_title(&pen, criteria, BY_GC_CPU, 7, "GC-CPU");
	if (fits(HEAP_FROM))
		draw_title(&pen, criteria, BY_HEAP, 9, "HEAP");
	if (fits(SPARKLINE_FROM))
		pen_printf(&pen, PLAIN, " %-*s", sparkline_width(), "HISTORY");
	draw_title(&pen, criteria, BY_COMMAND, 8, "COMMAND");
}

void listing_draw_sparkline(struct pen *pen, const struct entry *entry,
			    int width)
{
	for (int age = MIN(width, WINDOW_INTERVALS) - 1; age >= 0; age--)
		pen_spark(pen, entry_peak_ns(entry, age));
}

static void draw_rate(struct pen *pen, double rate)
{
	if (rate < 0)
		pen_printf(pen, PLAIN, " %6s", "-");
	else if (rate >= 9999.5)
		pen_printf(pen, PLAIN, " %3.0fk/s", rate / 1000);
	else
		pen_printf(pen, PLAIN, " %4.*f/s", rate < 99.95, rate);
}

static void draw_costs(struct pen *pen, const struct entry *entry)
{
	if (fits(GC_CPU_FROM) && entry->gc_cpu_percent < 0)
		pen_printf(pen, PLAIN, " %6s", "-");
	else if (fits(GC_CPU_FROM))
		pen_printf(pen, PLAIN, " %5.0f%%", entry->gc_cpu_percent);
	if (fits(HEAP_FROM))
		pen_printf(pen, PLAIN, " %8s",
			   entry->heap_bytes == UNKNOWN ?
				   "-" :
				   size_label(entry->heap_bytes).text);
}

static void draw_command(struct pen *pen, const struct entry *entry)
{
	const struct track *first = entry->tracks[0];
	struct text command = { 0 };

	pen_write(pen, PLAIN, " ");
	if (entry->open_pause_ns != UNKNOWN)
		pen_write(pen, RED | BOLD, "(in progress) ");
	if (entry->audit == AUDIT_DIFFERS)
		pen_write(pen, RED | BOLD, "(audit differs) ");
	if (entry->is_sampled)
		pen_write(pen, PLAIN, "(sampled) ");
	if (!entry->running)
		pen_write(pen, PLAIN, "(ended) ");
	terminal_add_command(&command, first->command, first->runtime,
			     first->name, pen_room(pen));
	pen_write(pen, PLAIN, command.data);
	text_free(&command);
}

void listing_draw_entry(int y, const struct criteria *criteria,
			const struct entry *entry, bool is_selected)
{
	struct pen pen =
		pen_on_line(y, (is_selected ? INVERSE : PLAIN) |
				       (entry->running ? PLAIN : FAINT));

	if (fits(PID_FROM))
		pen_printf(&pen, PLAIN, "%7" PRId64,
			   criteria->grouped ? (int64_t)entry->track_count :
					       entry->tracks[0]->pid);
	if (fits(RUNTIME_FROM))
		pen_printf(&pen, PLAIN, " %-7s", entry->tracks[0]->runtime);
	pen_pause(&pen, 6, entry->max_ns);
	if (fits(P99_FROM))
		pen_pause(&pen, 6, entry->p99_ns);
	if (fits(SHARE_FROM))
		pen_printf(&pen, PLAIN, " %5.1f", entry->percent);
	if (fits(RATE_FROM))
		draw_rate(&pen, entry->rate);
	draw_costs(&pen, entry);
	if (fits(SPARKLINE_FROM)) {
		int style = pen.style;

		/* Inverted, the bars would hang from the top. */
		pen_write(&pen, PLAIN, " ");
		pen.style &= ~INVERSE;
		listing_draw_sparkline(&pen, entry, sparkline_width());
		pen.style = style;
	}
	draw_command(&pen, entry);
}
