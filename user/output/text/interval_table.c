/* The interval table: a line per process and generation that paused. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/sink.h"
#include "output/text/terminal.h"

struct table {
	struct sink sink;
	struct terminal terminal;
	struct label time;
	int generation_width;
	int lines_since_heading; /* -1 when one is due. */
	bool is_skipping;	 /* This interval found the stream congested. */
};

static void add_heading_if_due(struct table *table, struct text *text,
			       const char *generation)
{
	int width = (int)strlen(generation);
	bool scrolled_away =
		table->terminal.is_real &&
		table->lines_since_heading >= table->terminal.rows - 2;

	if (table->lines_since_heading >= 0 && !scrolled_away &&
	    width <= table->generation_width)
		return;
	table->generation_width = MAX(table->generation_width, width);
	terminal_add_bold(text, &table->terminal,
			  "%-8s %7s %-7s %-*s %5s %6s %5s %6s %6s COMMAND",
			  "TIME", "PID", "RUNTIME", table->generation_width,
			  "GEN", "GCS", "PAUSED", "%GC", "P99", "MAX");
	text_add_char(text, '\n');
	table->lines_since_heading = 0;
}

static struct label paused_label(const struct stats *stats)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s%.20s",
		 stats->is_sampled ? "~" : "",
		 duration_label(stats->total_ns).text);
	return label;
}

static void add_line(struct table *table, const struct process *process,
		     const struct stats *stats, const char *remark)
{
	struct text *text = stream_text(table->sink.stream);
	const char *generation = name_or_dash(stats->generation);
	const int two_pauses_and_a_space = 15;
	size_t start;
	int used;

	if (table->is_skipping) {
		stream_count_skipped(table->sink.stream, 1);
		return;
	}
	add_heading_if_due(table, text, generation);
	start = text->length;
	text_addf(text, "%s %7" PRId64 " %-7s %-*s %5s %6s %5.1f",
		  table->time.text, process->pid, process->runtime,
		  table->generation_width, generation,
		  count_or_dash(stats_collections(stats)).text,
		  paused_label(stats).text,
		  percent_of(stats->total_ns, process->interval.observed_ns));
	used = (int)(text->length - start + strlen(remark)) +
	       two_pauses_and_a_space;
	terminal_add_pause(text, &table->terminal, 6,
			   stats_percentile(stats, 99));
	terminal_add_pause(text, &table->terminal, 6, stats->max_ns);
	text_addf(text, " %s", remark);
	if (!*remark || table->terminal.columns - used >= 8)
		terminal_add_process(text, process,
				     table->terminal.columns - used);
	text_add_char(text, '\n');
	table->lines_since_heading++;
}

static void add_process(struct table *table, const struct process *process)
{
	struct stats open = stats_new(process->open_pause_generation);

	VECTOR_FOREACH(stats, &process->interval.generations)
		add_line(table, process, stats, "");
	if (process->detached || process->open_pause_ns < OPEN_PAUSE_SHOWN_FROM)
		return;
	open.collections = UNKNOWN;
	open.total_ns = open.max_ns = process->open_pause_ns;
	add_line(table, process, &open, "(in progress) ");
}

static void write_interval(struct sink *sink, const struct interval_end *end)
{
	struct table *table = CONTAINER_OF(sink, struct table, sink);
	const struct process *process;

	table->is_skipping = stream_congested(sink->stream);
	table->terminal = terminal_measure(stream_fd(sink->stream));
	table->time = time_of_day_label(end->time, 0);
	TAILQ_FOREACH(process, end->processes, link)
		add_process(table, process);
}

struct sink *table_sink_new(struct stream *stream)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->sink = (struct sink){ .stream = stream,
				     .interval = write_interval,
				     .early_interval = write_interval };
	table->generation_width = (int)strlen("minor");
	table->lines_since_heading = -1;
	return &table->sink;
}
