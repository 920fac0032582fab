#include "output/text/each.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/sink.h"

struct each_sink {
	struct sink sink;
	struct each lines;
};

static void add_start(struct each *each, struct text *text,
		      const struct gc_event *event)
{
	const char *generation = name_or_dash(event->generation);
	int width = (int)MAX(strlen(generation), strlen("minor"));
	struct label time = each->has_dates ? process_time_label(event->process,
								 event->time) :
					      time_of_day_label(event->time, 3);

	each->time_width = (int)strlen(time.text);
	if (width > each->generation_width) {
		each->generation_width = width;
		terminal_add_bold(text, &each->terminal,
				  "%-*s %7s %-*s %6s %6s %7s %-19s COMMAND",
				  each->time_width, "TIME", "PID", width, "GEN",
				  "PAUSE", "ON-CPU", "FREED", "CAUSE");
		text_add_char(text, '\n');
	}
	text_addf(text, "%s %7s %-*s", time.text,
		  count_or_dash(event->process->pid).text,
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
	const int other_columns = 33, cause_width = 19;
	struct text cause = { 0 };
	int used, room;

	if (event->kind == EVENT_UNFINISHED)
		text_add(&cause, "(unfinished)");
	else if (process_is_sampled(event->process))
		text_add(&cause, "(sampled)");
	else if (event->cause && event->phase)
		text_addf(&cause, "%s %s", event->cause, event->phase);
	else
		text_add(&cause, name_or_dash(event->cause ? event->cause :
							     event->phase));

	add_start(each, text, event);
	used = other_columns + each->time_width + each->generation_width +
	       MAX((int)cause.length, cause_width);
	terminal_add_pause(text, &each->terminal, 6, event->total_ns);
	text_addf(text, " %6s %7s %-*s ", duration_or_dash(event->cpu_ns).text,
		  count_or_dash(event->collected).text, cause_width,
		  cause.data);
	/* A saved file may mix workloads, so its lines always name theirs. */
	room = MAX(each->terminal.columns - used, each->has_dates ? 24 : 0);
	if (room >= 8)
		terminal_add_process(text, event->process, room);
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

bool each_wants(const struct each *each, const struct gc_event *event)
{
	return event->max_ns >= each->min_pause_ns &&
	       event->kind != EVENT_OMITTED;
}

void each_add_line(struct each *each, struct text *text,
		   const struct gc_event *event)
{
	(event->kind == EVENT_LOST ? add_lost : add_pause)(each, text, event);
}

static void write_event(struct sink *sink, const struct gc_event *event)
{
	struct each *each = &CONTAINER_OF(sink, struct each_sink, sink)->lines;

	if (!each_wants(each, event))
		return;
	if (stream_congested(sink->stream))
		stream_count_skipped(sink->stream, 1);
	else
		each_add_line(each, stream_text(sink->stream), event);
}

static void end_interval(struct sink *sink, const struct interval_end *end)
{
	(void)end;
	CONTAINER_OF(sink, struct each_sink, sink)->lines.terminal =
		terminal_measure(stream_fd(sink->stream));
}

struct sink *each_sink_new(struct stream *stream, int64_t min_pause_ns)
{
	struct each_sink *each = xcalloc(1, sizeof(*each));

	each->sink = (struct sink){ .stream = stream,
				    .event = write_event,
				    .interval = end_interval };
	each->lines =
		(struct each){ .terminal = terminal_measure(stream_fd(stream)),
			       .min_pause_ns = min_pause_ns };
	return &each->sink;
}
