/* A row for each collection of one Python process, as the tools made for
 * CPython's own GC statistics read them. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "output/report/format.h"

#define HEADER                                                                \
	"collection,generation_number,total_objects,uncollectable,collected_" \
	"cycles,collection_time\n"
#define PIDS_LISTED 8

struct pystats {
	struct report_writer writer;
	const struct process *process;
	/* Without the GIL a collection is two pauses, so it waits for the
	 * next. */
	struct gc_event pending;
	int64_t rows;
	int64_t without_objects;
	int64_t not_recorded;
	struct text line;
};

static bool is_python(const struct process *process)
{
	return !strcmp(process->runtime, "python");
}

static void add_cell(struct text *line, int64_t value)
{
	if (value != UNKNOWN)
		text_add_integer(line, value);
	text_add_char(line, ',');
}

static void write_pending(struct pystats *pystats)
{
	const struct gc_event *pending = &pystats->pending;
	struct text *line = &pystats->line;
	const char *generation = pending->generation;
	size_t point;

	if (!pending->pauses)
		return;
	text_clear(line);
	if (!pystats->rows)
		text_add(line, HEADER);
	add_cell(line, pystats->rows++);
	if (generation && !generation[strspn(generation, "0123456789")])
		text_add(line, generation);
	text_add_char(line, ',');
	add_cell(line, pending->examined);
	add_cell(line, pending->uncollectable);
	add_cell(line, pending->collected);
	text_add_integer(line, pending->total_ns / SECOND);
	/* A leading 1 keeps the zeroes, and makes way for the point. */
	point = line->length;
	text_add_integer(line, SECOND + pending->total_ns % SECOND);
	line->data[point] = '.';
	text_add_char(line, '\n');
	fwrite(line->data, 1, line->length, pystats->writer.out);
	pystats->without_objects += pending->examined == UNKNOWN;
}

static void take_if_known(int64_t *kept, int64_t value)
{
	if (value != UNKNOWN)
		*kept = value;
}

static void on_event(struct report_listener *listener,
		     const struct gc_event *event)
{
	struct pystats *pystats =
		CONTAINER_OF(listener, struct pystats, writer.listener);
	struct gc_event *pending = &pystats->pending;

	if (!pystats->process && event->pauses && is_python(event->process))
		pystats->process = event->process;
	if (event->process != pystats->process || !event->pauses)
		return;
	if (event->kind != EVENT_PAUSE) {
		pystats->not_recorded += event->collections;
	} else if (event->collections) {
		write_pending(pystats);
		*pending = *event;
	} else if (pending->pauses &&
		   event->collection == pending->collection && !event->phase) {
		pending->total_ns += event->total_ns;
		take_if_known(&pending->examined, event->examined);
		take_if_known(&pending->collected, event->collected);
		take_if_known(&pending->uncollectable, event->uncollectable);
	}
}

static int refuse_several(const struct report *report, struct problem *problem)
{
	struct text pids = { 0 };
	int count = 0;

	VECTOR_FOREACH(process, &report->processes)
		if (is_python(*process) && (*process)->run.generations.count &&
		    count++ < PIDS_LISTED)
			text_addf(&pids, "%s%" PRId64, count > 1 ? ", " : "",
				  (*process)->pid);
	if (count > 1)
		problem_set(problem,
			    "pystats covers one process, and %d Python "
			    "processes collected; choose one with -p: %s%s",
			    count, pids.data,
			    count > PIDS_LISTED ? ", ..." : "");
	text_free(&pids);
	return count > 1 ? -1 : 0;
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct pystats *pystats = CONTAINER_OF(writer, struct pystats, writer);

	if (refuse_several(report, problem))
		return -1;
	write_pending(pystats);
	if (!pystats->rows)
		return FAIL(problem,
			    "pystats needs single Python collections, "
			    "and there are none here; record them, "
			    "not sampled, with gctrace --deep -w FILE");
	if (pystats->without_objects)
		log_line("total_objects was not recorded for %" PRId64
			 " of %" PRId64
			 " collections; trace with --deep to get it",
			 pystats->without_objects, pystats->rows);
	if (pystats->not_recorded)
		log_line("%" PRId64 " collections have no row, since they were "
			 "lost or -m left them out",
			 pystats->not_recorded);
	return 0;
}

static void release(struct report_writer *writer)
{
	text_free(&CONTAINER_OF(writer, struct pystats, writer)->line);
}

struct report_writer *pystats_report_new(FILE *out)
{
	struct pystats *pystats = xcalloc(1, sizeof(*pystats));

	pystats->writer = (struct report_writer){
		{ .event = on_event }, out, finish, release
	};
	return &pystats->writer;
}
