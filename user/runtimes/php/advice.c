/* PHP: runs of the cycle collector that find no cycles. */
#include "runtimes/advice/figures.h"
#include "runtimes/php/php.h"

#define MIN_FUTILE_RUNS 10

static struct remedy switching_off(const struct process *process)
{
	int64_t threshold = setting_of(process, &php_threshold);

	return remedy_of(
		"Call gc_disable() before the program builds or walks its "
		"data, and gc_enable() after; or run a short script with "
		"-d zend.enable_gc=0. %sThat costs 8 bytes for each array or "
		"object in use, and any cycles stay until it is enabled again.",
		threshold == UNKNOWN ?
			"" :
			remedy_of(
				"PHP sets its own threshold, now %.0f roots. ",
				known(threshold))
				.text);
}

void php_advise(const struct process *process, advice_list *list)
{
	double runs = known(period_counter(&process->run, &php_futile_runs));
	double cpu_ns = known(period_counter(&process->run, &php_futile_cpu));
	struct tally futile = { runs, runs, cpu_ns, cpu_ns };
	struct tally all = tally_generation(process, NULL);

	if (runs < MIN_FUTILE_RUNS || 2 * cpu_ns < all.work_ns ||
	    !are_costly(process, futile))
		return;
	advice_add(list, "php-futile", switching_off(process).text,
		   "%.0f of %.0f runs of the cycle collector were automatic "
		   "and freed next to nothing. They took %s.",
		   runs, all.collections, cost_phrase(process, futile).text);
}
