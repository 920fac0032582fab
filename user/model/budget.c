#include "model/budget.h"

#include <sys/param.h>

#include "base/text.h"
#include "model/audit.h"
#include "model/cost.h"

static struct budget_result unknown(const char *why)
{
	return (struct budget_result){ .outcome = BUDGET_UNKNOWN,
				       .why_unknown = why };
}

static struct budget_result against(double value, double limit)
{
	return (struct budget_result){ .outcome = value > limit ?
							  BUDGET_EXCEEDED :
							  BUDGET_HOLDS,
				       .value = value };
}

/* Where single pauses are missing, their longest can still settle it. */
static struct budget_result judge_p99(const struct stats *sum, double limit)
{
	int64_t p99 = stats_percentile(sum, 99);
	bool has_many_lost = sum->lost > sum->pauses / 100;
	int64_t bound = sum->omitted && !has_many_lost ? sum->omitted_max_ns :
							 sum->max_ns;

	if (!sum->pauses || (p99 != UNKNOWN && !has_many_lost))
		return against((double)MAX(p99, 0), limit);
	if ((double)bound <= limit)
		return (struct budget_result){ BUDGET_HOLDS, (double)bound,
					       true, NULL };
	return unknown(has_many_lost ? "over 1% of the pauses were lost; "
				       "record with a larger --ring-size" :
				       "the file lacks the single pauses; "
				       "record with a lower -m");
}

static struct budget_result judge_longest(const struct process *process,
					  const struct stats *sum, double limit)
{
	int64_t longest = MAX(sum->max_ns, process->details.unfinished_ns);

	if (!sum->is_sampled || longest >= ALWAYS_SAMPLED_NS ||
	    (double)longest > limit)
		return against((double)longest, limit);
	if (limit >= ALWAYS_SAMPLED_NS)
		return (struct budget_result){ BUDGET_HOLDS, ALWAYS_SAMPLED_NS,
					       true, NULL };
	return unknown("samples can miss a pause of under 30ms; record with "
		       "--method code");
}

static struct budget_result judge_figure(const struct process *process,
					 const struct stats *sum,
					 enum budget_figure figure,
					 double limit)
{
	struct gc_cost cost = cost_of(&process->run);
	double observed_ns =
		(double)MAX(process->run.observed_ns, sum->total_ns);

	if (sum->is_sampled && figure == BUDGET_P99)
		return unknown("samples miss the short pauses; record with "
			       "--method code");
	if (figure == BUDGET_PAUSE)
		return judge_longest(process, sum, limit);
	if (figure == BUDGET_P99)
		return judge_p99(sum, limit);
	if (figure == BUDGET_PAUSED)
		return against(sum->total_ns ? 100 * (double)sum->total_ns /
						       observed_ns :
					       0,
			       limit);
	if (gc_cpu_percent(&cost) < 0 && stats_has_activity(sum))
		return unknown("the file has no CPU times for it; record a "
			       "longer run, with this release");
	return against(MAX(gc_cpu_percent(&cost), 0), limit);
}

struct budget_result budget_judge(const struct process *process,
				  enum budget_figure figure, double limit)
{
	struct stats sum = stats_list_sum(&process->run.generations);
	struct budget_result result =
		judge_figure(process, &sum, figure, limit);

	stats_free(&sum);
	if (result.outcome != BUDGET_HOLDS)
		return result;
	if (audit_differs(process))
		return unknown("its audit differs; see gctrace report");
	if (same_string(process->method, "usdt-partial"))
		return unknown("its USDT probes miss part of the work; record "
			       "with --method code");
	return result;
}
