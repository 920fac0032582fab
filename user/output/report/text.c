/* The report for people at a terminal. */
#include <inttypes.h>

#include "output/text/audit_note.h"
#include "output/text/process_summary.h"
#include "output/report/format.h"

#define PROCESSES_SHOWN 20
#define PLACES_SHOWN 10

struct overview {
	size_t idle;
	int64_t differing;
	int64_t pauses;
	int64_t lost;
	int64_t total_ns;
};

static bool is_idle(const struct process *process)
{
	return !process->run.generations.count && !audit_differs(process);
}

static struct overview overview_from(const struct report *report, size_t first)
{
	struct overview overview = { 0 };

	for (size_t i = first; i < report->processes.count; i++) {
		const struct process *process = report->processes.items[i];

		overview.idle += is_idle(process);
		overview.differing += audit_differs(process);
		VECTOR_FOREACH(stats, &process->run.generations) {
			overview.pauses += stats->pauses;
			overview.lost += stats->lost;
			overview.total_ns += stats->total_ns;
		}
	}
	return overview;
}

static void add_overview(struct text *text, const struct report *report)
{
	struct overview all = overview_from(report, 0);
	size_t count = report->processes.count;

	text_addf(text, "%zu process%s", count, count == 1 ? "" : "es");
	if (all.idle)
		text_addf(text, " (%zu idle)", all.idle);
	text_addf(text, ", %" PRId64 " pause%s, %" PRId64 " lost", all.pauses,
		  plural((uint64_t)all.pauses), all.lost);
	audit_note_add_count(text, all.differing);
	text_add_char(text, '\n');
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct terminal terminal = terminal_measure(fileno(writer->out));
	struct overview rest = overview_from(report, PROCESSES_SHOWN);
	struct text text = { 0 };

	(void)problem;
	process_summary_add_headline(&text, &terminal, report->processes.items,
				     report->processes.count);
	add_overview(&text, report);
	for (size_t i = 0; i < report->processes.count && i < PROCESSES_SHOWN;
	     i++) {
		const struct process *process = report->processes.items[i];

		if (is_idle(process))
			continue;
		process_summary_add_totals(&text, &terminal, process);
		process_summary_add_pause_details(&text, &terminal, process);
		process_summary_add_answers(&text, &terminal, process,
					    PLACES_SHOWN);
	}
	if (rest.pauses)
		text_addf(&text,
			  "\n%zu more with shorter pauses: %" PRId64
			  " pause%s, %s in all; see one with -p\n",
			  report->processes.count - PROCESSES_SHOWN - rest.idle,
			  rest.pauses, plural((uint64_t)rest.pauses),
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
