#include "model/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct counter_def counter_examined_est = {
	.name = "examined_est",
	.label = "examined_est",
	.is_estimate = true,
	.help = "Objects that the collector looked at",
};
const struct counter_def counter_collected_est = {
	.name = "collected_est",
	.label = "collected_est",
	.is_estimate = true,
	.help = "Objects that the collector freed",
};
const struct counter_def counter_total_ns = {
	.name = "total_ns",
	.label = "total",
	.unit = UNIT_NS,
	.help = "The total of the pauses that a row stands for",
};
const struct counter_def counter_max_ns = {
	.name = "max_ns",
	.label = "max",
	.unit = UNIT_NS,
	.help = "The longest of the pauses that a row stands for",
};
const struct counter_def counter_runtime_collections = {
	.name = "runtime_collections",
	.label = "runtime_collections",
	.has_own_wording = true,
	.help = "Collections by the runtime's own counter",
};
const struct counter_def counter_untimed = {
	.name = "untimed_collections",
	.label = "untimed_collections",
	.has_own_wording = true,
	.help = "Collections that a new process made before it had its probes",
};
const struct counter_def counter_garbage_sampled = {
	.name = "garbage_sampled",
	.label = "garbage_sampled",
	.has_own_wording = true,
	.help = "Objects of cyclic garbage whose type was read",
};
const struct counter_def counter_garbage_est = {
	.name = "garbage_est",
	.label = "garbage_est",
	.is_estimate = true,
	.has_own_wording = true,
	.help = "Objects of cyclic garbage that those stand for",
};
const struct counter_def counter_audit_gap = {
	.name = "audit_gap_now",
	.label = "audit_gap_now",
	.kind = COUNTER_LEVEL,
	.has_own_wording = true,
	.help = "Collections by which the probes' count differs from the "
		"runtime's",
};

static const struct counter_def *const shared[] = {
	&counter_examined_est,
	&counter_collected_est,
	&counter_total_ns,
	&counter_max_ns,
	&counter_runtime_collections,
	&counter_untimed,
	&counter_audit_gap,
	&counter_garbage_sampled,
	&counter_garbage_est,
};
const struct counter_defs shared_counters = { shared, ARRAY_SIZE(shared) };

const struct counter_def *counter_named(const struct counter_defs *table,
					const char *name)
{
	for (size_t i = 0; i < table->count; i++)
		if (!strcmp(table->items[i]->name, name))
			return table->items[i];
	return NULL;
}

/* Returns the list's value for that counter, which starts at 0. */
static int64_t *value_in(counter_list *list, const struct counter_def *def)
{
	VECTOR_FOREACH(counter, list)
		if (counter->def == def)
			return &counter->value;
	VECTOR_PUSH(list, ((struct counter){ def, 0 }));
	return &list->items[list->count - 1].value;
}

/* A target can make its numbers anything, so overflow must be harmless. */
static void add_wrapping(int64_t *total, int64_t value)
{
	__builtin_add_overflow(*total, value, total);
}

void counters_add(counter_list *total, const struct counter *counters,
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int64_t *value = value_in(total, counters[i].def);

		if (counters[i].def->kind == COUNTER_LEVEL)
			*value = 0;
		add_wrapping(value, counters[i].value);
	}
}

void counters_combine(counter_list *total, const counter_list *other)
{
	VECTOR_FOREACH(counter, other)
		add_wrapping(value_in(total, counter->def), counter->value);
}

int64_t counter_find(const struct counter *counters, size_t count,
		     const struct counter_def *def)
{
	for (size_t i = 0; i < count; i++)
		if (counters[i].def == def)
			return counters[i].value;
	return -1;
}

int64_t counter_value(const counter_list *counters,
		      const struct counter_def *def)
{
	return counter_find(counters->items, counters->count, def);
}

const char *counter_word(const struct counter *counter)
{
	for (const struct value_word *named = counter->def->words;
	     named && named->word; named++)
		if (named->value == counter->value)
			return named->word;
	return NULL;
}

struct label counter_value_label(const struct counter *counter)
{
	enum counter_unit unit =
		counter->value < 0 ? UNIT_COUNT : counter->def->unit;
	struct label label;

	if (counter_word(counter))
		snprintf(label.text, sizeof(label.text), "%s",
			 counter_word(counter));
	else if (unit == UNIT_NS)
		label = duration_label(counter->value);
	else if (unit == UNIT_BYTES)
		label = size_label(counter->value);
	else if (unit == UNIT_THOUSANDTHS)
		snprintf(label.text, sizeof(label.text), "%g",
			 (double)counter->value / 1000);
	else
		snprintf(label.text, sizeof(label.text), "%" PRId64,
			 counter->value);
	return label;
}

static bool cut_ending(char *text, const char *ending)
{
	size_t length = strlen(text), cut = strlen(ending);

	if (length <= cut || strcmp(text + length - cut, ending) != 0)
		return false;
	text[length - cut] = '\0';
	return true;
}

struct caption counter_caption(const struct counter_def *def)
{
	struct caption caption;
	char words[sizeof(caption.text) - 20];
	bool is_estimate, is_level;

	snprintf(words, sizeof(words), "%s", def->label);
	is_estimate = cut_ending(words, "_est");
	is_level = cut_ending(words, "_now");
	if (def->unit == UNIT_BYTES)
		cut_ending(words, "_bytes");
	for (char *gap = words; (gap = strchr(gap, '_'));)
		*gap = ' ';
	snprintf(caption.text, sizeof(caption.text), "%s%s%s", words,
		 is_level ? " now" : "", is_estimate ? " (estimate)" : "");
	return caption;
}
