/* report --each: a line for each saved pause, in the order of the files. */
#include "output/text/each.h"

#include "output/report/format.h"

struct each_writer {
	struct report_writer writer;
	struct each lines;
	struct text line;
	int64_t longest_omitted_ns;
};

static void see_event(struct report_listener *listener,
		      const struct gc_event *event)
{
	struct each_writer *each =
		CONTAINER_OF(listener, struct each_writer, writer.listener);

	if (event->kind == EVENT_OMITTED &&
	    event->max_ns > each->longest_omitted_ns)
		each->longest_omitted_ns = event->max_ns;
	if (!each_wants(&each->lines, event))
		return;
	text_clear(&each->line);
	each_add_line(&each->lines, &each->line, event);
	fputs(each->line.data, each->writer.out);
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct each_writer *each =
		CONTAINER_OF(writer, struct each_writer, writer);
	size_t snapshots = 0;

	VECTOR_FOREACH(source, &report->sources)
		snapshots += source->kind == SOURCE_SNAPSHOTS;
	if (snapshots == report->sources.count)
		return FAIL(problem,
			    "snapshots hold no single pauses; record with "
			    "gctrace -w FILE, or leave --each out");
	if (snapshots)
		log_line("snapshots hold no single pauses, so those files are "
			 "left out");
	if (each->longest_omitted_ns >= each->lines.min_pause_ns)
		log_line("the recording was made with -m, and lacks pauses of "
			 "up to %s",
			 duration_label(each->longest_omitted_ns).text);
	else if (!each->line.length)
		log_line("there is no such pause");
	return 0;
}

static void release(struct report_writer *writer)
{
	text_free(&CONTAINER_OF(writer, struct each_writer, writer)->line);
}

struct report_writer *each_report_new(FILE *out, int64_t min_pause_ns)
{
	struct each_writer *each = xcalloc(1, sizeof(*each));

	each->writer = (struct report_writer){ .listener.event = see_event,
					       .out = out,
					       .finish = finish,
					       .release = release };
	each->lines = (struct each){ .terminal = terminal_measure(fileno(out)),
				     .min_pause_ns = min_pause_ns,
				     .has_dates = true };
	each->longest_omitted_ns = UNKNOWN;
	return &each->writer;
}
