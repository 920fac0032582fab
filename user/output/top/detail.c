/* One process or group: generations, histogram and longest pauses. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/text/terminal.h"
#include "output/top/pages.h"

#define PAUSES_SHOWN 10
#define WIDEST_BAR 50
#define WIDEST_CAUSE 24

struct sighting {
	const struct long_pause *pause;
	int64_t pid;
};

/* What the entry's slices add up to. */
struct contents {
	stats_list generations;
	VECTOR(struct sighting) longest;
	int generation_width;
};

static void add_slice(struct contents *contents, const struct slice *slice,
		      int64_t pid)
{
	stats_list_merge(&contents->generations, &slice->generations);
	for (int i = 0; i < LONGEST_PER_INTERVAL && slice->longest[i].ns; i++)
		VECTOR_PUSH(&contents->longest,
			    ((struct sighting){ &slice->longest[i], pid }));
}

static int longest_first(const void *one, const void *other)
{
	int64_t left = ((const struct sighting *)one)->pause->ns;
	int64_t right = ((const struct sighting *)other)->pause->ns;

	return (left < right) - (left > right);
}

static struct contents contents_of(const struct entry *entry)
{
	struct contents contents = { .generation_width = (int)strlen("minor") };

	for (size_t i = 0; i < entry->track_count; i++)
		for (int age = 0; age < WINDOW_INTERVALS; age++)
			if (entry->tracks[i]->slices[age])
				add_slice(&contents,
					  entry->tracks[i]->slices[age],
					  entry->tracks[i]->pid);
	VECTOR_SORT(&contents.longest, longest_first);
	contents.longest.count = MIN(contents.longest.count, PAUSES_SHOWN);
	VECTOR_FOREACH(stats, &contents.generations)
		contents.generation_width =
			MAX(contents.generation_width,
			    (int)strlen(name_or_dash(stats->generation)));
	return contents;
}

static void draw_identity(struct pen *pen, const struct entry *entry)
{
	const struct track *first = entry->tracks[0];

	if (entry->track_count > 1)
		pen_printf(pen, BOLD, "%zu processes: ", entry->track_count);
	else
		pen_printf(pen, BOLD, "%" PRId64 " ", first->pid);
	if (!first->command || !strstr(first->command, first->name)) {
		pen_quote(pen, BOLD, first->name);
		pen_write(pen, BOLD, ": ");
	}
	pen_quote(pen, BOLD, name_or_dash(first->command));
	pen_next_line(pen);
	pen_write(pen, PLAIN, first->runtime);
	if (first->version && entry->track_count == 1) {
		pen_write(pen, PLAIN, " ");
		pen_quote(pen, PLAIN, first->version);
	}
	if (entry->is_sampled)
		pen_printf(pen, PLAIN, ", sampled, paused about %.1f%%",
			   entry->percent);
	else
		pen_printf(pen, PLAIN, ", paused %.1f%%, %.1f pauses a second",
			   entry->percent, entry->rate);
	if (entry->open_pause_ns != UNKNOWN)
		pen_printf(pen, RED | BOLD, ", in a pause for %s",
			   duration_label(entry->open_pause_ns).text);
	if (entry->audit == AUDIT_DIFFERS)
		pen_write(pen, RED | BOLD, ", audit differs");
	else if (entry->audit == NOT_AUDITED)
		pen_write(pen, PLAIN, ", not audited");
	if (!entry->running)
		pen_write(pen, BOLD, ", ended");
	if (first->owner && entry->track_count == 1) {
		pen_write(pen, PLAIN, ", in ");
		pen_quote(pen, PLAIN, first->owner);
	}
	pen_next_line(pen);
	pen_write(pen, BOLD, "HISTORY ");
	listing_draw_sparkline(pen, entry, pen_room(pen));
	pen_next_line(pen);
}

static void draw_line(struct pen *pen, const char *label, const char *words)
{
	if (!words)
		return;
	pen_printf(pen, BOLD, "%-9s", label);
	pen_wrap(pen, PLAIN, words);
}

static void draw_costs(struct pen *pen, const struct entry *entry)
{
	if (entry->gc_cpu_percent >= 0) {
		pen_printf(pen, BOLD, "%-9s", "GC-CPU");
		pen_printf(pen, PLAIN, "%.1f%%", entry->gc_cpu_percent);
		if (entry->stall_ns > 0)
			pen_printf(pen, PLAIN, "; threads stalled for %s",
				   duration_label(entry->stall_ns).text);
		pen_next_line(pen);
	}
	if (entry->track_count == 1)
		draw_line(pen, "HEAP", entry->tracks[0]->heap_line);
	draw_line(pen, "SETTINGS", entry->tracks[0]->settings_line);
}

static void draw_cells(struct pen *pen, const struct stats *stats)
{
	FOR_EACH_COLUMN(column, generation_table.on_terminal) {
		struct table_cell cell = (*column)->cell(stats);

		if ((*column)->unit == CELL_PAUSE)
			pen_pause(pen, (*column)->width, cell.value);
		else
			pen_printf(pen, PLAIN, " %*s", (*column)->width,
				   cell_label(*column, cell).text);
	}
}

static void draw_generations(struct pen *pen, const struct contents *contents)
{
	pen_next_line(pen);
	pen_printf(pen, BOLD, "%-*s", contents->generation_width, "GEN");
	FOR_EACH_COLUMN(column, generation_table.on_terminal)
		pen_printf(pen, BOLD, " %*s", (*column)->width,
			   (*column)->heading);
	pen_next_line(pen);
	VECTOR_FOREACH(stats, &contents->generations) {
		pen_printf(pen, PLAIN, "%-*s", contents->generation_width,
			   name_or_dash(stats->generation));
		draw_cells(pen, stats);
		pen_next_line(pen);
	}
}

static void draw_histogram(struct pen *pen, const struct histogram *histogram)
{
	static const struct {
		int64_t from;
		const char *name;
	} bands[] = { { 0, "< 10us" },
		      { 10 * MICROSECOND, "10us-100us" },
		      { 100 * MICROSECOND, "100us-1ms" },
		      { MILLISECOND, "1ms-10ms" },
		      { 10 * MILLISECOND, "10ms-100ms" },
		      { 100 * MILLISECOND, "100ms-1s" },
		      { SECOND, ">= 1s" } };
	int64_t counts[ARRAY_SIZE(bands)], longer = 0, most = 1;
	int64_t left = histogram->count;

	for (size_t i = ARRAY_SIZE(bands); i--; longer += counts[i]) {
		counts[i] =
			histogram_count_from(histogram, bands[i].from) - longer;
		most = MAX(most, counts[i]);
	}
	pen_next_line(pen);
	pen_printf(pen, BOLD, "%-10s %7s", "LENGTH", "PAUSES");
	pen_next_line(pen);
	for (size_t i = 0; i < ARRAY_SIZE(bands) && left; left -= counts[i++]) {
		if (!counts[i] && left == histogram->count)
			continue;
		pen_printf(pen, PLAIN, "%-10s %7" PRId64 " ", bands[i].name,
			   counts[i]);
		pen_bar(pen, style_of_pause(bands[i].from),
			MIN(pen_room(pen), WIDEST_BAR) * (double)counts[i] /
				(double)most);
		pen_next_line(pen);
	}
}

/* The end of a path tells more than its start. */
static void draw_place(struct pen *pen, const char *place)
{
	const char *slash;

	while ((int)strlen(place) > pen_room(pen) &&
	       (slash = strchr(place, '/')))
		place = slash + 1;
	pen_quote(pen, PLAIN, place);
}

static void draw_longest(struct pen *pen, const struct contents *contents,
			 bool with_pids)
{
	int cause_width = (int)strlen("CAUSE");

	VECTOR_FOREACH(seen, &contents->longest)
		cause_width =
			MAX(cause_width,
			    (int)strlen(name_or_dash(seen->pause->cause)));
	cause_width = MIN(cause_width, WIDEST_CAUSE);
	pen_next_line(pen);
	pen_printf(
		pen, BOLD, "%-*s %7s%s %-*s %-*s PLACE",
		(int)strlen(time_with_zone_label(clock_read(CLOCK_REALTIME), 3)
				    .text),
		"TIME", "LONGEST", with_pids ? "     PID" : "",
		contents->generation_width, "GEN", cause_width, "CAUSE");
	pen_next_line(pen);
	VECTOR_FOREACH(seen, &contents->longest) {
		const struct long_pause *pause = seen->pause;

		pen_write(pen, PLAIN,
			  time_with_zone_label(pause->time, 3).text);
		pen_pause(pen, 7, pause->ns);
		if (with_pids)
			pen_printf(pen, PLAIN, " %7" PRId64, seen->pid);
		pen_printf(pen, PLAIN, " %-*s %-*s ",
			   contents->generation_width,
			   name_or_dash(pause->generation), cause_width,
			   name_or_dash(pause->cause));
		draw_place(pen, name_or_dash(pause->where));
		pen_next_line(pen);
	}
}

void detail_draw(struct pen *pen, const struct entry *entry)
{
	struct contents contents = contents_of(entry);
	struct stats sum = stats_list_sum(&contents.generations);

	draw_identity(pen, entry);
	draw_costs(pen, entry);
	if (sum.is_sampled) {
		draw_generations(pen, &contents);
		if (sum.pauses)
			draw_longest(pen, &contents, entry->track_count > 1);
	} else if (sum.pauses) {
		draw_generations(pen, &contents);
		draw_histogram(pen, &sum.histogram);
		draw_longest(pen, &contents, entry->track_count > 1);
	} else {
		pen_next_line(pen);
		pen_wrap(pen, PLAIN, "No pause has ended in this window.");
	}
	stats_free(&sum);
	stats_list_free(&contents.generations);
	VECTOR_FREE(&contents.longest);
}
