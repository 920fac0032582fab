/* A row per event. Pauses that get no row, because they are short or the
 * stream is congested, are added up and written as one: totals stay exact.
 *
 * While the stream is full, attach rows wait too. A process that ends before
 * its first one was written is dropped whole. So the file has either all of a
 * process's totals or nothing of it, and the backlog stops growing. */
#include "output/sink.h"

#include "base/index.h"
#include "model/stack_cell.h"
#include "output/rows/csv.h"

/* What a live process is owed in the file. */
struct held_back {
	struct process *process;
	stats_list omitted;
	stats_list lost;
	stats_list estimated;
	counter_list sampled;
	int64_t attach_time; /* Of an attach row that waits, or UNKNOWN. */
	bool has_attach_row;
};

struct recording {
	struct sink sink;
	row_format_fn *format;
	int64_t min_pause_ns;
	struct index held_back;
	struct stack_tree stacks; /* Those that the file has defined. */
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
		held->attach_time = UNKNOWN;
		index_add(&recording->held_back, held);
	}
	return held;
}

static void write_row(struct recording *recording, const struct gc_event *event)
{
	struct text stack = { 0 };

	if (event->depth && recording->format == csv_add_row)
		stack_cell_write(&stack, &recording->stacks, event->frames,
				 event->depth);
	row_of_event(stream_text(recording->sink.stream), recording->format,
		     event, stack.data);
	text_free(&stack);
}

static void write_waiting_attach(struct recording *recording,
				 struct held_back *held)
{
	struct gc_event attach;

	if (held->attach_time == UNKNOWN)
		return;
	attach = gc_event_new(EVENT_ATTACH, held->process, held->attach_time,
			      UNKNOWN);
	write_row(recording, &attach);
	held->attach_time = UNKNOWN;
	held->has_attach_row = true;
}

static void write_stand_ins(struct recording *recording, struct gc_event event,
			    stats_list *list)
{
	VECTOR_FOREACH(stats, list) {
		event.generation = stats->generation;
		event.collections = stats_collections(stats);
		event.pauses = stats->pauses;
		event.total_ns = stats->total_ns;
		event.max_ns = stats->max_ns;
		event.cpu_ns = stats->cpu_ns;
		event.examined = stats->examined;
		event.collected = stats->collected;
		event.uncollectable = stats->uncollectable;
		event.counters = stats->counters.items;
		event.counter_count = stats->counters.count;
		write_row(recording, &event);
	}
	stats_list_free(list);
}

static void write_samples(struct recording *recording, struct gc_event event,
			  counter_list *sampled)
{
	event.counters = sampled->items;
	event.counter_count = sampled->count;
	if (sampled->count)
		write_row(recording, &event);
	VECTOR_FREE(sampled);
}

static void release(struct recording *recording, struct held_back *held,
		    int64_t time, int64_t clock)
{
	struct process *process = held->process;

	write_waiting_attach(recording, held);
	write_stand_ins(recording,
			gc_event_new(EVENT_OMITTED, process, time, clock),
			&held->omitted);
	write_stand_ins(recording,
			gc_event_new(EVENT_LOST, process, time, clock),
			&held->lost);
	write_stand_ins(recording,
			gc_event_new(EVENT_ESTIMATE, process, time, clock),
			&held->estimated);
	write_samples(recording,
		      gc_event_new(EVENT_SAMPLE, process, time, clock),
		      &held->sampled);
}

static void drop(struct recording *recording, struct held_back *held)
{
	const size_t attach_and_detach = 2;

	stream_count_dropped(recording->sink.stream,
			     (int64_t)(attach_and_detach + held->omitted.count +
				       held->lost.count +
				       held->estimated.count +
				       (held->sampled.count > 0)));
	stats_list_free(&held->omitted);
	stats_list_free(&held->lost);
	stats_list_free(&held->estimated);
	VECTOR_FREE(&held->sampled);
}

static void add_attach(struct recording *recording, struct held_back *held,
		       const struct gc_event *event)
{
	if (held->attach_time == UNKNOWN)
		held->attach_time = event->time;
	if (!stream_full(recording->sink.stream))
		write_waiting_attach(recording, held);
}

static void add_detach(struct recording *recording, struct held_back *held,
		       const struct gc_event *event)
{
	if (held->attach_time != UNKNOWN && !held->has_attach_row &&
	    stream_full(recording->sink.stream)) {
		drop(recording, held);
	} else {
		release(recording, held, event->time, event->clock);
		write_row(recording, event);
	}
	index_remove(&recording->held_back, held);
	free(held);
}

static void add_as_lost(struct recording *recording, struct held_back *held,
			const struct gc_event *event)
{
	if (!recording->warned)
		log_line("the recording is not being written fast enough; "
			 "until it catches up, pauses go into it as lost rows; "
			 "give it a faster reader or a disk with room, or use "
			 "-m");
	recording->warned = true;
	stats_list_add(&held->lost, event);
}

/* Takes a pause, finished or not, a stand-in for several, or a sample. */
static void add_measurement(struct recording *recording, struct held_back *held,
			    const struct gc_event *event)
{
	struct stream *stream = recording->sink.stream;

	if (event->kind == EVENT_PAUSE &&
	    event->total_ns < recording->min_pause_ns) {
		stats_list_add(&held->omitted, event);
	} else if (event->kind == EVENT_ESTIMATE && stream_congested(stream)) {
		stats_list_add(&held->estimated, event);
	} else if (event->pauses && stream_congested(stream)) {
		add_as_lost(recording, held, event);
	} else if (event->kind == EVENT_SAMPLE &&
		   ((held->sampled.count && !event->type) ||
		    stream_congested(stream))) {
		/* A sample must not overtake those that wait, since the last
		 * value of a level wins. */
		counters_add(&held->sampled, event->counters,
			     event->counter_count);
	} else if (stream_full(stream)) {
		stream_count_dropped(stream, 1);
	} else {
		write_waiting_attach(recording, held);
		write_row(recording, event);
	}
}

static void write_event(struct sink *sink, const struct gc_event *event)
{
	struct recording *recording = recording_of(sink);
	struct held_back *held = held_back_for(recording, event->process);

	if (event->kind == EVENT_ATTACH)
		add_attach(recording, held, event);
	else if (event->kind == EVENT_DETACH)
		add_detach(recording, held, event);
	else
		add_measurement(recording, held, event);
}

static void end_interval(struct sink *sink, const struct interval_end *end)
{
	struct recording *recording = recording_of(sink);
	struct process *process;

	if (stream_congested(sink->stream))
		return;
	TAILQ_FOREACH(process, end->processes, link)
		if (!process->detached)
			release(recording, held_back_for(recording, process),
				end->time, end->clock);
}

static void introduce(struct sink *sink, const struct interval_end *now,
		      struct text *text)
{
	struct process *process;

	TAILQ_FOREACH(process, &now->aggregate->current, link) {
		struct gc_event attach = gc_event_new(EVENT_ATTACH, process,
						      now->time, now->clock);

		if (!process->detached)
			row_of_event(text, recording_of(sink)->format, &attach,
				     NULL);
	}
	stack_tree_free(&recording_of(sink)->stacks);
}

static void release_stacks(struct sink *sink)
{
	stack_tree_free(&recording_of(sink)->stacks);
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
		.release = release_stacks,
	};
	recording->format = format;
	recording->min_pause_ns = min_pause_ns;
	recording->held_back.compare = index_compare_addresses;
	return &recording->sink;
}
