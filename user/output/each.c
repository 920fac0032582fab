/* A line per pause, for people. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "output/sink.h"
#include "output/terminal.h"

struct each {
	struct sink sink;
	struct terminal terminal;
	int64_t min_pause_ns;
	bool heading_written;
	int64_t skipped; /* While the stream was congested. */
};

static void add_start(struct each *each, struct text *text,
		      const struct gc_event *event)
{
	if (!each->heading_written) {
		terminal_add_bold(text, &each->terminal,
				  "%-12s %7s %-5s %6s %6s %7s %-19s COMMAND",
				  "TIME", "PID", "GEN", "PAUSE", "ON-CPU",
				  "FREED", "CAUSE");
		text_add_char(text, '\n');
		each->heading_written = true;
	}
	text_addf(text, "%s %7" PRId64 " %-5s",
		  time_of_day_label(event->time, 3).text, event->process->pid,
		  name_or_dash(event->generation));
}

/* Never cut. A terminal would wrap it, so there it has a line of its own. */
static void add_place(const struct each *each, struct text *text,
		      const char *where)
{
	text_add(text, each->terminal.is_real ? "\n             at " : "  at ");
	text_add_escaped(text, where);
}

static void add_pause(struct each *each, struct text *text,
		      const struct gc_event *event)
{
	const int before_cause = 49, cause_width = 19;
	struct text cause = { 0 };
	int used;

	if (event->kind == EVENT_UNFINISHED)
		text_add(&cause, "(unfinished)");
	else if (event->cause && event->phase)
		text_addf(&cause, "%s %s", event->cause, event->phase);
	else
		text_add(&cause, name_or_dash(event->cause ? event->cause :
							     event->phase));
	used = before_cause + 1 +
	       ((int)cause.length > cause_width ? (int)cause.length :
						  cause_width);

	add_start(each, text, event);
	terminal_add_pause(text, &each->terminal, 6, event->total_ns);
	text_addf(text, " %6s %7s %-*s ", duration_or_dash(event->cpu_ns).text,
		  count_or_dash(event->collected).text, cause_width,
		  cause.data);
	if (each->terminal.columns - used >= 8)
		terminal_add_command(text, event->process->command,
				     event->process->runtime,
				     each->terminal.columns - used);
	if (event->where)
		add_place(each, text, event->where);
	text_add_char(text, '\n');
	text_free(&cause);
}

static void add_lost(struct each *each, struct text *text,
		     const struct gc_event *event)
{
	add_start(each, text, event);
	text_addf(text, " %" PRId64 " lost: %s in all, the longest %s\n",
		  event->pauses, duration_label(event->total_ns).text,
		  duration_label(event->max_ns).text);
}

static void write_event(struct sink *sink, const struct gc_event *event)
{
	struct each *each = CONTAINER_OF(sink, struct each, sink);

	if (event->max_ns < each->min_pause_ns)
		return;
	if (stream_congested(sink->stream))
		each->skipped += event->pauses;
	else if (event->kind == EVENT_LOST)
		add_lost(each, stream_text(sink->stream), event);
	else
		add_pause(each, stream_text(sink->stream), event);
}

static void end_interval(struct sink *sink, const struct ending *ending)
{
	struct each *each = CONTAINER_OF(sink, struct each, sink);

	(void)ending;
	each->terminal = terminal_measure(stream_fd(sink->stream));
	if (!each->skipped)
		return;
	log_line("%" PRId64 " pauses were not shown, because the output could "
		 "not keep up; the totals count them",
		 each->skipped);
	each->skipped = 0;
}

struct sink *each_sink_new(struct stream *stream, int64_t min_pause_ns)
{
	struct each *each = xcalloc(1, sizeof(*each));

	each->sink = (struct sink){ .stream = stream,
				    .event = write_event,
				    .interval = end_interval };
	each->terminal = terminal_measure(stream_fd(stream));
	each->min_pause_ns = min_pause_ns;
	return &each->sink;
}
