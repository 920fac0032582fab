#include "output/report/html/workloads.h"

#include "model/cost.h"
#include "output/report/html/markup.h"
#include "runtimes/advice/advice.h"

#define MAX_LISTED 25

static void write_row(FILE *out, const struct pool *pool)
{
	const struct period *run = &pool->sum->run;
	struct stats sum = stats_list_sum(&run->generations);
	struct gc_cost cost = cost_of(run);
	advice_list advice = advice_for_pool(pool);

	fputs("\n<tr><td class='text name'>", out);
	html_words(out, process_workload(pool->sum));
	html_number_cell(out, count_label((int64_t)pool->members.count));
	html_pause_cell(out, sum.max_ns);
	html_pause_cell(out, stats_percentile(&sum, 99));
	html_number_cell(out, share_label(sum.total_ns, run->observed_ns));
	html_number_cell(out, gc_cpu_percent(&cost) < 0 ?
				      (struct label){ "-" } :
				      percent_label(gc_cpu_percent(&cost)));
	html_text_cell(out, pool->sum->runtime);
	fputs("<td class=text>", out);
	VECTOR_FOREACH(piece, &advice)
		fprintf(out, "%s ", piece->id);
	VECTOR_FREE(&advice);
	stats_free(&sum);
}

void html_workloads(FILE *out, const pool_list *pools)
{
	size_t listed = 0;

	VECTOR_FOREACH(pool, pools) {
		if (pool_is_idle(*pool) || listed == MAX_LISTED)
			continue;
		if (!listed++) {
			fputs("<h3>Workloads</h3>", out);
			html_open_table(out, "workloads",
					"<Workload|Processes|Longest|p99|Time "
					"paused|CPU in GC|<Runtime|<Advice");
		}
		write_row(out, *pool);
	}
	if (!listed)
		return;
	html_close_table(out);
	fputs("<h3>Processes</h3>", out);
}
