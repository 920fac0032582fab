/* Pauses by when they began and how long they took. */
#include <math.h>
#include <sys/param.h>

#include "output/report/html/axis.h"
#include "output/report/html/markup.h"
#include "output/report/html/plots.h"
#include "output/report/html/time_axis.h"

#define HEIGHT 220
#define FEW_DOTS 100

struct timeline {
	FILE *out;
	const struct plot_data *data;
	const struct process *process;
	struct time_axis times;
	struct axis lengths;
	size_t dots;
	int widest_shift;
};

/* Stands in where times belong to no one process: they are then local. */
static const struct process *clock_owner(const struct timeline *timeline)
{
	static const struct process anyone;

	return timeline->process ? timeline->process : &anyone;
}

static double across(const struct timeline *timeline, int64_t time)
{
	return time_axis_percent(&timeline->times, time);
}

static double down(const struct timeline *timeline, double ns)
{
	return HEIGHT * (1 - axis_percent(&timeline->lengths, ns) / 100);
}

static double shortest_in(const struct column *column)
{
	for (int level = 0; level < LEVELS; level++)
		if (column_has_level(column, level))
			return fmin(level_ns(level),
				    (double)column->longest_ns);
	return (double)column->longest_ns;
}

static void cover_time(struct timeline *timeline, int64_t time)
{
	if (time >= 0 && time < timeline->times.start)
		timeline->times.start = time;
}

static void measure(struct timeline *timeline)
{
	double least = INFINITY, most = 0;

	VECTOR_FOREACH(series, &timeline->data->series) {
		timeline->dots += series->columns.count;
		timeline->widest_shift =
			MAX(timeline->widest_shift, series->shift);
		VECTOR_FOREACH(column, &series->columns) {
			least = fmin(least, shortest_in(column));
			most = fmax(most, (double)column->longest_ns);
		}
	}
	timeline->times.start = timeline->data->first_time;
	VECTOR_FOREACH(pause, &clock_owner(timeline)->details.longest) {
		cover_time(timeline, pause->time);
		least = fmin(least, (double)pause->ns);
	}
	timeline->times.span =
		timeline->data->last_time - timeline->times.start;
	timeline->times.span = MAX(timeline->times.span, 1);
	timeline->times.has_written_times =
		clock_owner(timeline)->has_written_times;
	if (timeline->dots)
		timeline->lengths = logarithmic_axis(least, most, MAX_TICKS);
}

static void draw_length_ticks(const struct timeline *timeline)
{
	for (int i = 0; i < timeline->lengths.tick_count; i++) {
		double ns = timeline->lengths.ticks[i], y = down(timeline, ns);

		fprintf(timeline->out,
			"<line class=grid x2='100%%' y1='%.1f' y2='%.1f' />"
			"<text class=length x='-8' y='%.1f' dy='4'>%s</text>",
			y, y, y, round_duration_label(ns).text);
	}
}

/* A rectangle for each run of lengths that occurred in the column. */
static void draw_levels(const struct timeline *timeline,
			const struct series *series,
			const struct column *column)
{
	int64_t from = column->time >> series->shift << series->shift;
	int64_t until = from | ((INT64_C(1) << series->shift) - 1);
	double left =
		across(timeline, MIN(from, column->since)) * PLOT_WIDTH / 100;
	double right = across(timeline, until) * PLOT_WIDTH / 100;
	double spare = fmax(0, 2 - (right - left)) / 2;

	for (int level = 0; level < LEVELS; level++) {
		int lowest = level;
		double top;

		while (level < LEVELS && column_has_level(column, level))
			level++;
		top = fmin(level_ns(level), (double)column->longest_ns);
		/* The dot says all that there is to say of its own level. */
		if (level - lowest > (top < level_ns(level)))
			fprintf(timeline->out, "M%.1f %.0fH%.1fV%.0fH%.1fz",
				left - spare, down(timeline, level_ns(lowest)),
				right + spare, down(timeline, top),
				left - spare);
	}
}

static int colour_of(const struct timeline *timeline,
		     const struct series *series)
{
	if (timeline->process)
		return generation_colour(timeline->process, series->name);
	return (int)(series - timeline->data->series.items);
}

static void draw_pauses(const struct timeline *timeline)
{
	FILE *out = timeline->out;

	fprintf(out,
		"<svg viewBox='0 0 %d %d' height='%d' "
		"preserveAspectRatio='none'>",
		PLOT_WIDTH, HEIGHT, HEIGHT);
	VECTOR_FOREACH(series, &timeline->data->series) {
		fprintf(out, "\n<path class='band c%d' d='",
			colour_of(timeline, series));
		VECTOR_FOREACH(column, &series->columns)
			draw_levels(timeline, series, column);
		fputs("' />", out);
	}
	VECTOR_FOREACH(series, &timeline->data->series) {
		fprintf(out, "\n<path class='dots%s c%d' d='",
			series->columns.count <= FEW_DOTS ? " few" : "",
			colour_of(timeline, series));
		VECTOR_FOREACH(column, &series->columns)
			fprintf(out, "M%.1f %.1fh.01",
				across(timeline, column->time) * PLOT_WIDTH /
					100,
				down(timeline, (double)column->longest_ns));
		fputs("' />", out);
	}
	fputs("</svg>", out);
}

static void ring_longest(const struct timeline *timeline)
{
	const struct process *process = clock_owner(timeline);
	FILE *out = timeline->out;

	VECTOR_FOREACH(pause, &process->details.longest) {
		double x = across(timeline, pause->time);
		double y = down(timeline, (double)pause->ns);

		if (pause->time < 0)
			continue;
		fprintf(out,
			"<circle class='ring c%d' cx='%.2f%%' cy='%.1f' "
			"r='6'><title>%s %s %s</title></circle>",
			generation_colour(process, pause->generation), x, y,
			duration_label(pause->ns).text,
			pause->is_approximate ? "before" : "at",
			process_time_label(process, pause->time).text);
		if (pause == process->details.longest.items)
			fprintf(out,
				"<text class=peak x='%.2f%%' "
				"y='%.1f'>%s</text>",
				x, y - 11, duration_label(pause->ns).text);
	}
}

static void write_legend(const struct timeline *timeline)
{
	FILE *out = timeline->out;

	fputs("<p class=legend>", out);
	if (timeline->process) {
		VECTOR_FOREACH(stats, &timeline->process->run.generations)
			if (plot_data_series(timeline->data, stats->generation))
				html_generation_key(out, timeline->process,
						    stats->generation);
	} else {
		VECTOR_FOREACH(series, &timeline->data->series) {
			fprintf(out, "<span class='key c%d'>",
				colour_of(timeline, series));
			html_words(out, series->name);
			fputs("</span>", out);
		}
	}
	fputs("</p>", out);
}

static void write_caption(const struct timeline *timeline)
{
	const struct process *owner = clock_owner(timeline);
	FILE *out = timeline->out;

	fprintf(out, "<figcaption class=note>From %s to %s, %s. ",
		process_time_label(owner, timeline->times.start).text,
		process_time_label(owner, timeline->data->last_time).text,
		owner->has_written_times ? "as the log has it" : "local time");
	if (timeline->widest_shift)
		fprintf(out,
			"A dot is the longest pause in up to %s, and shading "
			"shows the lengths of the others.",
			duration_label(INT64_C(1) << timeline->widest_shift)
				.text);
	else if (timeline->data->has_snapshots)
		fputs("A dot is the longest pause of a snapshot, drawn at the "
		      "end of its interval, and shading shows the lengths of "
		      "the others.",
		      out);
	else
		fputs("Each dot is a pause.", out);
	fputs("</figcaption>", out);
}

void html_timeline(FILE *out, const struct plot_data *data,
		   const struct process *process)
{
	struct timeline timeline = { .out = out,
				     .data = data,
				     .process = process };

	measure(&timeline);
	if (!timeline.dots) {
		html_note(out, "There is no pause with a time to draw.");
		return;
	}
	fputs("<figure class=timeline>", out);
	write_legend(&timeline);
	fprintf(out,
		"<div class=plot><svg height='%d' role='img' aria-label='Pause "
		"lengths over time'>",
		HEIGHT + 26);
	draw_length_ticks(&timeline);
	time_axis_draw(out, &timeline.times, HEIGHT);
	draw_pauses(&timeline);
	ring_longest(&timeline);
	fputs("</svg></div>", out);
	write_caption(&timeline);
	fputs("</figure>\n", out);
}
