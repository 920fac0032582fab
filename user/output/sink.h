/* A sink is one output of a live run. It is told of each event and of the end
 * of each interval, and most sinks turn those into text on a stream. Every
 * function is optional. */
#pragma once

#include "model/aggregate.h"
#include "output/rows/row.h"
#include "output/io/stream.h"

/* The end of an interval or of the run. */
struct interval_end {
	const struct aggregate *aggregate;
	const struct process_list *processes; /* Those whose interval ends. */
	int64_t time;			      /* Since 1970. */
	int64_t clock;
	int64_t run_ns;
	/* Nothing follows, so a backlog is no reason to leave rows out. */
	bool is_last;
};

struct sink {
	struct stream *stream; /* NULL if the sink writes no text. */

	void (*event)(struct sink *sink, const struct gc_event *event);
	void (*interval)(struct sink *sink, const struct interval_end *end);
	/* So many processes have ended that their interval closes now, ahead of
	 * that of the others. */
	void (*early_interval)(struct sink *sink,
			       const struct interval_end *end);
	/* A process that has ended will not be in the summary's aggregate. */
	void (*forget)(struct sink *sink, const struct process *process,
		       const struct interval_end *end);
	void (*summary)(struct sink *sink, const struct interval_end *end);
	/* What a new file needs after its header to stand on its own. */
	void (*introduce)(struct sink *sink, const struct interval_end *now,
			  struct text *text);
	/* Frees what the sink holds. The caller then frees the sink itself. */
	void (*release)(struct sink *sink);
};

/* Release and free these only once every process has been detached and the
 * last interval has ended. */
struct sink *snapshot_sink_new(struct stream *stream, row_format_fn *format,
			       const struct row_layout *layout);
struct sink *summary_rows_sink_new(struct stream *stream,
				   row_format_fn *format);
struct sink *recording_sink_new(struct stream *stream, row_format_fn *format,
				int64_t min_pause_ns);

struct sink *table_sink_new(struct stream *stream);
struct sink *each_sink_new(struct stream *stream, int64_t min_pause_ns);
struct sink *summary_sink_new(struct stream *stream);
