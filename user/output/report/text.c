/* The report for people at a terminal. */
#include <inttypes.h>

#include "output/text/audit_note.h"
#include "output/text/cost_text.h"
#include "output/text/process_summary.h"
#include "output/report/format.h"

#define WORKLOADS_SHOWN 20
#define PLACES_SHOWN 10

struct overview {
	size_t idle;
	int64_t differing;
	int64_t sampled;
	int64_t pauses;
	int64_t lost;
	int64_t total_ns;
};

static bool is_idle(const struct process *process)
{
	return !process->run.generations.count && !audit_differs(process);
}

static void add_up(struct overview *overview, const struct process *process)
{
	overview->idle += is_idle(process);
	overview->sampled += process_is_sampled(process);
	overview->differing += audit_differs(process);
	VECTOR_FOREACH(stats, &process->run.generations) {
		overview->pauses += stats->pauses;
		overview->lost += stats->lost;
		overview->total_ns += stats->total_ns;
	}
}

static void add_overview(struct text *text, const struct report *report)
{
	struct overview all = { 0 };
	size_t count = report->processes.count;

	VECTOR_FOREACH(process, &report->processes)
		add_up(&all, *process);
	text_addf(text, "%zu process%s", count, count == 1 ? "" : "es");
	if (all.idle)
		text_addf(text, " (%zu idle)", all.idle);
	audit_note_add_sampled(text, all.sampled);
	text_addf(text, ", %" PRId64 " pause%s, %" PRId64 " lost", all.pauses,
		  plural((uint64_t)all.pauses), all.lost);
	audit_note_add_count(text, all.differing);
	text_add_char(text, '\n');
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct terminal terminal = terminal_measure(fileno(writer->out));
	const struct pool *costliest = costliest_of(&report->pools);
	struct overview rest = { 0 };
	struct text text = { 0 };
	size_t active = 0, shown = 0;

	(void)problem;
	process_summary_add_headline(&text, &terminal, &report->pools);
	add_overview(&text, report);
	VECTOR_FOREACH(pool, &report->pools) {
		if (pool_is_idle(*pool))
			continue;
		if (++active > WORKLOADS_SHOWN && *pool != costliest) {
			add_up(&rest, (*pool)->sum);
			continue;
		}
		process_summary_add_totals(&text, &terminal, *pool);
		process_summary_add_pause_details(&text, &terminal,
						  (*pool)->sum);
		process_summary_add_answers(&text, &terminal, *pool,
					    PLACES_SHOWN);
		shown++;
	}
	if (rest.pauses || rest.total_ns)
		text_addf(&text,
			  "\n%zu more with shorter pauses: %" PRId64
			  " pause%s, %s in all; choose with --match or -p\n",
			  active - shown, rest.pauses,
			  plural((uint64_t)rest.pauses),
			  duration_label(rest.total_ns).text);
	fputs(text.data, writer->out);
	text_free(&text);
	return 0;
}

struct report_writer *text_report_new(FILE *out)
{
	struct report_writer *writer = xcalloc(1, sizeof(*writer));

	*writer = (struct report_writer){ .out = out, .finish = finish };
	return writer;
}
