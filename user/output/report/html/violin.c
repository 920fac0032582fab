/* Three figures for a process, each with a violin for every generation on one
 * scale. */
#include <math.h>
#include <sys/param.h>

#include "output/report/html/axis.h"
#include "output/report/html/markup.h"
#include "output/report/html/plots.h"

#define HEIGHT 56
#define MIDDLE (HEIGHT / 2.0)
#define HALF_WIDTH 24
#define LABELS_ACROSS 7
#define OUTLINE_POINTS 120
/* Up to so many values are also drawn singly, as a curve suggests more. */
#define FEW_VALUES 30

/* In its measure's unit. A number that is not known is negative. */
struct spread {
	const struct histogram *histogram; /* NULL if there are no values. */
	double least, most, mean, low_quantile, high_quantile;
	bool is_estimate;
};

struct measure {
	const char *id;
	const char *title;
	const char *meaning;
	bool is_logarithmic;
	struct spread (*spread)(const struct stats *stats,
				const struct series *series);
	/* What the totals say, where single values are missing. */
	double (*overall)(const struct stats *stats);
	struct label (*label)(double value);
	struct label (*tick_label)(double value);
};

struct figure {
	FILE *out;
	const struct measure *measure;
	const struct process *process;
	const struct plot_data *data;
	struct axis axis;
};

/* By nearest rank. The first and the last are known exactly. */
static double ratio_quantile(const struct ratios *ratios, int percent)
{
	int64_t rank = (ratios->histogram.count * percent + 99) / 100;
	int64_t middle = histogram_at_rank(&ratios->histogram, rank);

	if (rank == 1)
		return (double)ratios->least;
	if (rank == ratios->histogram.count)
		return (double)ratios->most;
	return (double)MIN(MAX(middle, ratios->least), ratios->most);
}

static struct spread spread_of_ratios(const struct ratios *ratios)
{
	if (!ratios || !ratios->histogram.count)
		return (struct spread){ 0 };
	return (struct spread){ &ratios->histogram,
				(double)ratios->least,
				(double)ratios->most,
				ratios->sum / (double)ratios->histogram.count,
				ratio_quantile(ratios, 10),
				ratio_quantile(ratios, 90),
				ratios->is_estimate };
}

static struct spread efficiency_spread(const struct stats *stats,
				       const struct series *series)
{
	(void)stats;
	return spread_of_ratios(series ? &series->efficiency : NULL);
}

static struct spread object_time_spread(const struct stats *stats,
					const struct series *series)
{
	(void)stats;
	return spread_of_ratios(series ? &series->object_time : NULL);
}

static double mean_pause(const struct stats *stats)
{
	return stats->pauses > 0 ?
		       (double)stats->total_ns / (double)stats->pauses :
		       UNKNOWN;
}

/* The marks are those of the table, and so count omitted pauses too. */
static struct spread pause_spread(const struct stats *stats,
				  const struct series *series)
{
	(void)series;
	if (stats->histogram.count <= 0)
		return (struct spread){ 0 };
	return (struct spread){ &stats->histogram,
				(double)stats->min_ns,
				(double)stats->measured_max_ns,
				mean_pause(stats),
				(double)stats_percentile(stats, 10),
				(double)stats_percentile(stats, 90),
				false };
}

static double per_object(const struct stats *stats, double amount)
{
	int64_t examined = stats->examined;

	if (examined < 0)
		examined =
			counter_value(&stats->counters, &counter_examined_est);
	/* Lost pauses have a time, but no count of objects. */
	if (examined <= 0 || amount < 0 || stats->lost)
		return UNKNOWN;
	return amount / (double)examined;
}

static double overall_efficiency(const struct stats *stats)
{
	return per_object(stats, (double)stats->collected * WHOLE_EFFICIENCY);
}

static double overall_object_time(const struct stats *stats)
{
	return per_object(stats, (double)stats->total_ns * PICOSECONDS_PER_NS);
}

static struct label efficiency_label(double value)
{
	return percent_label(100 * value / WHOLE_EFFICIENCY);
}

static struct label pause_label(double ns)
{
	return duration_label((int64_t)fmin(ns + 0.5, 9e18));
}

static struct label object_time_label(double picoseconds)
{
	double ns = picoseconds / PICOSECONDS_PER_NS;
	struct label label;

	if (ns >= 10)
		return pause_label(ns);
	snprintf(label.text, sizeof(label.text), "%.2gns", ns);
	return label;
}

static struct label object_time_tick(double picoseconds)
{
	return round_duration_label(picoseconds / PICOSECONDS_PER_NS);
}

static const struct measure efficiency = {
	.id = "efficiency",
	.title = "Efficiency",
	.meaning = "collected / examined",
	.spread = efficiency_spread,
	.overall = overall_efficiency,
	.label = efficiency_label,
	.tick_label = efficiency_label,
};

static const struct measure pause_time = {
	.id = "pause",
	.title = "Pause time",
	.meaning = "log scale",
	.is_logarithmic = true,
	.spread = pause_spread,
	.overall = mean_pause,
	.label = pause_label,
	.tick_label = round_duration_label,
};

static const struct measure object_time = {
	.id = "per-object",
	.title = "Time per object examined",
	.meaning = "log scale",
	.is_logarithmic = true,
	.spread = object_time_spread,
	.overall = overall_object_time,
	.label = object_time_label,
	.tick_label = object_time_tick,
};

static struct spread spread_of(const struct figure *figure,
			       const struct stats *stats)
{
	return figure->measure->spread(
		stats, plot_data_series(figure->data, stats->generation));
}

static double place_of(const struct figure *figure, const struct spread *spread,
		       const struct bucket *bucket)
{
	/* The last bucket's upper bound is past what its type holds. */
	double middle = ((double)bucket_lower_ns(bucket) +
			 (double)(uint64_t)bucket_upper_ns(bucket) - 1) /
			2;

	return axis_percent(&figure->axis,
			    fmin(fmax(middle, spread->least), spread->most));
}

/* Silverman's rule, but never so fine that the buckets would show. */
static double bandwidth(const struct figure *figure,
			const struct spread *spread)
{
	const struct axis *axis = &figure->axis;
	double count = (double)spread->histogram->count, sum = 0, squares = 0;
	double finest =
		axis->is_logarithmic ? axis_percent(axis, axis->low * 1.07) : 0;
	double deviation;

	VECTOR_FOREACH(bucket, &spread->histogram->buckets) {
		double place = place_of(figure, spread, bucket);

		sum += place * (double)bucket->count;
		squares += place * place * (double)bucket->count;
	}
	deviation = sqrt(fmax(squares / count - pow(sum / count, 2), 0));
	return fmax(0.9 * deviation * pow(count, -0.2), fmax(finest, 1.2));
}

/* It stops at the least and the greatest value, so it shows no others. */
static void draw_outline(const struct figure *figure,
			 const struct spread *spread)
{
	double from = axis_percent(&figure->axis, spread->least);
	double step = (axis_percent(&figure->axis, spread->most) - from) /
		      (OUTLINE_POINTS - 1);
	double width = bandwidth(figure, spread), peak = 1e-9;
	double density[OUTLINE_POINTS] = { 0 };

	VECTOR_FOREACH(bucket, &spread->histogram->buckets) {
		double place = place_of(figure, spread, bucket);

		for (int i = 0; i < OUTLINE_POINTS; i++) {
			double distance = (from + i * step - place) / width;

			density[i] += (double)bucket->count *
				      exp(-distance * distance / 2);
			peak = fmax(peak, density[i]);
		}
	}
	fprintf(figure->out,
		"<svg viewBox='0 0 100 %d' preserveAspectRatio='none'><path "
		"class=shape d='M",
		HEIGHT);
	for (int i = 0; i < 2 * OUTLINE_POINTS; i++) {
		bool is_upper = i < OUTLINE_POINTS;
		int point = is_upper ? i : 2 * OUTLINE_POINTS - 1 - i;
		double half = HALF_WIDTH * density[point] / peak;

		fprintf(figure->out, "%.1f %.1f ", from + point * step,
			is_upper ? MIDDLE - half : MIDDLE + half);
	}
	fputs("z' /></svg>", figure->out);
}

static void draw_values(const struct figure *figure,
			const struct spread *spread)
{
	VECTOR_FOREACH(bucket, &spread->histogram->buckets) {
		int count = (int)bucket->count;
		double gap = fmin(6, 2.0 * HALF_WIDTH / count);

		for (int i = 0; i < count; i++)
			fprintf(figure->out,
				"<circle class=value cx='%.2f%%' cy='%.1f' "
				"r='2.5' />",
				place_of(figure, spread, bucket),
				MIDDLE + gap * (i - (count - 1) / 2.0));
	}
}

static void draw_quantile(const struct figure *figure, const char *name,
			  double value)
{
	double x = axis_percent(&figure->axis, value);

	if (value >= 0)
		fprintf(figure->out,
			"<line class='quantile %s' x1='%.2f%%' x2='%.2f%%' "
			"y1='10' y2='%d' />",
			name, x, x, HEIGHT - 10);
}

static void draw_violin(const struct figure *figure,
			const struct spread *spread)
{
	FILE *out = figure->out;

	fprintf(out,
		"<svg height='%d' role='img' aria-label='%s from %s to %s'>",
		HEIGHT, figure->measure->title,
		figure->measure->label(spread->least).text,
		figure->measure->label(spread->most).text);
	for (int i = 0; i < figure->axis.tick_count; i++) {
		double x = axis_percent(&figure->axis, figure->axis.ticks[i]);

		fprintf(out,
			"<line class=grid x1='%.2f%%' x2='%.2f%%' y2='%d' />",
			x, x, HEIGHT);
	}
	draw_outline(figure, spread);
	if (spread->histogram->count <= FEW_VALUES)
		draw_values(figure, spread);
	draw_quantile(figure, "p10", spread->low_quantile);
	draw_quantile(figure, "p90", spread->high_quantile);
	fprintf(out, "<circle class=mean cx='%.2f%%' cy='%.0f' r='4' /></svg>",
		axis_percent(&figure->axis, spread->mean), MIDDLE);
}

static void write_mark(const struct figure *figure, const char *name,
		       double value)
{
	fprintf(figure->out, " <span>%s <b>%s</b></span>", name,
		value < 0 ? "-" : figure->measure->label(value).text);
}

static void write_generation(const struct figure *figure,
			     const struct stats *stats)
{
	struct spread spread = spread_of(figure, stats);
	double overall = figure->measure->overall(stats);
	FILE *out = figure->out;

	fprintf(out, "\n<div class='violin c%d'><p>",
		generation_colour(figure->process, stats->generation));
	html_generation_key(out, figure->process, stats->generation);
	fputs("<span class=marks>", out);
	if (spread.histogram) {
		write_mark(figure, "p10", spread.low_quantile);
		write_mark(figure, "mean", spread.mean);
		write_mark(figure, "p90", spread.high_quantile);
	} else if (overall >= 0) {
		write_mark(figure, "overall", overall);
	} else {
		fputs("not recorded", out);
	}
	fputs("</span></p>", out);
	if (spread.histogram)
		draw_violin(figure, &spread);
	else if (figure->axis.tick_count)
		fprintf(out, "<svg height='%d'></svg>", HEIGHT);
	fputs("</div>", out);
}

static void draw_scale(const struct figure *figure)
{
	fputs("<svg class=scale height='20'>", figure->out);
	for (int i = 0; i < figure->axis.tick_count; i++)
		fprintf(figure->out, "<text x='%.2f%%' y='15'>%s</text>",
			axis_percent(&figure->axis, figure->axis.ticks[i]),
			figure->measure->tick_label(figure->axis.ticks[i])
				.text);
	fputs("</svg>", figure->out);
}

/* Returns whether it rests on estimates. */
static bool write_figure(struct figure figure, const struct measure *measure)
{
	const stats_list *list = &figure.process->run.generations;
	size_t count = MIN(list->count, MAX_SERIES);
	double least = INFINITY, most = UNKNOWN;
	bool is_estimate = false;

	figure.measure = measure;
	for (size_t i = 0; i < count; i++) {
		const struct stats *stats = &list->items[i];
		struct spread spread = spread_of(&figure, stats);

		if (spread.histogram) {
			least = fmin(least, fmin(spread.least, spread.mean));
			most = fmax(most, fmax(spread.most, spread.mean));
			is_estimate |= spread.is_estimate;
		} else if (measure != &pause_time) {
			is_estimate |= stats->examined < 0 &&
				       measure->overall(stats) >= 0;
		}
	}
	if (most >= 0)
		figure.axis =
			measure->is_logarithmic ?
				logarithmic_axis(least, most, LABELS_ACROSS) :
				axis_from_zero(
					fmax(most, WHOLE_EFFICIENCY / 100.0));
	fprintf(figure.out,
		"<figure class=%s><figcaption><b>%s</b> %s%s</figcaption>",
		measure->id, measure->title, measure->meaning,
		is_estimate ? " <em>estimate</em>" : "");
	for (size_t i = 0; i < count; i++)
		write_generation(&figure, &list->items[i]);
	if (most >= 0)
		draw_scale(&figure);
	fputs("</figure>\n", figure.out);
	return is_estimate;
}

static bool counts_objects(const struct process *process)
{
	VECTOR_FOREACH(stats, &process->run.generations)
		if (stats->examined >= 0 ||
		    counter_value(&stats->counters, &counter_examined_est) >= 0)
			return true;
	return false;
}

static void explain_gaps(FILE *out, const struct plot_data *data,
			 const struct process *process)
{
	bool is_python = same_string(process->runtime, "python");
	bool has_objects = counts_objects(process);

	if (!has_objects && !is_python)
		html_note(out, "Efficiency and time per object need the number "
			       "of objects examined, which this runtime does "
			       "not report.");
	else if (data->has_snapshots)
		html_note(out, "Snapshots hold no single collections. "
			       "<code>--record</code> gives efficiency and "
			       "time per object for each, and with "
			       "<code>--deep</code> they are exact.");
	else if (!has_objects)
		html_note(out, "Efficiency and time per object need the number "
			       "of objects examined, which was not recorded. "
			       "<code>--deep</code> gives it.");
}

void html_violins(FILE *out, const struct plot_data *data,
		  const struct process *process)
{
	struct figure figure = { out, NULL, process, data, { 0 } };
	bool has_objects = counts_objects(process), is_estimate = false;

	fputs("<div class=violins>", out);
	if (has_objects)
		is_estimate |= write_figure(figure, &efficiency);
	write_figure(figure, &pause_time);
	if (has_objects)
		is_estimate |= write_figure(figure, &object_time);
	fputs("</div>", out);
	html_note(out, "A violin is thickest where values are most common. The "
		       "ring is the mean, and the bars are the 10%% and 90%% "
		       "quantiles (p10 and p90).");
	explain_gaps(out, data, process);
	if (is_estimate)
		html_note(out, "The numbers of objects are estimates, so "
			       "efficiency can pass 100%%. For Python, "
			       "<code>--deep</code> counts them.");
}
