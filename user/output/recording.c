/* A row per event. Pauses that get no row, because they are short or the
 * stream is congested, are added up and written as one: totals stay exact. */
#include "output/sink.h"

#include "base/index.h"

struct held_back {
	struct process *process;
	stats_list omitted;
	stats_list lost;
};

struct recording {
	struct sink sink;
	row_format_fn *format;
	int64_t min_pause_ns;
	struct index held_back;
	bool warned;
};

static struct recording *recording_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct recording, sink);
}

static struct held_back *held_back_for(struct recording *recording,
				       struct process *process)
{
	struct held_back *held = index_find(&recording->held_back, &process);

	if (!held) {
		held = xcalloc(1, sizeof(*held));
		held->process = process;
		index_add(&recording->held_back, held);
	}
	return held;
}

static void write_stand_ins(struct recording *recording, struct gc_event event,
			    stats_list *list)
{
	VECTOR_FOREACH(stats, list) {
		event.generation = stats->generation;
		event.collections = stats->collections;
		event.pauses = stats->pauses;
		event.total_ns = stats->total_ns;
		event.max_ns = stats->max_ns;
		event.cpu_ns = stats->cpu_ns;
		event.examined = stats->examined;
		event.collected = stats->collected;
		event.uncollectable = stats->uncollectable;
		event.counters = stats->counters.items;
		event.counter_count = stats->counters.count;
		row_of_event(stream_text(recording->sink.stream),
			     recording->format, &event);
	}
	stats_list_free(list);
}

static void release_held_back(struct recording *recording,
			      struct process *process, int64_t time,
			      int64_t clock)
{
	struct held_back *held = index_find(&recording->held_back, &process);

	if (!held)
		return;
	write_stand_ins(recording,
			gc_event_new(EVENT_OMITTED, process, time, clock),
			&held->omitted);
	write_stand_ins(recording,
			gc_event_new(EVENT_LOST, process, time, clock),
			&held->lost);
	index_remove(&recording->held_back, held);
	free(held);
}

static bool hold_back(struct recording *recording, const struct gc_event *event)
{
	bool is_short = event->kind == EVENT_PAUSE &&
			event->total_ns < recording->min_pause_ns;
	struct held_back *held;

	if (!event->pauses ||
	    (!is_short && !stream_congested(recording->sink.stream)))
		return false;
	if (!is_short && !recording->warned) {
		log_line("the recording is not being written fast enough; "
			 "until it catches up, pauses go into it as lost rows");
		recording->warned = true;
	}
	held = held_back_for(recording, event->process);
	stats_list_add(is_short ? &held->omitted : &held->lost, event);
	return true;
}

static void write_event(struct sink *sink, const struct gc_event *event)
{
	struct recording *recording = recording_of(sink);

	if (hold_back(recording, event))
		return;
	if (event->kind == EVENT_DETACH)
		release_held_back(recording, event->process, event->time,
				  event->clock);
	row_of_event(stream_text(sink->stream), recording->format, event);
}

static void end_interval(struct sink *sink, const struct ending *ending)
{
	struct process *process;

	if (stream_congested(sink->stream))
		return;
	TAILQ_FOREACH(process, &ending->aggregate->current, link)
		release_held_back(recording_of(sink), process, ending->time,
				  ending->clock);
}

static void introduce(struct sink *sink, const struct ending *now,
		      struct text *text)
{
	struct process *process;

	TAILQ_FOREACH(process, &now->aggregate->current, link) {
		struct gc_event attach = gc_event_new(EVENT_ATTACH, process,
						      now->time, now->clock);

		if (!process->detached)
			row_of_event(text, recording_of(sink)->format, &attach);
	}
}

struct sink *recording_sink_new(struct stream *stream, row_format_fn *format,
				int64_t min_pause_ns)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->sink = (struct sink){
		.stream = stream,
		.event = write_event,
		.interval = end_interval,
		.introduce = introduce,
	};
	recording->format = format;
	recording->min_pause_ns = min_pause_ns;
	recording->held_back.compare = index_compare_addresses;
	return &recording->sink;
}
