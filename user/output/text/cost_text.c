#include "output/text/cost_text.h"

#include <inttypes.h>

#include "model/audit.h"
#include "output/text/garbage_text.h"
#include "output/text/terminal.h"
#include "runtimes/runtime.h"

/* Stalls lead the headline from this share of the time observed. */
#define NOTABLE_STALL_PERCENT 1

const struct pool *costliest_of(const pool_list *pools)
{
	const struct pool *costliest = NULL;
	int64_t most_ns = UNKNOWN;

	VECTOR_FOREACH(pool, pools) {
		int64_t lost_ns = time_lost_to_gc(&(*pool)->sum->run);

		if ((*pool)->lead->longest_ns != UNKNOWN && lost_ns > most_ns) {
			most_ns = lost_ns;
			costliest = *pool;
		}
	}
	return costliest;
}

static const char *qualifier_of(const struct process *process,
				const struct gc_cost *cost)
{
	const struct runtime *runtime = runtime_named(process->runtime);

	if (runtime && runtime->measures.gc_cpu_is_lower_bound)
		return "at least ";
	return cost->is_estimate ? "about " : "";
}

static void add_percent(struct text *text, double percent)
{
	text_addf(text, "%.*f%%", percent < 9.95, percent);
}

static void add_subject(struct text *text, const struct pool *pool)
{
	const struct process *sum = pool->sum;
	size_t count = pool->count;

	text_addf(text,
		  "%s (%s%s%s), %zu process%s, %s: ", process_workload(sum),
		  sum->runtime, sum->version ? " " : "", sum->version ?: "",
		  count, count == 1 ? "" : "es",
		  duration_label(pool_span_ns(pool)).text);
}

void cost_add_headline(struct text *text, const struct pool *pool)
{
	const struct process *process = pool->sum;
	const struct period *run = &process->run;
	struct gc_cost cost = cost_of(run);

	add_subject(text, pool);
	if (percent_of(cost.stall_ns, run->observed_ns) >=
	    NOTABLE_STALL_PERCENT)
		text_addf(text, "its threads stalled on GC for %s, ",
			  duration_label(cost.stall_ns).text);
	if (gc_cpu_percent(&cost) >= 0) {
		text_addf(text, "GC took %s", qualifier_of(process, &cost));
		add_percent(text, gc_cpu_percent(&cost));
		text_add(text, " of its CPU");
	} else {
		text_add(text, "GC paused it for ");
		add_percent(text, percent_of(period_paused_ns(run),
					     run->observed_ns));
		text_add(text, " of the time");
	}
	if (process_longest_known(process) == UNKNOWN &&
	    process_is_sampled(process)) {
		text_add(text, ", and its samples caught no long pause.");
		return;
	}
	text_addf(text, ", and its longest pause was %s%s%s.",
		  process_is_sampled(process) ? "about " : "",
		  duration_label(process->longest_ns).text,
		  audit_differs(process) ? ", but its audit differs" : "");
}

void cost_add_outlook(struct text *text, const struct pool *pool)
{
	advice_list list = advice_for_pool(pool);

	VECTOR_FOREACH(advice, &list)
		text_addf(text, "%s%s",
			  advice == list.items ? "See its advice below: " :
						 ", ",
			  advice->id);
	if (list.count)
		text_add_char(text, '.');
	else if (!audit_differs(pool->sum))
		advice_explain_absence(text, pool->lead);
	VECTOR_FREE(&list);
}

static void add_cpu(struct text *text, const struct process *process,
		    const counter_list *counters)
{
	struct gc_cost cost = cost_of(&process->run);
	const char *separator = ": ";

	if (gc_cpu_percent(&cost) < 0)
		return;
	text_addf(text, "%s%s of %s (", qualifier_of(process, &cost),
		  duration_label(cost.gc_cpu_ns).text,
		  duration_label(cost.process_cpu_ns).text);
	add_percent(text, gc_cpu_percent(&cost));
	text_add_char(text, ')');
	VECTOR_FOREACH(counter, counters) {
		if (!counter->def->is_part_of_gc_cpu || counter->value <= 0)
			continue;
		text_addf(text, "%s%s %s", separator, counter->def->label,
			  duration_label(counter->value).text);
		separator = ", ";
	}
}

static void add_stalls(struct text *text, const struct process *process)
{
	struct gc_cost cost = cost_of(&process->run);

	if (cost.stall_ns <= 0)
		return;
	text_addf(text, "threads were held up for %s outside the pauses",
		  duration_label(cost.stall_ns).text);
	if (cost.stalls > 0)
		text_addf(text, ", %" PRId64 " time%s", cost.stalls,
			  plural((uint64_t)cost.stalls));
}

/* Adds `before`, a size and `after` as a clause, if the size is known. */
static void add_size(struct text *text, size_t line_start, const char *before,
		     int64_t bytes, const char *after)
{
	if (bytes != UNKNOWN)
		text_addf(text, "%s%s%s%s",
			  text->length > line_start ? "; " : "", before,
			  size_label(bytes).text, after);
}

static const char *trend_words(const struct process *process,
			       enum heap_measure measure)
{
	static const char *const words[] = { [TREND_UNKNOWN] = "",
					     [TREND_STEADY] = ", steady",
					     [TREND_RISING] = ", rising" };

	return words[heap_trend_by(&process->heap, measure).verdict];
}

static void add_heap(struct text *text, const struct process *process)
{
	struct gc_cost cost = cost_of(&process->run);
	double seconds = (double)process->run.observed_ns / SECOND;
	size_t start = text->length;

	if (cost.heap_bytes != UNKNOWN)
		text_addf(text, "%s after GC%s",
			  size_label(cost.heap_bytes).text,
			  trend_words(process, MEASURE_HEAP_BYTES));
	else if (cost.live_objects != UNKNOWN)
		text_addf(text, "%" PRId64 " objects after GC%s",
			  cost.live_objects,
			  trend_words(process, MEASURE_LIVE_OBJECTS));
	add_size(text, start, "limit ", cost.heap_limit_bytes, "");
	if (cost.allocated_bytes != UNKNOWN && seconds > 0)
		text_addf(text, "%sallocating %s/s",
			  text->length > start ? "; " : "",
			  bytes_label((double)cost.allocated_bytes / seconds)
				  .text);
	add_size(text, start, "", cost.rss_anon_bytes, " resident");
	if (cost.heap_bytes == UNKNOWN && cost.rss_anon_bytes != UNKNOWN)
		text_add(text, trend_words(process, MEASURE_RSS_ANON));
}

static void add_settings(struct text *text, const counter_list *counters)
{
	const char *separator = "";

	VECTOR_FOREACH(counter, counters) {
		if (!counter->def->is_setting)
			continue;
		text_addf(text, "%s%s=%s", separator, counter->def->label,
			  counter_value_label(counter).text);
		separator = ", ";
	}
}

const char *cost_line_label(enum cost_line line)
{
	static const char *const labels[COST_LINES] = { "CPU in GC", "Stalls",
							"Heap",	     "Settings",
							"Garbage",   "Cycles" };

	return labels[line];
}

void cost_add_line(struct text *text, enum cost_line line,
		   const struct process *process)
{
	counter_list counters = period_counters(&process->run);

	if (line == COST_LINE_CPU)
		add_cpu(text, process, &counters);
	else if (line == COST_LINE_STALLS)
		add_stalls(text, process);
	else if (line == COST_LINE_GARBAGE)
		garbage_add_types(text, process);
	else if (line == COST_LINE_CULPRITS)
		garbage_add_culprits(text, process);
	else if (line == COST_LINE_HEAP)
		add_heap(text, process);
	else
		add_settings(text, &counters);
	VECTOR_FREE(&counters);
}
