/* The report as one HTML file, which has no script and loads nothing. */
#include <sys/param.h>
#include <time.h>

#include "model/audit.h"
#include "output/report/format.h"
#include "output/report/html/markup.h"
#include "output/report/html/plots.h"
#include "output/report/html/section.h"
#include "output/report/html/workloads.h"
#include "output/text/cost_text.h"
#include "output/text/terminal.h"
#include "runtimes/advice/advice.h"

#define MAX_SECTIONS 10
#define MAX_LISTED 25
#define MAX_SOURCES 20
#define COMMAND_COLUMNS 48

/* Pauses whose end was never seen are in no total, but may matter most. */
struct unfinished {
	int64_t count;
	int64_t longest_ns;
	int64_t time;
	const struct process *process;
};

struct page {
	struct report_writer writer;
	struct plot_store store;
	struct cost_store costs;
	struct stack_tree stacks;
	struct unfinished unfinished;
};

static void see_event(struct report_listener *listener,
		      const struct gc_event *event)
{
	struct page *page =
		CONTAINER_OF(listener, struct page, writer.listener);
	struct unfinished *unfinished = &page->unfinished;

	plot_store_add_event(&page->store, event);
	flame_add(&page->stacks, event);
	if (event->kind == EVENT_SAMPLE)
		cost_store_add(&page->costs, event->process, event->time,
			       event->counters, event->counter_count);
	if (event->kind != EVENT_UNFINISHED)
		return;
	if (!unfinished->count++ || event->total_ns > unfinished->longest_ns)
		*unfinished =
			(struct unfinished){ unfinished->count, event->total_ns,
					     event->time, event->process };
}

static void see_snapshot(struct report_listener *listener,
			 const struct snapshot *snapshot)
{
	struct page *page =
		CONTAINER_OF(listener, struct page, writer.listener);

	plot_store_add_snapshot(&page->store, snapshot);
	cost_store_add(&page->costs, snapshot->process, snapshot->time,
		       snapshot->stats->counters.items,
		       snapshot->stats->counters.count);
}

static void write_head(FILE *out, const struct report *report)
{
	fputs("<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
	      "<meta http-equiv=Content-Security-Policy content=\"default-src "
	      "'none'; style-src 'unsafe-inline'\">\n"
	      "<meta name=viewport content='width=device-width, "
	      "initial-scale=1'>\n"
	      "<title>GC pauses",
	      out);
	if (report->sources.count) {
		fputs(": ", out);
		html_words(out, report->sources.items[0].name);
	}
	fprintf(out, "</title>\n<style>\n%s</style>\n", html_style);
}

static void write_sources(FILE *out, const struct report *report)
{
	static const char *const kinds[] = {
		[SOURCE_RECORDING] = "recording",
		[SOURCE_LOG] = "log",
		[SOURCE_SNAPSHOTS] = "snapshots",
	};
	size_t count = report->sources.count;

	fputs("<p class=facts>", out);
	for (size_t i = 0; i < MIN(count, MAX_SOURCES); i++) {
		const struct source *source = &report->sources.items[i];

		fputs("<span><b>", out);
		html_words(out, source->name);
		fprintf(out, "</b> %s, %s row%s</span> ", kinds[source->kind],
			count_label(source->rows).text,
			plural((uint64_t)source->rows));
	}
	if (count > MAX_SOURCES)
		fprintf(out, "<span>and %zu more</span>", count - MAX_SOURCES);
	fputs("</p>\n", out);
}

static void write_answer(FILE *out, const struct report *report)
{
	const struct pool *costliest = costliest_of(&report->pools);
	struct text words = { 0 };

	if (!costliest)
		return;
	cost_add_headline(&words, costliest);
	text_add_char(&words, ' ');
	cost_add_outlook(&words, costliest);
	fputs("<p class=answer>", out);
	html_words(out, words.data);
	fputs("</p>\n", out);
	text_free(&words);
}

static void warn_of_unparsed(FILE *out, const struct report *report)
{
	int64_t lines = 0;

	VECTOR_FOREACH(source, &report->sources)
		lines += MAX(source->unparsed, 0);
	if (lines)
		fprintf(out,
			"<p class=warning>Left out: %s line%s that looked like "
			"a collection's but could not be read.</p>\n",
			count_label(lines).text, plural((uint64_t)lines));
}

static void warn_of_unfinished(FILE *out, const struct unfinished *unfinished)
{
	if (!unfinished->count)
		return;
	fprintf(out,
		"<p class=warning>In no total or plot: %s unfinished pause%s. "
		"The longest had lasted <b>%s</b> (%s, PID %s, ",
		count_label(unfinished->count).text,
		plural((uint64_t)unfinished->count),
		duration_or_dash(unfinished->longest_ns).text,
		process_time_label(unfinished->process, unfinished->time).text,
		count_or_dash(unfinished->process->pid).text);
	html_command(out, unfinished->process, COMMAND_COLUMNS);
	fputs(").</p>\n", out);
}

static size_t advice_count(const struct process *process)
{
	advice_list list = advice_for(process);
	size_t count = list.count;

	VECTOR_FREE(&list);
	return count;
}

static bool has_paused(const struct process *process)
{
	VECTOR_FOREACH(stats, &process->run.generations)
		if (stats_has_activity(stats))
			return true;
	return false;
}

/* An idle process gets a section only if it is alone. */
static bool has_section(const struct report *report, size_t index)
{
	const struct process *process = report->processes.items[index];

	return report->processes.count == 1 ||
	       (index < MAX_SECTIONS &&
		(has_paused(process) || audit_differs(process)));
}

static void write_totals(FILE *out, const struct stats *sum)
{
	html_pause_cell(out, sum->max_ns);
	html_pause_cell(out, stats_percentile(sum, 99));
	html_number_cell(out, count_label(sum->pauses));
	html_number_cell(out, duration_or_dash(sum->total_ns));
}

static void write_process_row(FILE *out, const struct report *report,
			      size_t index)
{
	const struct process *process = report->processes.items[index];
	struct stats sum = stats_list_sum(&process->run.generations);
	bool is_linked = has_section(report, index);

	fputs("\n<tr><td class='text name'>", out);
	if (is_linked)
		fprintf(out, "<a href='#process-%zu'>", index + 1);
	html_command(out, process, COMMAND_COLUMNS);
	if (is_linked)
		fputs("</a>", out);
	if (audit_differs(process))
		fputs(" <em>audit differs</em>", out);
	if (is_linked && advice_count(process))
		fprintf(out, " <a href='#advice-%zu'><em>advice</em></a>",
			index + 1);
	write_totals(out, &sum);
	html_number_cell(out,
			 share_label(sum.total_ns, process->run.observed_ns));
	html_number_cell(out, count_or_dash(process->pid));
	html_text_cell(out, process->runtime);
	html_text_cell(out, process->host);
	stats_free(&sum);
}

/* Over the processes from that one on. */
static struct stats sum_from(const struct report *report, size_t first)
{
	struct stats sum = stats_new(NULL);

	for (size_t i = first; i < report->processes.count; i++)
		VECTOR_FOREACH(stats,
			       &report->processes.items[i]->run.generations)
			stats_combine(&sum, stats);
	return sum;
}

static void write_process_table(FILE *out, const struct report *report)
{
	size_t count = report->processes.count;

	html_open_table(out, "processes",
			"<Process|Longest|p99|Pauses|Total|Time "
			"paused|PID|<Runtime|<Host");
	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++)
		write_process_row(out, report, i);
	if (count > MAX_LISTED) {
		struct stats rest = sum_from(report, MAX_LISTED);

		fprintf(out, "<tfoot><tr><td class=text>%s more",
			count_label((int64_t)(count - MAX_LISTED)).text);
		write_totals(out, &rest);
		fputs("<td colspan=4>", out);
		stats_free(&rest);
	}
	html_close_table(out);
	if (count > MAX_SECTIONS)
		html_note(out,
			  "At most %d follow in full, the longest pause first. "
			  "<code>-p PID</code> reports on any other.",
			  MAX_SECTIONS);
}

static void write_overview(const struct page *page, const struct report *report)
{
	const struct plot_data *overall = &page->store.overall;
	struct stats sum = sum_from(report, 0);
	FILE *out = page->writer.out;

	fputs("<section id=overview><h2>All processes</h2><dl class=tiles>",
	      out);
	html_tile(out, "Longest pause", duration_or_dash(sum.max_ns));
	html_tile(out, "99th percentile",
		  duration_or_dash(stats_percentile(&sum, 99)));
	html_tile(out, "Paused in all", duration_or_dash(sum.total_ns));
	html_tile(out, "Pauses", count_label(sum.pauses));
	html_tile(out, "Processes",
		  count_label((int64_t)report->processes.count));
	fputs("</dl>\n", out);
	if (overall->pauses) {
		html_timeline(out, overall, NULL);
		if (overall->pauses < sum.pauses &&
		    overall->series.count == MAX_SERIES)
			html_note(out,
				  "Only the first %d runtimes are drawn here, "
				  "and no logs.",
				  MAX_SERIES);
		else if (overall->pauses < sum.pauses)
			html_note(out, "Logs are not drawn here, as their "
				       "times have no year and no zone.");
	}
	html_workloads(out, &report->pools);
	write_process_table(out, report);
	fputs("</section>\n", out);
	stats_free(&sum);
}

static void write_footer(FILE *out)
{
	time_t now = time(NULL);
	char zone[64] = "";
	struct tm parts;

	if (localtime_r(&now, &parts))
		strftime(zone, sizeof(zone), "%Z (%z)", &parts);
	fputs("<footer class=note>Made by gctrace. Percentiles are by nearest "
	      "rank, and within 2% (7% from snapshots). Local time was ",
	      out);
	html_words(out, zone);
	fputs(" when this was written.</footer>\n", out);
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct page *page = CONTAINER_OF(writer, struct page, writer);
	FILE *out = writer->out;

	(void)problem;
	write_head(out, report);
	fputs("<main><header><h1>Garbage collection pauses</h1>", out);
	write_sources(out, report);
	write_answer(out, report);
	warn_of_unparsed(out, report);
	warn_of_unfinished(out, &page->unfinished);
	if (report->processes.count == 1 &&
	    advice_count(report->processes.items[0]))
		fputs("<p><a href='#advice-1'>There is advice for this "
		      "process.</a></p>",
		      out);
	fputs("</header>\n", out);
	if (!report->processes.count)
		fputs("<section>The input holds no process.</section>\n", out);
	if (report->processes.count > 1)
		write_overview(page, report);
	for (size_t i = 0; i < report->processes.count; i++) {
		const struct process *process = report->processes.items[i];

		if (has_section(report, i))
			html_process_section(
				out, process,
				plot_data_of(&page->store, process),
				cost_data_of(&page->costs, process),
				&page->stacks, i + 1);
	}
	write_footer(out);
	fputs("</main></html>\n", out);
	return 0;
}

static void release(struct report_writer *writer)
{
	struct page *page = CONTAINER_OF(writer, struct page, writer);

	plot_store_free(&page->store);
	cost_store_free(&page->costs);
	stack_tree_free(&page->stacks);
}

struct report_writer *html_report_new(FILE *out)
{
	struct page *page = xcalloc(1, sizeof(*page));

	page->writer = (struct report_writer){
		.listener = { .event = see_event, .snapshot = see_snapshot },
		.out = out,
		.finish = finish,
		.release = release
	};
	plot_store_init(&page->store);
	cost_store_init(&page->costs);
	return &page->writer;
}
