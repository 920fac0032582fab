/* The advice on memory that holds for any runtime: a heap that keeps rising,
 * and a process that has died of a full one. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "runtimes/advice/figures.h"
#include "runtimes/runtime.h"

/* A runtime gives up well below its limit, once collecting frees too little. */
#define FULL_FROM_PERCENT 70

static double usable_limit(const struct process *process,
			   const struct gc_cost *cost)
{
	const struct runtime *runtime = runtime_named(process->runtime);
	int percent = runtime ? runtime->measures.usable_heap_percent : 0;

	return known(cost->heap_limit_bytes) * (percent ? percent : 100) / 100;
}

/* Objects have no limit of their own, so resident memory gives their forecast.
 */
static void add_forecast(struct text *text, const struct process *process,
			 struct heap_trend trend)
{
	struct gc_cost cost = cost_of(&process->run);
	double room = usable_limit(process, &cost) - known(cost.heap_bytes);

	if (trend.measure != MEASURE_HEAP_BYTES) {
		trend = heap_trend_by(&process->heap, MEASURE_RSS_ANON);
		room = known(cost.heap_limit_bytes) -
		       known(cost.rss_anon_bytes);
	}
	if (cost.heap_limit_bytes <= 0 || trend.verdict != TREND_RISING)
		return;
	if (room <= 0)
		text_addf(text, " It is now too near its limit of %s.",
			  size_label(cost.heap_limit_bytes).text);
	else
		text_addf(text,
			  " At that rate it is in trouble in about %s, near "
			  "its limit of %s.",
			  rough_time_label(room / trend.rise_per_second).text,
			  size_label(cost.heap_limit_bytes).text);
}

static const char *way_to_find_growth(const struct process *process)
{
	const struct runtime *runtime = runtime_named(process->runtime);

	if (!runtime || !runtime->census.take)
		return "Compare two heap profiles to find what grows.";
	return runtime->census.finds_holders ?
		       "`gctrace heap -p PID -d 1m --holders` shows which "
		       "types grow, and who holds them." :
		       "`gctrace heap -p PID -d 1m` shows which types grow.";
}

void advise_on_rising_heap(const struct process *process, advice_list *list)
{
	struct heap_trend trend = heap_trend_of(&process->heap);
	double each_minute = 60 * trend.rise_per_second;
	struct text evidence = { 0 };

	if (trend.verdict != TREND_RISING)
		return;
	if (trend.measure == MEASURE_LIVE_OBJECTS)
		text_addf(&evidence,
			  "The objects that outlive a full collection rose "
			  "from %.0f to %.0f in %s, by %.0f a minute.",
			  known(trend.first), known(trend.last),
			  duration_label(trend.span_ns).text, each_minute);
	else
		text_addf(&evidence,
			  "The floor of %s rose from %s to %s in %s, by %s a "
			  "minute.",
			  trend.measure == MEASURE_HEAP_BYTES ?
				  "the heap" :
				  "resident memory",
			  size_label(trend.first).text,
			  size_label(trend.last).text,
			  duration_label(trend.span_ns).text,
			  bytes_label(each_minute).text);
	add_forecast(&evidence, process, trend);
	advice_add(
		list, "heap-rising",
		remedy_of(
			"This is a leak, or a cache that is still filling. No "
			"setting of the collector cures a leak, and a higher "
			"limit only buys time. Record for longer to see "
			"whether it levels off. %s",
			way_to_find_growth(process))
			.text,
		"%s", evidence.data);
	text_free(&evidence);
}

static void diagnose_oom_kill(const struct process *process, advice_list *list)
{
	int64_t limit = setting_of(process, &setting_cgroup_memory);
	int64_t resident = cost_of(&process->run).rss_anon_bytes;
	struct text evidence = { 0 };

	text_add(&evidence, "The kernel killed it for lack of memory.");
	if (resident != UNKNOWN)
		text_addf(&evidence, " It had %s resident when last read.",
			  size_label(resident).text);
	if (limit != UNKNOWN)
		text_addf(&evidence, " Its cgroup's limit is %s.",
			  size_label(limit).text);
	advice_add(list, "heap-full",
		   "Give it more memory, or set the runtime's own limit to "
		   "about three quarters of what it has, so that it collects "
		   "in time. If its heap never stops growing, find the leak.",
		   "%s", evidence.data);
	text_free(&evidence);
}

/* A signal from outside, such as SIGTERM, says nothing about the heap. */
static bool has_failed(const struct process *process)
{
	int64_t signal = period_counter(&process->run, &counter_exit_signal);
	int64_t status = period_counter(&process->run, &counter_exit_status);

	return signal == SIGABRT || signal == SIGTRAP ||
	       (status > 0 && status != 128 + SIGTERM &&
		status != 128 + SIGINT && status != 128 + SIGHUP);
}

void advise_on_death(const struct process *process, advice_list *list)
{
	const struct runtime *runtime = runtime_named(process->runtime);
	struct gc_cost cost = cost_of(&process->run);
	double percent = ratio(100 * known(cost.heap_bytes),
			       known(cost.heap_limit_bytes));

	if (period_counter(&process->run, &counter_oom_killed) > 0)
		diagnose_oom_kill(process, list);
	else if (runtime && runtime->diagnose_full_heap)
		runtime->diagnose_full_heap(process, list);
	else if (has_failed(process) && percent >= FULL_FROM_PERCENT)
		advice_add(list, "heap-full",
			   "Raise the limit on its heap if the data needs the "
			   "room. If its heap never stops growing, find the "
			   "leak.",
			   "It failed with %s in its heap, %.0f%% of its limit "
			   "of %s, so it probably ran out of heap.",
			   size_label(cost.heap_bytes).text, percent,
			   size_label(cost.heap_limit_bytes).text);
}
