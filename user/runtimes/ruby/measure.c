/* CRuby's RUBY_GC_ variables, and the objects that its last major collection
 * marked. */
#include "runtimes/ruby/ruby.h"

#define LARGEST_SETTING 1e15

#define VARIABLE(name, word, in)                     \
	SETTING("RUBY_GC_" name, word, .unit = (in), \
		.help = "The variable that Ruby was started with")

const struct counter_def ruby_settings[RUBY_SETTINGS] = {
	[RUBY_MALLOC_LIMIT] =
		VARIABLE("MALLOC_LIMIT", "malloc_limit", UNIT_BYTES),
	[RUBY_MALLOC_LIMIT_MAX] =
		VARIABLE("MALLOC_LIMIT_MAX", "malloc_limit_max", UNIT_BYTES),
	[RUBY_OLDMALLOC_LIMIT] =
		VARIABLE("OLDMALLOC_LIMIT", "oldmalloc_limit", UNIT_BYTES),
	[RUBY_OLDMALLOC_LIMIT_MAX] = VARIABLE(
		"OLDMALLOC_LIMIT_MAX", "oldmalloc_limit_max", UNIT_BYTES),
	[RUBY_INIT_SLOTS] =
		VARIABLE("HEAP_INIT_SLOTS", "heap_init_slots", UNIT_COUNT),
	[RUBY_POOL_0_INIT_SLOTS] =
		VARIABLE("HEAP_0_INIT_SLOTS", "heap_0_init_slots", UNIT_COUNT),
	[RUBY_FREE_SLOTS] =
		VARIABLE("HEAP_FREE_SLOTS", "heap_free_slots", UNIT_COUNT),
	[RUBY_GROWTH_MAX_SLOTS] = VARIABLE("HEAP_GROWTH_MAX_SLOTS",
					   "heap_growth_max_slots", UNIT_COUNT),
	[RUBY_GROWTH_FACTOR] = VARIABLE("HEAP_GROWTH_FACTOR",
					"heap_growth_factor", UNIT_THOUSANDTHS),
	[RUBY_OLDOBJECT_LIMIT_FACTOR] =
		VARIABLE("HEAP_OLDOBJECT_LIMIT_FACTOR",
			 "heap_oldobject_limit_factor", UNIT_THOUSANDTHS),
};

/* As Ruby reads it: a size may end in k, m or g. Returns UNKNOWN for a value
 * that Ruby ignores. */
static int64_t parse_setting(const char *text, enum counter_unit unit)
{
	double factor = strtod(text, NULL);
	int64_t size;

	if (unit == UNIT_THOUSANDTHS)
		return factor > 0 && factor < LARGEST_SETTING ?
			       (int64_t)(10000 * factor + 5) / 10 :
			       UNKNOWN;
	return parse_size(text, &size) && size > 0 ? size : UNKNOWN;
}

void ruby_measure(const struct measure_query *query, counter_list *sample)
{
	const struct ruby_process *process = query->state;

	for (size_t i = 0; i < RUBY_SETTINGS; i++) {
		const struct counter_def *def = &ruby_settings[i];
		const char *value = environment_value(query, def->label);

		if (value)
			sample_add(sample, def,
				   parse_setting(value, def->unit));
	}
	if (process && process->marked_by_major)
		sample_add(sample, &counter_live_objects,
			   (int64_t)process->marked_by_major);
}
