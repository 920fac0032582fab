/* Rows with the snapshot's columns: for each interval, or for the whole run. */
#include "output/sink.h"

struct period_sink {
	struct sink sink;
	row_format_fn *format;
};

static row_format_fn *format_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct period_sink, sink)->format;
}

static void write_interval(struct sink *sink, const struct ending *ending)
{
	const struct process *process;

	TAILQ_FOREACH(process, &ending->aggregate->current, link)
		rows_of_period(stream_text(sink->stream), format_of(sink),
			       "snapshot", process, &process->interval,
			       ending->time);
}

static void write_run(struct sink *sink, const struct process *process,
		      const struct ending *ending)
{
	rows_of_period(stream_text(sink->stream), format_of(sink), "summary",
		       process, &process->run, ending->time);
}

static void write_summary(struct sink *sink, const struct ending *ending)
{
	const struct process *process;

	TAILQ_FOREACH(process, &ending->aggregate->ended, link)
		write_run(sink, process, ending);
}

static struct sink *period_sink_new(struct stream *stream,
				    row_format_fn *format)
{
	struct period_sink *periods = xcalloc(1, sizeof(*periods));

	periods->sink.stream = stream;
	periods->sink.needs_every_interval = true;
	periods->format = format;
	return &periods->sink;
}

struct sink *snapshot_sink_new(struct stream *stream, row_format_fn *format)
{
	struct sink *sink = period_sink_new(stream, format);

	sink->interval = write_interval;
	return sink;
}

struct sink *summary_rows_sink_new(struct stream *stream, row_format_fn *format)
{
	struct sink *sink = period_sink_new(stream, format);

	sink->forget = write_run;
	sink->summary = write_summary;
	return sink;
}
