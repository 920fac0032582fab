/* CPython's thresholds, and the objects that its last full collection left. */
#include "runtimes/python/python.h"

/* A generation is a list's head, and then these two. */
struct generation {
	uint64_t head[2];
	int32_t threshold;
	int32_t count;
};

#define THRESHOLD(number)                                 \
	SETTING("threshold" #number, "threshold" #number, \
		.help = "As gc.get_threshold() gives it")

const struct counter_def python_thresholds[GENERATIONS] = { THRESHOLD(0),
							    THRESHOLD(1),
							    THRESHOLD(2) };
static const struct value_word states[] = { { 0, "disabled" },
					    { 1, "enabled" },
					    { 0 } };
const struct counter_def python_enabled = SETTING(
	"gc", "enabled", .words = states, .help = "As gc.isenabled() gives it");

void python_measure(const struct measure_query *query, counter_list *sample)
{
	const struct python_layout *layout =
		(const void *)query->target.plan->layout;
	const struct memory_reader *memory = query->target.memory;
	uint64_t state = python_main_state(&query->target), long_lived;
	struct generation generations[GENERATIONS];
	uint32_t enabled;

	if (!state || query->target.plan->method == METHOD_USDT ||
	    !memory->read(memory, state + layout->enabled, &enabled,
			  sizeof(enabled)) ||
	    enabled > 1 ||
	    !memory->read(memory, state + layout->generations, generations,
			  sizeof(generations)))
		return;
	sample_add(sample, &python_enabled, enabled);
	for (int i = 0; i < GENERATIONS; i++)
		sample_add(sample, &python_thresholds[i],
			   generations[i].threshold);
	/* It is 0 until the first full collection. */
	if (layout->long_lived_total &&
	    count_read_pointer(&query->target, state + layout->long_lived_total,
			       &long_lived) &&
	    long_lived)
		sample_add(sample, &counter_live_objects, (int64_t)long_lived);
}
