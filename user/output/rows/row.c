#include "output/rows/row.h"

static const char *const snapshot_columns[] = {
	"time",	      "interval_ns", "pid",	  "runtime",
	"generation", "collections", "pauses",	  "total_ns",
	"min_ns",     "p50_ns",	     "p90_ns",	  "p99_ns",
	"max_ns",     "cpu_ns",	     "collected", "lost",
	"rss_bytes",  "counters",    "histogram", "host",
	"started",    "version",     "method",	  "container",
	"command",    "workload",    "parent",	  "container_name",
	"pod",	      "namespace",   "image",
};

static const char *const event_columns[] = {
	"time",	      "event",		"pid",		"tid",
	"runtime",    "generation",	"collection",	"phase",
	"cause",      "collections",	"pauses",	"pause_ns",
	"cpu_ns",     "examined",	"collected",	"uncollectable",
	"heap_bytes", "counters",	"where",	"host",
	"started",    "version",	"method",	"container",
	"command",    "stack",		"garbage_type", "workload",
	"parent",     "container_name", "pod",		"namespace",
	"image",
};

const struct row_layout snapshot_layout = { snapshot_columns,
					    ARRAY_SIZE(snapshot_columns) };
const struct row_layout event_layout = { event_columns,
					 ARRAY_SIZE(event_columns) };

/* Columns are only ever added at the end, so a version is a number of columns.
 * Recordings need no such table: one in other columns is moved aside. */
const struct row_layout released_snapshot_layouts[] = {
	{ snapshot_columns, 25 }, /* Version 1 */
	{ snapshot_columns, 31 }, /* Version 2 */
	{ 0 },
};

static struct cell number(int64_t value)
{
	return (struct cell){ value < 0 ? CELL_UNKNOWN : CELL_NUMBER,
			      .number = value };
}

static struct cell moment(int64_t time)
{
	return (struct cell){ time < 0 ? CELL_UNKNOWN : CELL_TIME,
			      .number = time };
}

static struct cell name(const char *value)
{
	return (struct cell){ value ? CELL_NAME : CELL_UNKNOWN, .text = value };
}

static struct cell words(const char *value)
{
	return (struct cell){ value && *value ? CELL_TEXT : CELL_UNKNOWN,
			      .text = value };
}

static struct cell counters(const struct counter *items, size_t count)
{
	return (struct cell){ CELL_COUNTERS, .counters = items,
			      .counter_count = count };
}

static struct cell histogram(const struct histogram *value)
{
	return (struct cell){ value->count ? CELL_HISTOGRAM : CELL_UNKNOWN,
			      .histogram = value };
}

static struct cell frames_of(const struct gc_event *event)
{
	return (struct cell){ event->depth ? CELL_FRAMES : CELL_UNKNOWN,
			      .frames = event->frames, .depth = event->depth };
}

#define DESCRIPTION_CELLS(process)                                        \
	words((process)->host), moment((process)->started),               \
		words((process)->version), name((process)->method),       \
		words((process)->attributes.values[ATTRIBUTE_CONTAINER]), \
		words((process)->command)

#define WORKLOAD_CELLS(process)                                                \
	words((process)->attributes.values[ATTRIBUTE_WORKLOAD]),               \
		number((process)->parent),                                     \
		words((process)->attributes.values[ATTRIBUTE_CONTAINER_NAME]), \
		words((process)->attributes.values[ATTRIBUTE_POD]),            \
		words((process)->attributes.values[ATTRIBUTE_NAMESPACE]),      \
		words((process)->attributes.values[ATTRIBUTE_IMAGE])

void rows_of_period(struct text *text, row_format_fn *format,
		    const struct row_layout *layout, const char *type,
		    const struct process *process, const struct period *period,
		    int64_t time)
{
	const struct stats idle = stats_new(NULL);
	const stats_list *generations = &period->generations;
	counter_list with_sampled = { 0 };

	for (size_t i = 0; i == 0 || i < generations->count; i++) {
		const struct stats *stats =
			generations->count ? &generations->items[i] : &idle;
		const counter_list *shown = &stats->counters;

		/* Sampled counters have no generation: the first row has
		 * them. */
		if (i == 0 && period->sampled.count) {
			counters_add(&with_sampled, shown->items, shown->count);
			counters_add(&with_sampled, period->sampled.items,
				     period->sampled.count);
			shown = &with_sampled;
		}
		format(text,
		       &(struct row){
			       type, layout,
			       (struct cell[]){
				       moment(time),
				       number(period->observed_ns),
				       number(process->pid),
				       name(process->runtime),
				       name(stats->generation),
				       number(stats_collections(stats)),
				       number(stats->pauses),
				       number(stats->total_ns),
				       number(stats_shortest(stats)),
				       number(stats_percentile(stats, 50)),
				       number(stats_percentile(stats, 90)),
				       number(stats_percentile(stats, 99)),
				       number(stats->max_ns),
				       number(stats->cpu_ns),
				       number(stats->collected),
				       number(stats->lost),
				       number(process->rss_bytes),
				       counters(shown->items, shown->count),
				       histogram(&stats->histogram),
				       DESCRIPTION_CELLS(process),
				       WORKLOAD_CELLS(process),
			       } });
	}
	VECTOR_FREE(&with_sampled);
}

static void format_event(struct text *text, row_format_fn *format,
			 const struct gc_event *event, int64_t pause_ns,
			 struct cell counter_cell, struct cell stack)
{
	static const struct process undescribed = { .parent = UNKNOWN,
						    .started = UNKNOWN };
	const struct process *described =
		event->kind == EVENT_ATTACH ? event->process : &undescribed;
	const struct cell cells[] = {
		moment(event->time),
		name(gc_event_name(event->kind)),
		number(event->process->pid),
		number(event->tid),
		name(event->process->runtime),
		name(event->generation),
		number(event->collection),
		name(event->phase),
		name(event->cause),
		number(event->collections),
		number(event->pauses),
		number(pause_ns),
		number(event->cpu_ns),
		number(event->examined),
		number(event->collected),
		number(event->uncollectable),
		number(event->heap_bytes),
		counter_cell,
		words(event->where),
		DESCRIPTION_CELLS(described),
		stack,
		words(event->type),
		WORKLOAD_CELLS(described),
	};

	format(text, &(struct row){ gc_event_name(event->kind), &event_layout,
				    cells });
}

void row_of_event(struct text *text, row_format_fn *format,
		  const struct gc_event *event, const char *stack)
{
	const struct counter times[] = { { &counter_total_ns, event->total_ns },
					 { &counter_max_ns, event->max_ns } };
	counter_list all = { 0 };

	if (event->kind != EVENT_LOST && event->kind != EVENT_OMITTED &&
	    event->kind != EVENT_ESTIMATE) {
		format_event(text, format, event, event->total_ns,
			     counters(event->counters, event->counter_count),
			     stack ? words(stack) : frames_of(event));
		return;
	}
	counters_add(&all, times,
		     event->kind == EVENT_ESTIMATE ? 1 : ARRAY_SIZE(times));
	counters_add(&all, event->counters, event->counter_count);
	format_event(text, format, event, UNKNOWN,
		     counters(all.items, all.count), words(NULL));
	VECTOR_FREE(&all);
}
