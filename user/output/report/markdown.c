/* The table that ArkCompiler's gc_pause_stats.py writes, for any runtime. Ark's
 * own columns are headed as in its log, and its remark pauses kept apart. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "model/audit.h"
#include "output/report/format.h"

#define MAX_COLUMNS 512

struct figures {
	int64_t count;
	int64_t min_ns;
	int64_t max_ns;
	int64_t sum_ns;
	bool lacks_min;
};

/* A generation's column has no cause. The names are the report's own copies. */
struct column {
	const char *runtime;
	const char *generation;
	const char *cause;
	struct figures figures;
	int64_t count_of_generation;
};

struct tally {
	struct figures total;
	struct figures remark;
	VECTOR(struct column) columns;
};

struct markdown {
	struct report_writer writer;
	VECTOR(struct tally) files;
	struct tally all;
	bool told_of_samples;
};

static void add_figures(struct figures *into, const struct figures *from)
{
	into->min_ns =
		into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	into->count += from->count;
	into->sum_ns += from->sum_ns;
	into->lacks_min |= from->lacks_min;
}

static bool same_generation(const struct column *one,
			    const struct column *other)
{
	return one->runtime == other->runtime &&
	       one->generation == other->generation;
}

static void add_to_column(struct tally *tally, const struct column *added)
{
	VECTOR_FOREACH(column, &tally->columns) {
		if (same_generation(column, added) &&
		    column->cause == added->cause) {
			add_figures(&column->figures, &added->figures);
			return;
		}
	}
	if (tally->columns.count < MAX_COLUMNS)
		VECTOR_PUSH(&tally->columns, *added);
}

static void add_to_tally(struct tally *tally, struct column added,
			 const char *phase)
{
	if (same_string(phase, "REMARK_PAUSE")) {
		add_figures(&tally->remark, &added.figures);
		return;
	}
	add_figures(&tally->total, &added.figures);
	if (added.cause)
		add_to_column(tally, &added);
	added.cause = NULL;
	add_to_column(tally, &added);
}

static void add_pauses(struct report_listener *listener,
		       const struct column *added, const char *phase)
{
	struct markdown *markdown =
		CONTAINER_OF(listener, struct markdown, writer.listener);

	if (!added->figures.count)
		return;
	add_to_tally(&markdown->files.items[markdown->files.count - 1], *added,
		     phase);
	add_to_tally(&markdown->all, *added, phase);
}

/* The long pauses alone would give a false count, mean and minimum. */
static bool is_left_out(struct report_listener *listener,
			const struct process *process)
{
	struct markdown *markdown =
		CONTAINER_OF(listener, struct markdown, writer.listener);

	if (!process_is_sampled(process))
		return false;
	if (!markdown->told_of_samples)
		log_line("this table needs every pause, so sampled processes "
			 "are left out; --format summary has them");
	markdown->told_of_samples = true;
	return true;
}

static void on_source(struct report_listener *listener,
		      const struct source *source)
{
	struct markdown *markdown =
		CONTAINER_OF(listener, struct markdown, writer.listener);

	(void)source;
	VECTOR_PUSH(&markdown->files, (struct tally){ 0 });
}

static void on_event(struct report_listener *listener,
		     const struct gc_event *event)
{
	if (is_left_out(listener, event->process))
		return;
	add_pauses(
		listener,
		&(struct column){ event->process->runtime, event->generation,
				  event->cause,
				  .figures = { event->pauses, event->max_ns,
					       event->max_ns, event->total_ns,
					       event->pauses > 1 } },
		event->phase);
}

static void on_snapshot(struct report_listener *listener,
			const struct snapshot *snapshot)
{
	const struct stats *stats = snapshot->stats;

	if (is_left_out(listener, snapshot->process))
		return;
	add_pauses(listener,
		   &(struct column){
			   snapshot->process->runtime, stats->generation,
			   .figures = { stats->pauses, stats->min_ns,
					stats->max_ns, stats->total_ns,
					stats->lost ||
						stats->min_ns == UNKNOWN } },
		   NULL);
}

static int compare_names(const char *one, const char *other)
{
	return strcmp(one ? one : "", other ? other : "");
}

/* A generation's own column sorts ahead of those of its causes, since its count
 * is at least theirs and its cause is empty. */
static int compare_columns(const void *one, const void *other)
{
	const struct column *first = one, *second = other;
	int order = compare_names(first->runtime, second->runtime);

	if (first->count_of_generation != second->count_of_generation)
		return first->count_of_generation <
				       second->count_of_generation ?
			       1 :
			       -1;
	if (!order)
		order = compare_names(first->generation, second->generation);
	if (!order && first->figures.count != second->figures.count)
		order = first->figures.count < second->figures.count ? 1 : -1;
	return order ? order : compare_names(first->cause, second->cause);
}

static void sort_columns(struct tally *tally)
{
	VECTOR_FOREACH(column, &tally->columns)
		VECTOR_FOREACH(other, &tally->columns)
			if (!other->cause && same_generation(column, other))
				column->count_of_generation =
					other->figures.count;
	VECTOR_SORT(&tally->columns, compare_columns);
}

static void add_inert(struct text *text, const char *words, bool in_capitals)
{
	struct text escaped = { 0 };

	text_add_escaped(&escaped, words);
	for (const char *at = text_string(&escaped); *at; at++) {
		if (strchr("\\`*_[]<>|&~#!$@:", *at))
			text_add_char(text, '\\');
		text_add_char(text, (char)(in_capitals ? toupper(*at) : *at));
	}
	text_free(&escaped);
}

static void add_heading(struct text *text, const struct tally *tally,
			const struct column *column)
{
	bool has_others = false;

	VECTOR_FOREACH(other, &tally->columns)
		has_others |= other->runtime != column->runtime;
	text_add_char(text, ' ');
	if (has_others) {
		add_inert(text, column->runtime, false);
		text_add_char(text, ' ');
	}
	add_inert(text, column->generation ? column->generation : "unknown",
		  !strcmp(column->runtime, "ark"));
	if (column->cause) {
		text_add(text, " (");
		add_inert(text, column->cause, false);
		text_add_char(text, ')');
	}
	text_add(text, " |");
}

enum figure {
	COUNT,
	LEAST,
	MOST,
	MEAN,
	SUM,
	FIGURES
};

static void add_cell(struct text *text, const struct figures *figures,
		     enum figure which)
{
	const double ns[FIGURES] = { [LEAST] = (double)figures->min_ns,
				     [MOST] = (double)figures->max_ns,
				     [MEAN] = (double)figures->sum_ns /
					      (double)MAX(figures->count, 1),
				     [SUM] = (double)figures->sum_ns };
	char number[48];
	int length;

	if (which == COUNT) {
		text_addf(text, " %" PRId64 " |", figures->count);
	} else if (!figures->count || (which == LEAST && figures->lacks_min)) {
		text_add(text, " |");
	} else {
		length = snprintf(number, sizeof(number), "%.*f",
				  which == MEAN ? 8 : 6,
				  ns[which] / MILLISECOND);
		while (number[length - 1] == '0')
			length--;
		text_addf(text, " %.*s |", length - (number[length - 1] == '.'),
			  number);
	}
}

static void add_table(struct text *text, const char *title, struct tally *tally)
{
	static const char *const rows[FIGURES] = { "count", "min", "max", "avg",
						   "sum" };

	sort_columns(tally);
	text_add(text, "\n## ");
	add_inert(text, title, false);
	text_add(text, "\n\n| Parameter | Total |");
	VECTOR_FOREACH(column, &tally->columns)
		add_heading(text, tally, column);
	text_add(text,
		 tally->remark.count ? " Remark |\n|:----|" : "\n|:----|");
	for (size_t i = 0; i < 1 + tally->columns.count + !!tally->remark.count;
	     i++)
		text_add(text, ":---:|");
	for (enum figure row = COUNT; row < FIGURES; row++) {
		text_addf(text, "\n| %s |", rows[row]);
		add_cell(text, &tally->total, row);
		VECTOR_FOREACH(column, &tally->columns)
			add_cell(text, &column->figures, row);
		if (tally->remark.count)
			add_cell(text, &tally->remark, row);
	}
	text_add_char(text, '\n');
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct markdown *markdown =
		CONTAINER_OF(writer, struct markdown, writer);
	struct text text = { 0 };

	(void)problem;
	text_add(&text, "All times are in ms.\n");
	VECTOR_FOREACH(process, &report->processes)
		if (audit_differs(*process))
			text_addf(&text,
				  "\nThe audit differs for PID %" PRId64
				  ", so its figures are wrong.\n",
				  (*process)->pid);
	for (size_t i = 0; i < markdown->files.count; i++)
		add_table(&text, report->sources.items[i].name,
			  &markdown->files.items[i]);
	if (markdown->files.count > 1)
		add_table(&text, "All files", &markdown->all);
	fputs(text.data, writer->out);
	text_free(&text);
	return 0;
}

static void release(struct report_writer *writer)
{
	struct markdown *markdown =
		CONTAINER_OF(writer, struct markdown, writer);

	VECTOR_FOREACH(tally, &markdown->files)
		VECTOR_FREE(&tally->columns);
	VECTOR_FREE(&markdown->files);
	VECTOR_FREE(&markdown->all.columns);
}

struct report_writer *markdown_report_new(FILE *out)
{
	struct markdown *markdown = xcalloc(1, sizeof(*markdown));

	markdown->writer = (struct report_writer){
		{ on_source, on_event, on_snapshot }, out, finish, release
	};
	return &markdown->writer;
}
