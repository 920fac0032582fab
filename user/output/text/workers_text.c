#include "output/text/workers_text.h"

#include <inttypes.h>
#include <sys/param.h>

#include "model/audit.h"

#define MOST_SHOWN 8
/* A worker differs if one of its figures is this many times the median, and is
 * large enough to matter. */
#define TIMES_THE_MEDIAN 2
#define NOTABLE_PAUSE_NS (10 * MILLISECOND)
#define NOTABLE_PERCENT 1

struct typical {
	int64_t longest_ns;
	double percent;
};

static double paused_percent(const struct process *process)
{
	return percent_of(period_paused_ns(&process->run),
			  process->run.observed_ns);
}

static int compare_shares(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

/* The lower of two middle ones, so that one of just two workers can differ. */
static struct typical typical_of(const struct pool *pool)
{
	size_t count = pool->members.count;
	double *shares = xcalloc(count, sizeof(*shares));
	struct typical typical = {
		process_longest_known(pool->members.items[count / 2]), 0
	};

	for (size_t i = 0; i < count; i++)
		shares[i] = paused_percent(pool->members.items[i]);
	qsort(shares, count, sizeof(*shares), compare_shares);
	typical.percent = shares[(count - 1) / 2];
	free(shares);
	return typical;
}

static bool has_rising_heap(const struct process *process)
{
	return heap_trend_of(&process->heap).verdict == TREND_RISING;
}

static bool differs(const struct process *process, const struct pool *pool,
		    struct typical typical)
{
	return audit_differs(process) ||
	       has_rising_heap(process) != has_rising_heap(pool->sum) ||
	       (process->longest_ns >= NOTABLE_PAUSE_NS &&
		process->longest_ns / TIMES_THE_MEDIAN >= typical.longest_ns) ||
	       paused_percent(process) >=
		       MAX(TIMES_THE_MEDIAN * typical.percent, NOTABLE_PERCENT);
}

static void add_row(struct text *text, const struct terminal *terminal,
		    const struct process *process)
{
	text_addf(text, "  %7s %8s %6.1f%%", count_or_dash(process->pid).text,
		  duration_label(process->run.observed_ns).text,
		  paused_percent(process));
	terminal_add_pause(text, terminal, 7, process_longest_known(process));
	text_addf(text, "%s%s\n",
		  audit_differs(process) ? "  audit differs" : "",
		  has_rising_heap(process) ? "  heap rising" : "");
}

static void add_alike(struct text *text, const struct terminal *terminal,
		      const struct pool *pool)
{
	struct text words = { 0 };

	text_add(&words, "Its processes are alike: pid");
	for (size_t i = 0; i < MIN(pool->members.count, MOST_SHOWN); i++)
		text_addf(&words, "%s %s", i ? "," : "s",
			  count_or_dash(pool->members.items[i]->pid).text);
	if (pool->count > MIN(pool->members.count, MOST_SHOWN))
		text_addf(&words, " and %zu more",
			  pool->count - MIN(pool->members.count, MOST_SHOWN));
	text_add(&words, ".");
	text_add_char(text, ' ');
	terminal_add_wrapped(text, terminal, 1, words.data);
	text_free(&words);
}

void workers_add_text(struct text *text, const struct terminal *terminal,
		      const struct pool *pool)
{
	struct typical typical;
	size_t shown = 0;

	if (pool->members.count < 2)
		return;
	typical = typical_of(pool);
	VECTOR_FOREACH(member, &pool->members) {
		if (shown == MOST_SHOWN || !differs(*member, pool, typical))
			continue;
		if (!shown++)
			text_addf(text,
				  "  %7s %8s %7s %7s  WORKERS THAT DIFFER\n",
				  "PID", "OBSERVED", "PAUSED", "MAX");
		add_row(text, terminal, *member);
	}
	if (shown)
		text_addf(text, "  %7s %8s %6.1f%% %7s\n", "median", "",
			  typical.percent,
			  duration_or_dash(typical.longest_ns).text);
	else
		add_alike(text, terminal, pool);
}
