/* The heap, and GC's share of the CPU, over time. */
#include <math.h>
#include <sys/param.h>

#include "output/report/html/axis.h"
#include "output/report/html/markup.h"
#include "output/report/html/plots.h"
#include "output/report/html/time_axis.h"

#define HEIGHT 140
#define MOST_CURVES 3
/* A limit further above the curves than this would flatten them, so it is only
 * named. */
#define FARTHEST_LIMIT 8

struct curve {
	const char *name;
	int colour;
	/* Below 0 where the point does not tell. */
	double (*value)(const struct cost_point *point);
	bool is_limit;
};

struct plot {
	const char *title;
	const char *kind;
	const char *unit;
	struct curve curves[MOST_CURVES];
};

static double in_mib(int64_t bytes)
{
	return (double)bytes / MIB;
}

static double heap_of(const struct cost_point *point)
{
	return in_mib(point->heap_bytes);
}

static double resident_of(const struct cost_point *point)
{
	return in_mib(point->rss_anon_bytes);
}

static double limit_of(const struct cost_point *point)
{
	return in_mib(point->limit_bytes);
}

static double objects_of(const struct cost_point *point)
{
	return (double)point->live_objects / 1000;
}

static double share_of(const struct cost_point *point)
{
	return gc_cpu_percent(
		&(struct gc_cost){ .gc_cpu_ns = point->gc_cpu_ns,
				   .process_cpu_ns = point->process_cpu_ns });
}

static const struct plot plots[] = {
	{ "Memory",
	  "memory",
	  " MiB",
	  { { "Heap after GC", 0, heap_of, false },
	    { "Resident", 7, resident_of, false },
	    { "Limit", 2, limit_of, true } } },
	{ "Objects after a full collection",
	  "objects",
	  "k",
	  { { "Objects", 0, objects_of, false } } },
	{ "GC's share of the process's CPU",
	  "cpu",
	  "%",
	  { { "CPU in GC", 3, share_of, false } } },
};

struct drawing {
	FILE *out;
	const struct cost_data *data;
	struct time_axis times;
	struct axis values;
};

static double highest_of(const struct cost_data *data,
			 const struct curve *curve)
{
	double highest = -1;

	if (curve->value)
		VECTOR_FOREACH(point, &data->points)
			highest = fmax(highest, curve->value(point));
	return highest;
}

/* Below 0 if the plot has nothing but a limit to show. */
static double top_of(const struct cost_data *data, const struct plot *plot)
{
	double top = -1, limit = -1;

	for (size_t i = 0; i < MOST_CURVES; i++)
		if (plot->curves[i].is_limit)
			limit = highest_of(data, &plot->curves[i]);
		else
			top = fmax(top, highest_of(data, &plot->curves[i]));
	return top >= 0 && limit <= FARTHEST_LIMIT * top ? fmax(top, limit) :
							   top;
}

static double down(const struct drawing *drawing, double value)
{
	return HEIGHT * (1 - axis_percent(&drawing->values, value) / 100);
}

/* A level is reported when it changes, so it holds until the next. */
static void draw_curve(const struct drawing *drawing, const struct curve *curve)
{
	char command = 'M';
	double value = -1;

	fprintf(drawing->out, "\n<path class='curve%s c%d' d='",
		curve->is_limit ? " limit" : "", curve->colour);
	VECTOR_FOREACH(point, &drawing->data->points) {
		if (curve->value(point) >= 0)
			value = curve->value(point);
		if (value < 0)
			continue;
		fprintf(drawing->out, "%c%.1f %.1f", command,
			time_axis_percent(&drawing->times, point->time) *
				PLOT_WIDTH / 100,
			down(drawing, value));
		command = 'L';
	}
	fputs("h.01' />", drawing->out);
}

static bool is_drawn(const struct drawing *drawing, const struct curve *curve)
{
	double highest = highest_of(drawing->data, curve);

	return highest >= 0 && highest <= drawing->values.high;
}

static void write_legend(const struct drawing *drawing, const struct plot *plot)
{
	fprintf(drawing->out, "<p class=legend><b>%s</b>", plot->title);
	for (size_t i = 0; i < MOST_CURVES && plot->curves[1].value; i++) {
		const struct curve *curve = &plot->curves[i];
		double highest = highest_of(drawing->data, curve);

		if (is_drawn(drawing, curve))
			fprintf(drawing->out, "<span class='key c%d'>%s</span>",
				curve->colour, curve->name);
		else if (highest >= 0)
			fprintf(drawing->out, "<span>%s: %s, far above</span>",
				curve->name, bytes_label(highest * MIB).text);
	}
	fputs("</p>", drawing->out);
}

static void draw_value_ticks(const struct drawing *drawing, const char *unit)
{
	for (int i = 0; i < drawing->values.tick_count; i++) {
		double value = drawing->values.ticks[i];
		double y = down(drawing, value);

		fprintf(drawing->out,
			"<line class=grid x2='100%%' y1='%.1f' y2='%.1f' />"
			"<text class=length x='-8' y='%.1f' dy='4'>%g%s</text>",
			y, y, y, value, unit);
	}
}

static void draw_plot(struct drawing *drawing, const struct plot *plot)
{
	double top = top_of(drawing->data, plot);
	FILE *out = drawing->out;

	if (top < 0)
		return;
	drawing->values = axis_from_zero(fmax(top, 5));
	fprintf(out, "<figure class='over-time %s'>", plot->kind);
	write_legend(drawing, plot);
	fprintf(out,
		"<div class=plot><svg height='%d' role='img' "
		"aria-label=\"%s\">",
		HEIGHT + 26, plot->title);
	draw_value_ticks(drawing, plot->unit);
	time_axis_draw(out, &drawing->times, HEIGHT);
	fprintf(out,
		"<svg viewBox='0 0 %d %d' height='%d' "
		"preserveAspectRatio='none'>",
		PLOT_WIDTH, HEIGHT, HEIGHT);
	for (size_t i = 0; i < MOST_CURVES; i++)
		if (is_drawn(drawing, &plot->curves[i]))
			draw_curve(drawing, &plot->curves[i]);
	fputs("</svg></svg></div></figure>\n", out);
}

void html_cost_plots(FILE *out, const struct cost_data *data)
{
	struct drawing drawing = { .out = out, .data = data };
	int64_t end = 0;

	if (!data || data->points.count < 2)
		return;
	drawing.times.start = INT64_MAX;
	VECTOR_FOREACH(point, &data->points) {
		drawing.times.start = MIN(drawing.times.start, point->time);
		end = MAX(end, point->time);
	}
	drawing.times.span = MAX(end - drawing.times.start, 1);
	fputs("<h3>Heap and CPU</h3>", out);
	for (size_t i = 0; i < ARRAY_SIZE(plots); i++)
		draw_plot(&drawing, &plots[i]);
}
