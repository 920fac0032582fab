/* PHP's settings, the memory that it has in use, and its futile runs. */
#include <string.h>
#include <sys/param.h>

#include "runtimes/php/php.h"

#define NO_LIMIT INT64_MAX

static const struct value_word states[] = { { 0, "disabled" },
					    { 1, "enabled" },
					    { 0 } };
static const struct value_word limits[] = { { NO_LIMIT, "none" }, { 0 } };

const struct counter_def php_enabled = SETTING(
	"gc", "enabled", .words = states, .help = "As gc_enabled() gives it");
const struct counter_def php_threshold =
	SETTING("threshold", "threshold",
		.help = "The roots that set off a run, as in gc_status()");
const struct counter_def php_memory_limit =
	SETTING("memory_limit", "memory_limit_bytes", .unit = UNIT_BYTES,
		.words = limits, .help = "The most that a request may use");
const struct counter_def php_futile_runs = {
	.name = "futile_runs",
	.label = "futile_runs",
	.has_own_wording = true,
	.help = "Automatic runs that freed fewer than 100 values",
};
const struct counter_def php_futile_cpu = {
	.name = "futile_cpu_ns",
	.label = "futile_cpu",
	.unit = UNIT_NS,
	.has_own_wording = true,
	.help = "The CPU time of those runs",
};

/* zend_memory_usage loads the pointer to the heap, and returns one of two
 * fields: the bytes in use, or further on the bytes that are mapped. */
static bool find_usage(const struct routine *usage, struct php_layout *layout,
		       int64_t *mapped)
{
	int64_t fields[2];
	struct access access;
	size_t count = 0;

	VECTOR_FOREACH(at, &usage->code) {
		if (global_access(usage, at, &access))
			layout->heap = (uint64_t)access.at;
		else if (field_access(usage, at, &access) &&
			 count++ < ARRAY_SIZE(fields))
			fields[count - 1] = access.at;
	}
	if (count != ARRAY_SIZE(fields) || !layout->heap)
		return false;
	layout->used = (uint64_t)MIN(fields[0], fields[1]);
	*mapped = MAX(fields[0], fields[1]);
	return true;
}

/* The bytes that are mapped are followed by their peak, and then the limit. */
static uint64_t find_limit(const struct routine *setter, int64_t mapped)
{
	int64_t limit = mapped + 2 * (int64_t)sizeof(uint64_t);
	struct access field;

	VECTOR_FOREACH(at, &setter->code)
		if (field_access(setter, at, &field) && field.writes &&
		    field.at == limit)
			return (uint64_t)limit;
	return 0;
}

void php_find_measures(struct binary *binary, struct php_layout *layout)
{
	const struct routine *usage =
		routine_named(binary, "zend_memory_usage");
	const struct routine *setter =
		routine_named(binary, "zend_set_memory_limit");
	int64_t mapped;

	if (layout->globals && usage && setter &&
	    find_usage(usage, layout, &mapped))
		layout->limit = find_limit(setter, mapped);
}

/* Reference counts free nearly everything at once, and a leak of strings sets
 * off no run. So the level is what is in use now. A server empties its heap
 * after each request, so there that would only be noise. */
static void measure_heap(const struct count_query *target,
			 const struct php_layout *layout, counter_list *sample)
{
	uint64_t heap, used, limit;

	if (!count_read_pointer(target, target->load_bias + layout->heap,
				&heap) ||
	    !count_read_pointer(target, heap + layout->used, &used) ||
	    !count_read_pointer(target, heap + layout->limit, &limit) ||
	    used >= limit)
		return;
	sample_add(sample, &php_memory_limit, (int64_t)MIN(limit, NO_LIMIT));
	if (!used || php_runs_one_request(target) != COUNT_READ)
		return;
	sample_add(sample, &counter_heap_bytes, (int64_t)used);
	if (limit < NO_LIMIT)
		sample_add(sample, &counter_heap_limit, (int64_t)limit);
}

void php_measure(const struct measure_query *query, counter_list *sample)
{
	const struct count_query *target = &query->target;
	const struct php_layout *layout = (const void *)target->plan->layout;
	uint8_t bytes[sizeof(struct php_globals)];
	struct php_globals globals;

	if (!layout->globals ||
	    !target->memory->read(target->memory,
				  target->load_bias + layout->globals, bytes,
				  sizeof(bytes)))
		return;
	memcpy(&globals, bytes, sizeof(globals));
	/* The flag is the process's to write, and need not be a valid bool. */
	sample_add(sample, &php_enabled,
		   bytes[offsetof(struct php_globals, enabled)] != 0);
	/* It has none until it is first enabled. */
	if (globals.threshold)
		sample_add(sample, &php_threshold, globals.threshold);
	if (layout->limit)
		measure_heap(target, layout, sample);
}

void php_note_pause(const struct gc_event *pause, void *memo,
		    counter_list *sample)
{
	(void)memo;
	if (!same_string(pause->cause, "threshold") || pause->collected < 0 ||
	    pause->collected >= PHP_FUTILE_BELOW)
		return;
	sample_add(sample, &php_futile_runs, pause->collections);
	sample_add(sample, &php_futile_cpu,
		   pause->cpu_ns < 0 ? pause->total_ns : pause->cpu_ns);
}
