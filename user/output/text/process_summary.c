#include "output/text/process_summary.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "output/text/audit_note.h"
#include "output/text/cost_text.h"
#include "output/text/workers_text.h"
#include "runtimes/advice/advice.h"

#define LABEL_COLUMNS 10
#define LEAST_NAME_COLUMNS 32

static void add_title(struct text *text, const struct terminal *terminal,
		      const struct pool *pool)
{
	const struct process *process = pool->sum;
	struct label pid = count_or_dash(process->pid);
	struct text ending = { 0 };

	text_addf(&ending, " (%s", process->runtime);
	if (process->version) {
		text_add_char(&ending, ' ');
		text_add_escaped(&ending, process->version);
	}
	text_add_char(&ending, ')');
	if (pool->count > 1)
		text_addf(&ending, ", %zu processes", pool->count);
	text_addf(&ending, ": paused %.1f%% of %s",
		  percent_of(period_paused_ns(&process->run),
			     process->run.observed_ns),
		  pool->count > 1 ?
			  "their time" :
			  duration_label(process->run.observed_ns).text);
	text_add_char(text, '\n');
	if (process->pid != UNKNOWN)
		terminal_add_bold(text, terminal, "%s ", pid.text);
	text_add_fitted(text, process_workload(process),
			MAX(terminal->columns -
				    (int)(strlen(pid.text) + 1 + ending.length),
			    LEAST_NAME_COLUMNS));
	text_addf(text, "%s\n", ending.data);
	text_free(&ending);
}

/* Nothing where the title has said it all. */
static void add_command(struct text *text, const struct terminal *terminal,
			const struct process *process)
{
	struct text command = { 0 };

	terminal_add_command(&command, process->command, process->runtime, NULL,
			     terminal->columns - 3 - LABEL_COLUMNS);
	if (process->command &&
	    !same_string(process->command, process_workload(process)) &&
	    !same_string(command.data, process_workload(process)))
		text_addf(text, "  %-*s %s\n", LABEL_COLUMNS, "Command",
			  command.data);
	text_free(&command);
}

static void add_generations(struct text *text, const struct terminal *terminal,
			    const struct process *process)
{
	int name_width = (int)strlen("minor");
	int64_t omitted = 0;

	VECTOR_FOREACH(stats, &process->run.generations)
		name_width = MAX(name_width,
				 (int)strlen(name_or_dash(stats->generation)));
	text_addf(text, "  %-*s", name_width, "GEN");
	terminal_add_headings(text, &generation_table);
	text_add_char(text, '\n');
	VECTOR_FOREACH(stats, &process->run.generations) {
		text_addf(text, "  %-*s", name_width,
			  name_or_dash(stats->generation));
		terminal_add_cells(text, terminal, &generation_table, stats);
		text_add_char(text, '\n');
		omitted += stats->omitted;
	}
	if (same_string(process->method, "usdt-partial"))
		text_add(text, "  These times are lower bounds: the USDT "
			       "probes miss part of the work.\n");
	if (omitted)
		text_addf(
			text,
			"  -m left out %" PRId64
			" short pause%s, which only the table above counts.\n",
			omitted, plural((uint64_t)omitted));
}

static void add_costs(struct text *text, const struct terminal *terminal,
		      const struct process *process)
{
	struct text words = { 0 };

	for (int line = 0; line < COST_LINES; line++) {
		text_clear(&words);
		cost_add_line(&words, line, process);
		if (!words.length)
			continue;
		text_addf(text, "  %-*s", LABEL_COLUMNS, cost_line_label(line));
		terminal_add_wrapped(text, terminal, 2 + LABEL_COLUMNS,
				     words.data);
	}
	text_free(&words);
}

static void add_audit(struct text *text, const struct terminal *terminal,
		      const struct process *process)
{
	struct text note = { 0 };

	audit_note_add(&note, process);
	if (note.length) {
		text_add_char(text, ' ');
		terminal_add_wrapped(text, terminal, 1, note.data);
	}
	text_free(&note);
}

/* The name comes last, and is never cut: a place's end is what matters. */
static void add_breakdown(struct text *text, const struct terminal *terminal,
			  const char *heading, const breakdown *rows,
			  size_t most)
{
	breakdown ranked = breakdown_ranked(rows);

	if (ranked.count) {
		text_add_char(text, ' ');
		terminal_add_headings(text, &breakdown_table);
		text_addf(text, "  %s\n", heading);
	}
	for (size_t i = 0; i < MIN(ranked.count, most); i++) {
		const struct breakdown_row *row = &ranked.items[i];

		text_add_char(text, ' ');
		terminal_add_cells(text, terminal, &breakdown_table, row);
		text_add(text, "  ");
		if (row->generation)
			text_addf(text, "%s, ", row->generation);
		text_add_escaped(text, row->name);
		text_add(text, row->credit_ns ? " (at least)" : "");
		text_add_char(text, '\n');
	}
	VECTOR_FREE(&ranked);
}

/* Returns the time in the same row of a group as that count, or -1. */
static int64_t time_beside(const counter_list *counters,
			   const struct counter_def *count)
{
	VECTOR_FOREACH(counter, counters)
		if (counter->def->group == count->group &&
		    counter->def->unit == UNIT_NS &&
		    !strcmp(counter->def->label, count->label))
			return counter->value;
	return -1;
}

static void add_groups(struct text *text, const counter_list *counters)
{
	const struct counter_group *headed = NULL;

	VECTOR_FOREACH(counter, counters) {
		const struct counter_def *def = counter->def;

		if (!def->group || def->unit == UNIT_NS)
			continue;
		if (def->group != headed)
			text_addf(text, "  %-12s %12s %7s\n",
				  def->group->row_heading,
				  def->group->count_heading, "TIME");
		headed = def->group;
		text_addf(text, "  %-12s %12" PRId64 " %7s\n", def->label,
			  counter->value,
			  duration_or_dash(time_beside(counters, def)).text);
	}
}

static void add_others(struct text *text, const struct terminal *terminal,
		       const counter_list *counters)
{
	size_t line_start = text->length;
	struct text item = { 0 };

	VECTOR_FOREACH(counter, counters) {
		if (counter->def->group)
			continue;
		text_clear(&item);
		text_addf(&item, "  %s %s", counter_caption(counter->def).text,
			  counter_value_label(counter).text);
		if (text->length > line_start &&
		    text->length - line_start + item.length >
			    (size_t)terminal->columns) {
			text_add_char(text, '\n');
			line_start = text->length;
		}
		text_add(text, item.data);
	}
	if (text->length > line_start)
		text_add_char(text, '\n');
	text_free(&item);
}

void process_summary_add_totals(struct text *text,
				const struct terminal *terminal,
				const struct pool *pool)
{
	const struct process *process = pool->sum;
	counter_list counters = period_counters_to_list(&process->run);

	add_title(text, terminal, pool);
	add_command(text, terminal, process);
	add_costs(text, terminal, process);
	if (process->run.generations.count)
		add_generations(text, terminal, process);
	add_audit(text, terminal, process);
	add_breakdown(text, terminal, "GEN, PHASE", &process->details.phases,
		      MAX_BREAKDOWN_ROWS);
	add_groups(text, &counters);
	add_others(text, terminal, &counters);
	workers_add_text(text, terminal, pool);
	VECTOR_FREE(&counters);
}

static void add_place(struct text *text, const char *lead, const char *place)
{
	if (!place)
		return;
	text_addf(text, "\n           %s", lead);
	text_add_escaped(text, place);
}

static void add_longest(struct text *text, const struct terminal *terminal,
			const struct process *process)
{
	int width;

	if (!process->details.longest.count)
		return;
	width = (int)strlen(
		process_time_label(process,
				   process->details.longest.items->time)
			.text);
	text_addf(text, "  %7s  %-*s  GEN, CAUSE, PHASE\n", "LONGEST", width,
		  "AT");
	VECTOR_FOREACH(pause, &process->details.longest) {
		text_add_char(text, ' ');
		terminal_add_pause(text, terminal, 7, pause->ns);
		text_addf(text, " %c%-*s  %s",
			  pause->is_approximate ? '~' : ' ', width,
			  process_time_label(process, pause->time).text,
			  name_or_dash(pause->generation));
		if (pause->cause)
			text_addf(text, ", %s", pause->cause);
		if (pause->phase)
			text_addf(text, ", %s", pause->phase);
		if (pause->pid != process->pid)
			text_addf(text, "; pid %" PRId64, pause->pid);
		add_place(text, "", pause->origin);
		add_place(text, pause->origin ? "through " : "", pause->where);
		text_add_char(text, '\n');
	}
}

static void add_gaps(struct text *text, const struct terminal *terminal,
		     const struct process *process)
{
	bool has_heading = false;

	VECTOR_FOREACH(stats, &process->run.generations) {
		struct collection_gaps gaps =
			process_collection_gaps(process, stats);

		if (!gaps.count)
			continue;
		if (!has_heading) {
			text_addf(text, "  %-22s", "BETWEEN COLLECTIONS");
			terminal_add_headings(text, &gap_table);
			text_add_char(text, '\n');
		}
		has_heading = true;
		text_addf(text, "  %-22s", name_or_dash(stats->generation));
		terminal_add_cells(text, terminal, &gap_table, &gaps);
		text_add_char(text, '\n');
	}
}

void process_summary_add_pause_details(struct text *text,
				       const struct terminal *terminal,
				       const struct process *process)
{
	add_longest(text, terminal, process);
	add_breakdown(text, terminal, "GEN, CAUSE", &process->details.causes,
		      MAX_BREAKDOWN_ROWS);
	add_gaps(text, terminal, process);
}

static void add_advice(struct text *text, const struct terminal *terminal,
		       const struct advice *advice)
{
	terminal_add_bold(text, terminal, "  Advice (%s):", advice->id);
	terminal_add_wrapped(text, terminal,
			     (int)(strlen("  Advice ():") + strlen(advice->id)),
			     advice->evidence);
	text_add(text, "   ");
	terminal_add_wrapped(text, terminal, 3, advice->remedy);
}

void process_summary_add_answers(struct text *text,
				 const struct terminal *terminal,
				 const struct pool *pool, size_t places)
{
	advice_list list = advice_for_pool(pool);

	add_breakdown(text, terminal, "SET OFF AT", &pool->sum->details.origins,
		      places);
	VECTOR_FOREACH(advice, &list)
		add_advice(text, terminal, advice);
	VECTOR_FREE(&list);
}

void process_summary_add_headline(struct text *text,
				  const struct terminal *terminal,
				  const pool_list *pools)
{
	const struct pool *costliest = costliest_of(pools);
	struct text words = { 0 };

	if (!costliest)
		return;
	cost_add_headline(&words, costliest);
	terminal_add_paragraph(text, terminal, words.data);
	text_clear(&words);
	cost_add_outlook(&words, costliest);
	if (words.length)
		terminal_add_paragraph(text, terminal, words.data);
	text_add_char(text, '\n');
	text_free(&words);
}
