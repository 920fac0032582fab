#include "runtimes/advice/figures.h"

#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define NOTICEABLE_PERCENT 2
#define NOTICEABLE_NS (50 * MILLISECOND)
#define USABLE_MEMORY 0.9

double known(int64_t figure)
{
	return figure > 0 ? (double)figure : 0;
}

double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

double per_second(const struct process *process, double count)
{
	return ratio(count * SECOND, known(process->run.observed_ns));
}

double percent_of_run(const struct process *process, double ns)
{
	return ratio(100 * ns, known(process->run.observed_ns));
}

struct tally tally_sum(struct tally one, struct tally other)
{
	return (struct tally){ one.collections + other.collections,
			       one.pauses + other.pauses,
			       one.wall_ns + other.wall_ns,
			       one.work_ns + other.work_ns };
}

/* A pause that a quota has stretched is no reason to tune the collector. */
static double work_in(const struct stats *stats, int64_t wall_ns)
{
	if (!stats || stats->cpu_ns < 0 || stats->cpu_known_ns <= 0)
		return known(wall_ns);
	return known(wall_ns) *
	       MIN(ratio(known(stats->cpu_ns), known(stats->cpu_known_ns)), 1);
}

struct tally tally_generation(const struct process *process,
			      const char *generation)
{
	struct tally sum = { 0 };

	VECTOR_FOREACH(stats, &process->run.generations) {
		struct tally own = { known(stats->collections),
				     known(stats->pauses),
				     known(stats->total_ns),
				     work_in(stats, stats->total_ns) };

		if (!generation || same_string(stats->generation, generation))
			sum = tally_sum(sum, own);
	}
	return sum;
}

static struct tally tally_shares(const struct process *process,
				 const breakdown *rows, const char *generation,
				 const char *pattern)
{
	struct tally sum = { 0 };

	VECTOR_FOREACH(row, rows) {
		const struct stats *stats = stats_list_find(
			&process->run.generations, row->generation);
		struct tally own = { known(row->collections),
				     known(row->pauses), known(row->total_ns),
				     work_in(stats, row->total_ns) };

		if ((!generation || same_string(row->generation, generation)) &&
		    !fnmatch(pattern, row->name, 0))
			sum = tally_sum(sum, own);
	}
	return sum;
}

struct tally tally_causes(const struct process *process, const char *generation,
			  const char *pattern)
{
	return tally_shares(process, &process->details.causes, generation,
			    pattern);
}

struct tally tally_phases(const struct process *process, const char *generation,
			  const char *pattern)
{
	return tally_shares(process, &process->details.phases, generation,
			    pattern);
}

bool has_causes(const struct process *process)
{
	return process->details.causes.count > 0;
}

bool are_long(struct tally tally)
{
	return ratio(tally.work_ns, tally.collections) >= LONG_NS;
}

bool are_costly(const struct process *process, struct tally tally)
{
	return are_long(tally) ||
	       (tally.wall_ns >= NOTICEABLE_NS &&
		percent_of_run(process, tally.wall_ns) >= NOTICEABLE_PERCENT);
}

int64_t setting_of(const struct process *process,
		   const struct counter_def *setting)
{
	return period_counter(&process->run, setting);
}

double cpu_quota(const struct process *process)
{
	int64_t millicpus = setting_of(process, &setting_cgroup_cpus);

	return millicpus > 0 ? (double)millicpus / 1000 : INFINITY;
}

double gc_cpu_share(const struct process *process)
{
	struct gc_cost cost = cost_of(&process->run);

	/* A process that a small quota holds back is not idle. */
	if (cost.gc_cpu_ns < NOTICEABLE_NS ||
	    percent_of_run(process, known(cost.gc_cpu_ns)) <
		    NOTICEABLE_PERCENT * MIN(cpu_quota(process), 1))
		return 0;
	return MAX(gc_cpu_percent(&cost), 0);
}

double spare_memory(const struct process *process)
{
	int64_t limit = setting_of(process, &setting_cgroup_memory);

	if (limit == UNKNOWN)
		return INFINITY;
	return MAX(USABLE_MEMORY * known(limit) -
			   known(cost_of(&process->run).rss_anon_bytes),
		   0);
}

int release_of(const struct process *process)
{
	return process->version ? version_number(process->version) : 0;
}

struct label time_label(double ns)
{
	return duration_label(ns < (double)INT64_MAX ? (int64_t)ns : INT64_MAX);
}

struct label rough_time_label(double seconds)
{
	static const struct {
		double seconds;
		const char *name;
	} units[] = { { 86400, "days" },
		      { 3600, "hours" },
		      { 60, "minutes" },
		      { 1, "seconds" } };
	struct label label;
	size_t unit = 0;

	while (unit + 1 < ARRAY_SIZE(units) &&
	       seconds < 2 * units[unit].seconds)
		unit++;
	snprintf(label.text, sizeof(label.text), "%.0f %s",
		 MIN(MAX(seconds / units[unit].seconds, 2), 1e9),
		 units[unit].name);
	return label;
}

struct remedy remedy_of(const char *format, ...)
{
	struct remedy remedy;
	va_list figures;

	va_start(figures, format);
	vsnprintf(remedy.text, sizeof(remedy.text), format, figures);
	va_end(figures);
	return remedy;
}

struct phrase cost_phrase(const struct process *process, struct tally tally)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text),
		 "%.10s each and %.10s in all, %.1f%% of the time",
		 time_label(ratio(tally.wall_ns, tally.collections)).text,
		 time_label(tally.wall_ns).text,
		 percent_of_run(process, tally.wall_ns));
	return phrase;
}

void advice_add(advice_list *list, const char *id, const char *remedy,
		const char *format, ...)
{
	struct advice advice = { .id = id };
	va_list figures;

	va_start(figures, format);
	vsnprintf(advice.evidence, sizeof(advice.evidence), format, figures);
	va_end(figures);
	snprintf(advice.remedy, sizeof(advice.remedy), "%s", remedy);
	VECTOR_PUSH(list, advice);
}
