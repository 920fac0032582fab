/* Rows with the snapshot's columns: for each interval, or for the whole run.
 * While the stream is congested, the intervals of each live process are added
 * up, and later written as one longer interval. */
#include <sys/param.h>

#include "base/index.h"
#include "output/sink.h"

struct held_back {
	const struct process *process;
	struct period period;
};

struct period_sink {
	struct sink sink;
	row_format_fn *format;
	const struct row_layout *layout;
	struct index held_back;
};

static struct period_sink *periods_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct period_sink, sink);
}

static void write_or_drop(struct sink *sink, const char *type,
			  const struct process *process,
			  const struct period *period,
			  const struct interval_end *end)
{
	if (process_is_idle_one_shot(process))
		return;
	if (stream_full(sink->stream) && !end->is_last)
		stream_count_dropped(
			sink->stream,
			(int64_t)MAX(period->generations.count, 1));
	else
		rows_of_period(stream_text(sink->stream),
			       periods_of(sink)->format,
			       periods_of(sink)->layout, type, process, period,
			       end->time);
}

static void hold_back(struct period_sink *periods,
		      const struct process *process)
{
	struct held_back *held = index_find(&periods->held_back, &process);

	if (!held) {
		held = xcalloc(1, sizeof(*held));
		held->process = process;
		index_add(&periods->held_back, held);
	}
	period_merge(&held->period, &process->interval);
}

/* Writes the process's interval, together with any that were held back. */
static void write_snapshot(struct sink *sink, const struct process *process,
			   const struct interval_end *end)
{
	struct index *held_back = &periods_of(sink)->held_back;
	struct held_back *held = index_find(held_back, &process);

	if (!held) {
		write_or_drop(sink, "snapshot", process, &process->interval,
			      end);
		return;
	}
	period_merge(&held->period, &process->interval);
	write_or_drop(sink, "snapshot", process, &held->period, end);
	index_remove(held_back, held);
	period_free(&held->period);
	free(held);
}

static void write_interval(struct sink *sink, const struct interval_end *end)
{
	bool must_wait = stream_congested(sink->stream) && !end->is_last;
	const struct process *process;

	TAILQ_FOREACH(process, end->processes, link)
		if (must_wait && !process->detached)
			hold_back(periods_of(sink), process);
		else
			write_snapshot(sink, process, end);
}

static void write_run(struct sink *sink, const struct process *process,
		      const struct interval_end *end)
{
	write_or_drop(sink, "summary", process, &process->run, end);
}

static void write_summary(struct sink *sink, const struct interval_end *end)
{
	const struct process *process;

	TAILQ_FOREACH(process, &end->aggregate->ended, link)
		write_run(sink, process, end);
}

static struct sink *period_sink_new(struct stream *stream,
				    row_format_fn *format,
				    const struct row_layout *layout)
{
	struct period_sink *periods = xcalloc(1, sizeof(*periods));

	periods->sink.stream = stream;
	periods->format = format;
	periods->layout = layout;
	periods->held_back.compare = index_compare_addresses;
	return &periods->sink;
}

struct sink *snapshot_sink_new(struct stream *stream, row_format_fn *format,
			       const struct row_layout *layout)
{
	struct sink *sink = period_sink_new(stream, format, layout);

	sink->interval = sink->early_interval = write_interval;
	return sink;
}

struct sink *summary_rows_sink_new(struct stream *stream, row_format_fn *format)
{
	struct sink *sink = period_sink_new(stream, format, &snapshot_layout);

	sink->forget = write_run;
	sink->summary = write_summary;
	return sink;
}
