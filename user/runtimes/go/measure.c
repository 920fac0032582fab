/* The settings come from the runtime's own variables, since a program can
 * change each of them as it runs. The heap and the assists come with the pause
 * that ends a cycle. */
#include "runtimes/go/measure.h"

#include "model/event.h"

#define MOST_PROCS 65536
/* With GOEXPERIMENT=heapminimum512kib. */
#define SMALLER_HEAP_GOAL (512 * KIB)

const struct counter_def go_counters[GO_COUNTERS] = {
	[GO_ASSIST_NS] = { .name = "assist_ns",
			   .label = "assist",
			   .unit = UNIT_NS,
			   .has_own_wording = true,
			   .help = "Wall time for which goroutines were made "
				   "to help with a cycle's marking" },
	[GO_GROWTH_BYTES] = { .name = "growth_bytes",
			      .label = "growth",
			      .unit = UNIT_BYTES,
			      .has_own_wording = true,
			      .help = "What the heap grew by from the end of "
				      "one cycle to that of the next" },
};

#define PART(word, shown, what)                                                \
	{                                                                      \
		.name = word "_cpu_ns_est", .label = (shown), .unit = UNIT_NS, \
		.is_estimate = true, .has_own_wording = true,                  \
		.is_part_of_gc_cpu = true,                                     \
		.help = "An estimate of the CPU time that went to " what       \
	}

const struct counter_def go_parts[GO_PARTS] = {
	[GO_ASSISTS] = PART("assist", "assists", "assists"),
	[GO_MARKING] = PART("mark", "marking", "marking, apart from assists"),
	[GO_SWEEPING] = PART("sweep", "sweeping", "sweeping"),
	[GO_SCAVENGING] = PART("scavenge", "returning memory",
			       "returning memory to the kernel"),
	[GO_BARRIERS] = PART("barrier", "write barriers", "write barriers"),
};

const struct counter_def go_gogc = SETTING(
	"GOGC", "gogc",
	.words = (const struct value_word[]){ { GOGC_OFF, "off" }, { 0 } },
	.help = "By how many percent the heap may grow between two cycles");
const struct counter_def go_memory_limit =
	SETTING("GOMEMLIMIT", "gomemlimit_bytes", .unit = UNIT_BYTES,
		.words = (const struct value_word[]){ { GOMEMLIMIT_OFF, "off" },
						      { 0 } },
		.help = "The soft limit on all of the runtime's memory");
const struct counter_def go_maxprocs =
	SETTING("GOMAXPROCS", "gomaxprocs",
		.help = "How many threads may run Go code at once");

/* How gcController begins. */
struct controller {
	int32_t percent; /* Negative for off. */
	int64_t memory_limit;
	uint64_t least_goal;
};

static bool read_variable(const struct count_query *target,
			  const struct go_variable *variable, void *into,
			  size_t size)
{
	uint64_t address;

	return go_address_of(target, variable, &address) &&
	       target->memory->read(target->memory, address, into, size);
}

/* The runtime derives the third field from the first, which shows that these
 * are the fields that gctrace takes them for. */
static bool is_consistent(const struct controller *controller)
{
	uint64_t percent = (uint64_t)(int64_t)controller->percent;

	return controller->memory_limit >= 0 &&
	       (controller->least_goal == GO_LEAST_HEAP_GOAL * percent / 100 ||
		controller->least_goal == SMALLER_HEAP_GOAL * percent / 100);
}

static void add_memory_limit(counter_list *sample, int64_t limit)
{
	if (limit == INT64_MAX) {
		sample_add(sample, &go_memory_limit, GOMEMLIMIT_OFF);
		return;
	}
	/* A limit of 0 acts just as one of 1 byte does. */
	if (limit == GOMEMLIMIT_OFF)
		limit = 1;
	sample_add(sample, &go_memory_limit, limit);
	sample_add(sample, &counter_heap_limit, limit);
}

/* A sampled process has no probe to report its live heap with a pause. The
 * variable is 0 until the first cycle has ended. */
static void add_live_heap(const struct count_query *target,
			  const struct go_layout *layout, counter_list *sample)
{
	struct go_variable marked =
		go_neighbour(layout->heap_at_end, sizeof(uint64_t));
	int64_t bytes;

	if (target->is_sampled && layout->has_cycle_figures &&
	    read_variable(target, &marked, &bytes, sizeof(bytes)) && bytes)
		sample_add(sample, &counter_heap_bytes, bytes);
}

/* GOMAXPROCS is 0 until the runtime has set the others. */
void go_measure(const struct measure_query *query, counter_list *sample)
{
	const struct count_query *target = &query->target;
	const struct go_layout *layout = (const void *)target->plan->layout;
	struct controller controller;
	int32_t procs;

	if (!layout->has_settings ||
	    !read_variable(target, &layout->maxprocs, &procs, sizeof(procs)) ||
	    procs <= 0 || procs > MOST_PROCS ||
	    !read_variable(target, &layout->controller, &controller,
			   sizeof(controller)) ||
	    !is_consistent(&controller))
		return;
	sample_add(sample, &go_gogc,
		   controller.percent < 0 ? GOGC_OFF : controller.percent);
	add_memory_limit(sample, controller.memory_limit);
	sample_add(sample, &go_maxprocs, procs);
	add_live_heap(target, layout, sample);
}

static int64_t counter_of(const struct gc_event *pause, enum go_counter which)
{
	return counter_find(pause->counters, pause->counter_count,
			    &go_counters[which]);
}

void go_note_pause(const struct gc_event *pause, void *memo,
		   counter_list *sample)
{
	(void)memo;
	sample_add(sample, &counter_heap_bytes, pause->heap_bytes);
	sample_add(sample, &counter_stall_ns, counter_of(pause, GO_ASSIST_NS));
	sample_add(sample, &counter_allocated,
		   counter_of(pause, GO_GROWTH_BYTES));
}
