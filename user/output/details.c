#include "output/details.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ROOTS "roots_"

static void add_phases(struct text *text, const struct terminal *terminal,
		       const breakdown *phases)
{
	if (!phases->count)
		return;
	text_addf(text, "  %-30s %7s %7s %7s %7s\n", "PHASE", "PAUSES",
		  "PAUSED", "MEAN", "MAX");
	VECTOR_FOREACH(phase, phases) {
		char name[64];

		snprintf(name, sizeof(name), "%s %s",
			 name_or_dash(phase->generation), phase->name);
		text_addf(text, "  %-30s %7" PRId64 " %7s %7s", name,
			  phase->pauses, duration_label(phase->total_ns).text,
			  duration_label(phase->total_ns / phase->pauses).text);
		terminal_add_pause(text, terminal, 7, phase->max_ns);
		text_add_char(text, '\n');
	}
}

static bool is_time(const struct counter *counter)
{
	size_t length = strlen(counter->name);

	return length > 3 && !strcmp(counter->name + length - 3, "_ns");
}

static bool is_of_roots(const struct counter *counter)
{
	return !strncmp(counter->name, ROOTS, strlen(ROOTS));
}

static void add_roots(struct text *text, const counter_list *counters)
{
	bool has_heading = false;

	VECTOR_FOREACH(counter, counters) {
		char time[64];

		if (!is_of_roots(counter) || is_time(counter))
			continue;
		if (!has_heading)
			text_addf(text, "  %-12s %12s %7s\n", "ROOTS",
				  "EVACUATED", "TIME");
		has_heading = true;
		snprintf(time, sizeof(time), "%s_ns", counter->name);
		text_addf(text, "  %-12s %12" PRId64 " %7s\n",
			  counter->name + strlen(ROOTS), counter->value,
			  duration_or_dash(counter_value(counters, time)).text);
	}
}

static void add_others(struct text *text, const struct terminal *terminal,
		       const counter_list *counters)
{
	size_t line_start = text->length;
	struct text item = { 0 };

	VECTOR_FOREACH(counter, counters) {
		if (is_of_roots(counter))
			continue;
		text_clear(&item);
		if (is_time(counter) && counter->value >= 0)
			text_addf(&item, "  %.*s %s",
				  (int)strlen(counter->name) - 3, counter->name,
				  duration_label(counter->value).text);
		else
			text_addf(&item, "  %s %" PRId64, counter->name,
				  counter->value);
		if (text->length > line_start &&
		    text->length - line_start + item.length >
			    (size_t)terminal->columns) {
			text_add_char(text, '\n');
			line_start = text->length;
		}
		text_add(text, item.data);
	}
	if (text->length > line_start)
		text_add_char(text, '\n');
	text_free(&item);
}

void details_add(struct text *text, const struct terminal *terminal,
		 const struct process *process)
{
	counter_list counters = period_counters(&process->run);

	add_phases(text, terminal, &process->phases);
	add_roots(text, &counters);
	add_others(text, terminal, &counters);
	VECTOR_FREE(&counters);
}
