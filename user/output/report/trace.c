/* Trace Event JSON, for Perfetto: a slice for each pause, on its thread's
 * track, written as the rows go by. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/index.h"
#include "output/report/format.h"
#include "output/rows/json.h"
#include "output/text/terminal.h"

/* Linux's own limit. Numbers from here up are ours to hand out. */
#define ID_LIMIT (INT64_C(1) << 22)
/* Further threads share their process's track for pauses with no thread. */
#define MAX_THREADS 32768
#define MAX_LANES 8
#define NAME_COLUMNS 120
/* Enough digits to keep the nanoseconds of a pause that lasts for days. */
#define DURATION_DIGITS 15

/* A viewer drops a slice that overlaps part of another on its track, so a
 * thread has further lanes for those. Times are in whole microseconds. */
struct lane {
	int64_t id;
	int64_t first, last;	       /* All its slices are within these. */
	int64_t free_from, free_until; /* A gap, after the latest written. */
};

struct thread {
	const struct process *process;
	int64_t tid;
	int64_t process_id;
	VECTOR(struct lane) lanes;
};

struct trace_writer {
	struct report_writer writer;
	struct index index;
	VECTOR(struct thread *) threads;
	uint8_t *taken_ids; /* A bit for each. */
	int64_t spare_id;
	int64_t written;
	int64_t timeless;
	struct text line, name;
};

static int compare_threads(const void *one, const void *other)
{
	const struct thread *first = one, *second = other;

	if (first->process != second->process)
		return first->process < second->process ? -1 : 1;
	return (first->tid > second->tid) - (first->tid < second->tid);
}

/* The real number if it is still free: PIDs are reused, and hosts share
 * them. */
static int64_t take_id(struct trace_writer *trace, int64_t wanted)
{
	if (wanted <= 0 || wanted >= ID_LIMIT ||
	    isset(trace->taken_ids, wanted))
		return trace->spare_id++;
	setbit(trace->taken_ids, wanted);
	return wanted;
}

static struct thread *find_thread(const struct trace_writer *trace,
				  const struct process *process, int64_t tid)
{
	return index_find(&trace->index,
			  &(struct thread){ .process = process, .tid = tid });
}

static struct thread *add_thread(struct trace_writer *trace,
				 const struct process *process, int64_t tid,
				 int64_t process_id)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	*thread = (struct thread){ process, tid, process_id, { 0 } };
	index_add(&trace->index, thread);
	VECTOR_PUSH(&trace->threads, thread);
	return thread;
}

/* Every process has a thread whose tid is UNKNOWN, which stands for it. */
static struct thread *thread_of(struct trace_writer *trace,
				const struct process *process, int64_t tid)
{
	struct thread *thread = find_thread(trace, process, tid), *whole;

	if (thread)
		return thread;
	whole = find_thread(trace, process, UNKNOWN);
	if (!whole)
		whole = add_thread(trace, process, UNKNOWN,
				   take_id(trace, process->pid));
	if (tid < 0 || trace->threads.count >= MAX_THREADS)
		return whole;
	return add_thread(trace, process, tid, whole->process_id);
}

/* A start is written in whole microseconds, or milliseconds in a log, so
 * pauses that follow each other closely can seem to overlap by `slack`. */
static bool lane_takes(struct lane *lane, int64_t *start, int64_t length,
		       int64_t slack)
{
	int64_t moved = MAX(*start, lane->free_from);

	if (*start >= lane->last) {
		lane->free_until = INT64_MAX;
	} else if (*start + length <= lane->first) {
		lane->free_until = lane->first;
	} else if (moved - *start <= slack &&
		   moved + length <= lane->free_until) {
		*start = moved;
	} else {
		return false;
	}
	lane->free_from = *start + length;
	lane->first = MIN(lane->first, *start);
	lane->last = MAX(lane->last, lane->free_from);
	return true;
}

static void add_lane(struct trace_writer *trace, struct thread *thread)
{
	bool is_main = !thread->lanes.count && thread->tid >= 0 &&
		       thread->tid == thread->process->pid;
	struct lane lane = { .id = is_main ? thread->process_id :
					     take_id(trace, thread->tid),
			     .first = INT64_MAX };

	VECTOR_PUSH(&thread->lanes, lane);
}

/* NULL if it overlaps something on each. */
static const struct lane *lane_for(struct trace_writer *trace,
				   struct thread *thread, int64_t *start,
				   int64_t ns)
{
	int64_t length = ns / MICROSECOND + (ns % MICROSECOND > 0);
	int64_t slack = thread->process->has_written_times ? 1000 : 2;

	for (size_t i = 0; i < MAX_LANES; i++) {
		if (i == thread->lanes.count)
			add_lane(trace, thread);
		if (lane_takes(&thread->lanes.items[i], start, length, slack))
			return &thread->lanes.items[i];
	}
	return NULL;
}

/* These two leave out a value that is not known. */
static void set_number(json_t *object, const char *key, int64_t value)
{
	if (value >= 0)
		json_object_set_new_nocheck(object, key, json_integer(value));
}

static void set_words(json_t *object, const char *key, const char *words)
{
	if (words && *words)
		json_object_set_new_nocheck(object, key, json_words(words));
}

static json_t *record_new(const char *type, const char *name,
			  const struct thread *thread)
{
	json_t *record = json_object();

	set_words(record, "ph", type);
	set_words(record, "name", name);
	set_number(record, "pid", thread->process_id);
	return record;
}

/* Writes the record with its arguments, and releases both. The file's opening
 * waits for the first record, so that a refusal leaves no partial file. It has
 * no displayTimeUnit, because some Perfetto releases scale the times by that.
 */
static void write_record(struct trace_writer *trace, json_t *record,
			 json_t *arguments)
{
	json_object_set_new_nocheck(record, "args", arguments);
	text_clear(&trace->line);
	text_add(&trace->line,
		 trace->written++ ? ",\n" : "{\"traceEvents\":[\n");
	json_add_value(&trace->line, record, DURATION_DIGITS);
	fwrite(trace->line.data, 1, trace->line.length, trace->writer.out);
}

static json_t *arguments_of(const struct gc_event *event)
{
	json_t *object = json_object();

	json_object_set_new_nocheck(
		object, "time",
		json_process_moment(event->process, event->time));
	if (event->kind == EVENT_PAUSE) {
		set_number(object, "pause_ns", event->total_ns);
	} else if (event->kind == EVENT_UNFINISHED) {
		set_number(object, "at_least_ns", event->total_ns);
	} else {
		set_number(object, "collections", event->collections);
		set_number(object, "pauses", event->pauses);
		set_number(object, "total_ns", event->total_ns);
		set_number(object, "max_ns", event->max_ns);
	}
	set_number(object, "tid", event->tid);
	set_words(object, "generation", event->generation);
	set_words(object, "phase", event->phase);
	set_words(object, "cause", event->cause);
	set_words(object, "where", event->where);
	set_number(object, "collection", event->collection);
	set_number(object, "cpu_ns", event->cpu_ns);
	set_number(object, "examined", event->examined);
	set_number(object, "collected", event->collected);
	set_number(object, "uncollectable", event->uncollectable);
	set_number(object, "heap_bytes", event->heap_bytes);
	if (event->counter_count)
		json_object_set_new_nocheck(
			object, "counters",
			json_counters(event->counters, event->counter_count));
	return object;
}

/* Viewers colour and total by name, so it holds nothing that varies. */
static const char *name_of(struct trace_writer *trace,
			   const struct gc_event *event)
{
	const char *parts[] = { event->generation, event->phase };

	text_clear(&trace->name);
	text_add(&trace->name, "GC");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i])
			continue;
		text_add_char(&trace->name, ' ');
		text_add(&trace->name, parts[i]);
	}
	if (event->kind != EVENT_PAUSE)
		text_addf(&trace->name, " (%s)", gc_event_name(event->kind));
	return text_string(&trace->name);
}

static void write_heap(struct trace_writer *trace, const struct thread *thread,
		       const struct gc_event *event)
{
	json_t *record = record_new("C", "heap", thread);

	set_number(record, "ts",
		   event->time / MICROSECOND + event->total_ns / MICROSECOND);
	write_record(trace, record,
		     json_pack("{sI}", "bytes", (json_int_t)event->heap_bytes));
}

/* Times are whole microseconds since 1970, which a double holds exactly. What
 * has no start and length of its own is a mark on its process, not a slice. */
static void write_event(struct report_listener *listener,
			const struct gc_event *event)
{
	struct trace_writer *trace =
		CONTAINER_OF(listener, struct trace_writer, writer.listener);
	bool is_single =
		event->kind == EVENT_PAUSE || event->kind == EVENT_UNFINISHED;
	int64_t start = event->time / MICROSECOND;
	const struct lane *lane = NULL;
	struct thread *thread;
	json_t *record;

	if (!is_single && event->kind != EVENT_LOST &&
	    event->kind != EVENT_OMITTED && event->kind != EVENT_ESTIMATE)
		return;
	if (event->time < 0) {
		trace->timeless++;
		return;
	}
	thread = thread_of(trace, event->process, event->tid);
	if (is_single && event->total_ns >= 0)
		lane = lane_for(trace, thread, &start, event->total_ns);
	record = record_new(lane ? "X" : "i", name_of(trace, event), thread);
	set_words(record, "cat", gc_event_name(event->kind));
	set_number(record, "tid", lane ? lane->id : thread->process_id);
	set_number(record, "ts", start);
	if (lane)
		json_object_set_new_nocheck(
			record, "dur",
			json_real((double)event->total_ns / MICROSECOND));
	else
		set_words(record, "s", "p");
	write_record(trace, record, arguments_of(event));
	if (event->kind == EVENT_PAUSE && event->heap_bytes >= 0)
		write_heap(trace, thread, event);
}

static void write_name(struct trace_writer *trace, const char *kind,
		       const struct thread *thread, int64_t id)
{
	json_t *record = record_new("M", kind, thread);

	set_number(record, "tid", id);
	write_record(trace, record,
		     json_pack("{so}", "name",
			       json_words(text_string(&trace->name))));
}

/* The real numbers are in the names, as a track's own may be a spare one. */
static void name_process(struct trace_writer *trace, const struct thread *whole)
{
	const struct process *process = whole->process;
	struct text *name = &trace->name;

	text_clear(name);
	if (process->command)
		text_addf(name, "%.*s ", NAME_COLUMNS, process->command);
	text_addf(name, "[%s", name_or_dash(process->runtime));
	if (process->pid >= 0)
		text_addf(name, ", PID %" PRId64, process->pid);
	if (process->host && *process->host)
		text_addf(name, " on %s", process->host);
	text_add(name, process_is_sampled(process) ? ", sampled]" : "]");
	write_name(trace, "process_name", whole, whole->process_id);
}

static void name_lanes(struct trace_writer *trace, const struct thread *thread)
{
	VECTOR_FOREACH(lane, &thread->lanes) {
		text_clear(&trace->name);
		if (thread->tid < 0)
			text_add(&trace->name, "any thread");
		else
			text_addf(&trace->name, "thread %" PRId64, thread->tid);
		if (lane != thread->lanes.items)
			text_add(&trace->name, " (overlapping)");
		write_name(trace, "thread_name", thread, lane->id);
	}
}

static int refuse(const struct trace_writer *trace, const struct report *report,
		  struct problem *problem)
{
	if (trace->timeless)
		return FAIL(problem,
			    "a trace needs the time of each pause, and the "
			    "input has none; use another --format");
	VECTOR_FOREACH(source, &report->sources)
		if (source->kind == SOURCE_SNAPSHOTS)
			return FAIL(problem,
				    "a trace needs single pauses, and %s holds "
				    "snapshots, which are totals; trace again "
				    "with --record FILE, or use --format html",
				    source->name);
	return FAIL(problem,
		    "a trace needs single pauses, and the input has none");
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct trace_writer *trace =
		CONTAINER_OF(writer, struct trace_writer, writer);

	if (!trace->written)
		return refuse(trace, report, problem);
	VECTOR_FOREACH(thread, &trace->threads) {
		if ((*thread)->tid < 0)
			name_process(trace, *thread);
		name_lanes(trace, *thread);
	}
	fputs("\n]}\n", writer->out);
	VECTOR_FOREACH(source, &report->sources)
		if (source->kind == SOURCE_SNAPSHOTS)
			log_line("%s is left out of the trace: snapshots hold "
				 "no single pauses",
				 source->name);
	if (trace->timeless)
		log_line("left out of the trace: %" PRId64
			 " pause%s with no time",
			 trace->timeless, plural((uint64_t)trace->timeless));
	return 0;
}

static void release(struct report_writer *writer)
{
	struct trace_writer *trace =
		CONTAINER_OF(writer, struct trace_writer, writer);

	VECTOR_FOREACH(thread, &trace->threads) {
		index_remove(&trace->index, *thread);
		VECTOR_FREE(&(*thread)->lanes);
		free(*thread);
	}
	VECTOR_FREE(&trace->threads);
	free(trace->taken_ids);
	text_free(&trace->line);
	text_free(&trace->name);
}

struct report_writer *trace_report_new(FILE *out)
{
	struct trace_writer *trace = xcalloc(1, sizeof(*trace));

	trace->writer = (struct report_writer){ .listener.event = write_event,
						.out = out,
						.finish = finish,
						.release = release };
	trace->index.compare = compare_threads;
	trace->taken_ids = xcalloc(ID_LIMIT / NBBY, 1);
	trace->spare_id = ID_LIMIT;
	return &trace->writer;
}
