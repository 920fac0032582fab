#include "output/report/html/section.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "output/report/html/markup.h"
#include "output/report/html/plots.h"
#include "output/text/audit_note.h"
#include "output/text/cost_text.h"
#include "output/text/terminal.h"
#include "runtimes/runtime.h"

#define TITLE_COLUMNS 70
#define MAX_GENERATIONS_SHOWN 32
#define MAX_ROWS_SHOWN 12
#define MAX_COUNTERS_SHOWN 100
#define GREY 7

static void write_fact(FILE *out, const char *title, const char *words)
{
	if (!words || !*words)
		return;
	fprintf(out, "<span>%s <b>", title);
	html_words(out, words);
	fputs("</b></span> ", out);
}

static void write_heading(FILE *out, const struct process *process)
{
	fputs("<h2>", out);
	html_command(out, process, TITLE_COLUMNS);
	fputs("</h2><p class=facts>", out);
	write_fact(out, "runtime", process->runtime);
	write_fact(out, "version", process->version);
	if (process->pid >= 0)
		write_fact(out, "PID", count_or_dash(process->pid).text);
	write_fact(out, "host", process->host);
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		write_fact(out, attribute_defs[i].name,
			   process->attributes.values[i]);
	if (process->started > 0)
		write_fact(out, "started",
			   process_time_label(process, process->started).text);
	write_fact(out, "method", process->method);
	fputs("</p>", out);
	/* A log has its file's name there, which is already the title. */
	if (process->command && *process->command &&
	    !process->has_written_times) {
		fputs("<pre class=command>", out);
		html_words(out, process->command);
		fputs("</pre>", out);
	}
}

static void write_audit(FILE *out, const struct process *process)
{
	struct text note = { 0 };

	audit_note_add(&note, process);
	if (note.length)
		fprintf(out, "<p class=%s>%s</p>\n",
			audit_differs(process) ? "warning" : "note", note.data);
	text_free(&note);
}

static void write_costs(FILE *out, const struct process *process)
{
	struct text words = { 0 };
	bool is_open = false;

	for (int line = 0; line < COST_LINES; line++) {
		text_clear(&words);
		cost_add_line(&words, line, process);
		if (!words.length)
			continue;
		fprintf(out, "%s<dt>%s<dd>", is_open ? "" : "<dl class=costs>",
			cost_line_label(line));
		html_words(out, words.data);
		is_open = true;
	}
	if (is_open)
		fputs("</dl>\n", out);
	text_free(&words);
}

static void write_tiles(FILE *out, const struct process *process,
			const struct stats *sum)
{
	int64_t observed_ns = process->run.observed_ns;

	fputs("<dl class=tiles>", out);
	html_tile(out, "Longest pause", duration_or_dash(sum->max_ns));
	html_tile(out, "99th percentile",
		  duration_or_dash(stats_percentile(sum, 99)));
	html_tile(out, "Time paused", share_label(sum->total_ns, observed_ns));
	html_tile(out, "Pauses", count_label(sum->pauses));
	html_tile(out, "Observed for",
		  duration_or_dash(observed_ns > 0 ? observed_ns : UNKNOWN));
	fputs("</dl>\n", out);
}

static void write_generations(FILE *out, const struct process *process,
			      const struct stats *sum)
{
	const stats_list *list = &process->run.generations;
	struct text headings = { 0 };

	text_add(&headings, "<Generation");
	html_add_titles(&headings, &generation_table);
	html_add_titles(&headings, &gap_table);
	html_open_table(out, "generations", headings.data);
	text_free(&headings);
	for (size_t i = 0; i < MIN(list->count, MAX_GENERATIONS_SHOWN); i++) {
		const struct stats *stats = &list->items[i];
		struct collection_gaps gaps =
			process_collection_gaps(process, stats);

		fputs("\n<tr><td class=text>", out);
		html_generation_key(out, process, stats->generation);
		html_cells(out, &generation_table, stats);
		html_cells(out, &gap_table, &gaps);
	}
	if (list->count > 1) {
		fputs("<tfoot><tr><td class=text>All", out);
		html_cells(out, &generation_table, sum);
		fputs("<td>", out);
	}
	html_close_table(out);
}

static void write_limits(FILE *out, const struct process *process,
			 const struct plot_data *data, const struct stats *sum)
{
	size_t generations = process->run.generations.count;

	if (same_string(process->method, "usdt-partial"))
		html_note(out, "This build's probes miss part of the work, so "
			       "its times are lower bounds.");
	if (sum->lost)
		html_note(out,
			  "Lost: %s of the pauses. They count in totals, means "
			  "and the longest, but not in percentiles or violins. "
			  "The timeline has the longest of each batch, where "
			  "it was noticed.",
			  count_label(sum->lost).text);
	if (sum->omitted)
		html_note(out,
			  "Left out by <code>-m</code>: %s of the pauses. They "
			  "count in totals, means and percentiles of pause "
			  "time, but are not drawn. A percentile that falls "
			  "among them is not known.",
			  count_label(sum->omitted).text);
	if (generations > MAX_SERIES)
		html_note(out,
			  "Of its %zu generations, at most %d are listed and "
			  "%d drawn.",
			  generations, MAX_GENERATIONS_SHOWN, MAX_SERIES);
	else if (data->pauses < sum->pauses)
		html_note(out,
			  "Among so many processes, there was room for only "
			  "its last %s pauses in the timeline and the plots "
			  "per object. All other figures are complete.",
			  count_label(data->pauses).text);
}

static void write_longest(FILE *out, const struct process *process)
{
	const struct pause_details *details = &process->details;
	bool has_phases = details->phases.count;
	bool has_causes = details->causes.count;
	bool has_places = details->places.count;
	char headings[80];

	if (!details->longest.count)
		return;
	snprintf(headings, sizeof(headings), "Length|<Began|<Generation%s%s%s",
		 has_phases ? "|<Phase" : "", has_causes ? "|<Cause" : "",
		 has_places ? "|<Place" : "");
	fputs("<h3>Longest pauses</h3>", out);
	html_open_table(out, "longest", headings);
	VECTOR_FOREACH(pause, &details->longest) {
		fputs("\n<tr>", out);
		html_pause_cell(out, pause->ns);
		fprintf(out, "<td class=text>%s%s",
			pause->is_approximate ? "before " : "",
			process_time_label(process, pause->time).text);
		fputs("<td class=text>", out);
		html_generation_key(out, process, pause->generation);
		if (has_phases)
			html_text_cell(out, pause->phase);
		if (has_causes)
			html_text_cell(out, pause->cause);
		if (has_places) {
			fputs("<td class='text name'>", out);
			html_words(out, pause->origin ?: pause->where);
		}
	}
	html_close_table(out);
}

struct breakdown_section {
	const char *title;
	const char *kind;
	const char *headings;
	bool by_generation;
};

static void write_breakdown(FILE *out, const struct process *process,
			    const breakdown *rows,
			    struct breakdown_section table)
{
	int64_t paused_ns = period_paused_ns(&process->run);
	struct text headings = { 0 };
	breakdown ranked;

	if (!rows->count)
		return;
	ranked = breakdown_ranked(rows);
	fprintf(out, "<h3>%s</h3>", table.title);
	text_add(&headings, table.headings);
	html_add_titles(&headings, &breakdown_table);
	text_add(&headings, "|<Share of pause time");
	html_open_table(out, table.kind, headings.data);
	text_free(&headings);
	for (size_t i = 0; i < MIN(ranked.count, MAX_ROWS_SHOWN); i++) {
		const struct breakdown_row *row = &ranked.items[i];

		fputs("\n<tr><td class='text name'>", out);
		html_words(out, row->name);
		fputs(row->credit_ns ? " <em>at least</em>" : "", out);
		if (table.by_generation) {
			fputs("<td class=text>", out);
			html_generation_key(out, process, row->generation);
		}
		html_cells(out, &breakdown_table, row);
		fprintf(out,
			"<td class='text share'><span class=bar><i class=c%d "
			"style='width:%.1f%%'></i></span>%s",
			table.by_generation ?
				generation_colour(process, row->generation) :
				GREY,
			percent_of(row->total_ns, paused_ns),
			share_label(row->total_ns, paused_ns).text);
	}
	html_close_table(out);
	if (ranked.count > MAX_ROWS_SHOWN)
		html_note(out, "And %s%zu more, with less time.",
			  ranked.count == MAX_BREAKDOWN_ROWS ? "at least " : "",
			  ranked.count - MAX_ROWS_SHOWN);
	VECTOR_FREE(&ranked);
}

static void write_breakdowns(FILE *out, const struct process *process)
{
	const struct pause_details *details = &process->details;
	const struct runtime *runtime = runtime_named(process->runtime);

	write_breakdown(out, process, &details->causes,
			(struct breakdown_section){ "Causes", "causes",
						    "<Cause|<Generation",
						    true });
	write_breakdown(out, process, &details->phases,
			(struct breakdown_section){ "Phases", "phases",
						    "<Phase|<Generation",
						    true });
	write_breakdown(out, process, &details->origins,
			(struct breakdown_section){ "Places", "places",
						    "<Place", false });
	if (!details->places.count && runtime && runtime->stacks.name_frame)
		html_note(out, "Record with <code>--stacks</code> to see which "
			       "lines set collections off.");
}

static void write_counters(FILE *out, const struct process *process)
{
	counter_list counters = period_counters_to_list(&process->run);

	if (!counters.count)
		return;
	fputs("<h3>Runtime counters</h3><dl class=counters>", out);
	for (size_t i = 0; i < MIN(counters.count, MAX_COUNTERS_SHOWN); i++) {
		const struct counter *counter = &counters.items[i];

		fputs("<div><dt>", out);
		html_words(out, counter_caption(counter->def).text);
		fprintf(out, "<dd>%s",
			counter->def->unit == UNIT_COUNT ?
				grouped_label(counter->value).text :
				counter_value_label(counter).text);
		fputs("</div>", out);
	}
	fputs("</dl>\n", out);
	if (counters.count > MAX_COUNTERS_SHOWN)
		html_note(out, "And %zu more.",
			  counters.count - MAX_COUNTERS_SHOWN);
	VECTOR_FREE(&counters);
}

static void write_advice(FILE *out, const struct process *process,
			 size_t number)
{
	advice_list list = advice_for(process);

	if (list.count)
		fprintf(out, "<h3 id=advice-%zu>Advice</h3>", number);
	VECTOR_FOREACH(advice, &list) {
		fputs("<div class=advice><p><b>", out);
		html_words(out, advice->evidence);
		fputs("</b></p><p>", out);
		html_words(out, advice->remedy);
		fputs("</p></div>\n", out);
	}
	VECTOR_FREE(&list);
}

void html_process_section(FILE *out, const struct process *process,
			  const struct plot_data *data,
			  const struct cost_data *costs,
			  struct stack_tree *stacks, size_t number)
{
	struct stats sum = stats_list_sum(&process->run.generations);

	fprintf(out, "<section class=process id=process-%zu>", number);
	write_heading(out, process);
	write_tiles(out, process, &sum);
	write_costs(out, process);
	write_audit(out, process);
	if (stats_has_activity(&sum)) {
		write_generations(out, process, &sum);
		write_limits(out, process, data, &sum);
	}
	if (sum.pauses > 0) {
		fputs("<h3>Timeline</h3>", out);
		html_timeline(out, data, process);
		html_cost_plots(out, costs);
		if (!sum.is_sampled) {
			fputs("<h3>Distributions</h3>", out);
			html_violins(out, data, process);
		}
		write_longest(out, process);
		write_breakdowns(out, process);
		html_flame(out, stacks, process);
	} else {
		html_note(out, process_is_sampled(process) ?
				       "Its samples caught no long pause." :
				       "No pause ended while it was observed.");
		html_cost_plots(out, costs);
	}
	write_counters(out, process);
	write_advice(out, process, number);
	fputs("</section>\n", out);
	stats_free(&sum);
}
