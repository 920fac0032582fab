/* A line per pause, for people. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/sink.h"
#include "output/text/terminal.h"

struct each {
	struct sink sink;
	struct terminal terminal;
	int64_t min_pause_ns;
	int generation_width; /* 0 before the first heading. */
};

static void add_start(struct each *each, struct text *text,
		      const struct gc_event *event)
{
	const char *generation = name_or_dash(event->generation);
	int width = (int)MAX(strlen(generation), strlen("minor"));

	if (width > each->generation_width) {
		each->generation_width = width;
		terminal_add_bold(text, &each->terminal,
				  "%-12s %7s %-*s %6s %6s %7s %-19s COMMAND",
				  "TIME", "PID", width, "GEN", "PAUSE",
				  "ON-CPU", "FREED", "CAUSE");
		text_add_char(text, '\n');
	}
	text_addf(text, "%s %7" PRId64 " %-*s",
		  time_of_day_label(event->time, 3).text, event->process->pid,
		  each->generation_width, generation);
}

/* Never cut. A terminal would wrap it, so there it has a line of its own. */
static void add_place(const struct each *each, struct text *text,
		      const char *lead, const char *where)
{
	text_addf(text, "%s  %s ",
		  each->terminal.is_real ? "\n           " : "", lead);
	text_add_escaped(text, where);
}

static void add_pause(struct each *each, struct text *text,
		      const struct gc_event *event)
{
	const int other_columns = 45, cause_width = 19;
	struct text cause = { 0 };
	int used;

	if (event->kind == EVENT_UNFINISHED)
		text_add(&cause, "(unfinished)");
	else if (event->cause && event->phase)
		text_addf(&cause, "%s %s", event->cause, event->phase);
	else
		text_add(&cause, name_or_dash(event->cause ? event->cause :
							     event->phase));

	add_start(each, text, event);
	used = other_columns + each->generation_width +
	       MAX((int)cause.length, cause_width);
	terminal_add_pause(text, &each->terminal, 6, event->total_ns);
	text_addf(text, " %6s %7s %-*s ", duration_or_dash(event->cpu_ns).text,
		  count_or_dash(event->collected).text, cause_width,
		  cause.data);
	if (each->terminal.columns - used >= 8)
		terminal_add_command(text, event->process->command,
				     event->process->runtime,
				     each->terminal.columns - used);
	if (event->origin)
		add_place(each, text, "at", event->origin);
	if (event->where && !same_string(event->where, event->origin))
		add_place(each, text, "through", event->where);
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
		stream_count_skipped(sink->stream, 1);
	else if (event->kind == EVENT_LOST)
		add_lost(each, stream_text(sink->stream), event);
	else
		add_pause(each, stream_text(sink->stream), event);
}

static void end_interval(struct sink *sink, const struct interval_end *end)
{
	struct each *each = CONTAINER_OF(sink, struct each, sink);

	(void)end;
	each->terminal = terminal_measure(stream_fd(sink->stream));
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
