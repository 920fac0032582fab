/* Short Markdown to paste into a ticket. It names workloads, and so holds no
 * command line. */
#include <ctype.h>
#include <sys/param.h>

#include "output/report/format.h"
#include "output/text/audit_note.h"
#include "output/text/cost_text.h"
#include "output/text/terminal.h"
#include "runtimes/advice/advice.h"

#define WORKLOADS_SHOWN 5

/* Writes the words so that Markdown shows them as they are, and clears them. */
static void write_words(FILE *out, struct text *words)
{
	struct text escaped = { 0 };

	text_add_escaped(&escaped, text_string(words));
	for (const char *at = text_string(&escaped); *at; at++) {
		bool is_within_word = at > escaped.data &&
				      isalnum((unsigned char)at[-1]) &&
				      isalnum((unsigned char)at[1]);

		if (strchr("\\`*[]<>|#&~!@$", *at) ||
		    (*at == '_' && !is_within_word))
			fputc('\\', out);
		fputc(*at, out);
	}
	text_free(&escaped);
	text_clear(words);
}

static void write_item(FILE *out, const char *label, struct text *words)
{
	if (!words->length)
		return;
	fprintf(out, "- **%s:** ", label);
	write_words(out, words);
	fputc('\n', out);
}

static void write_generations(FILE *out, const struct process *process,
			      struct text *words)
{
	fputs("\n| Generation |", out);
	FOR_EACH_COLUMN(column, generation_table.on_terminal)
		fprintf(out, " %s |", (*column)->title);
	fputs("\n|---|", out);
	FOR_EACH_COLUMN(column, generation_table.on_terminal)
		fputs("--:|", out);
	VECTOR_FOREACH(stats, &process->run.generations) {
		fputs("\n| ", out);
		text_add(words, name_or_dash(stats->generation));
		write_words(out, words);
		fputs(" |", out);
		FOR_EACH_COLUMN(column, generation_table.on_terminal)
			fprintf(out, " %s |",
				cell_label(*column, (*column)->cell(stats))
					.text);
	}
	fputs("\n\n", out);
}

static void write_facts(FILE *out, const struct process *process,
			struct text *words)
{
	const struct long_pause *longest = process->details.longest.items;

	if (longest) {
		text_addf(words, "%s at %s%s", duration_label(longest->ns).text,
			  longest->is_approximate ? "about " : "",
			  process_time_label(process, longest->time).text);
		if (longest->where)
			text_addf(words, ", set off at %s",
				  longest->origin ?: longest->where);
	}
	write_item(out, "Longest pause", words);
	for (int line = 0; line < COST_LINES; line++) {
		cost_add_line(words, line, process);
		write_item(out, cost_line_label(line), words);
	}
	if (audit_differs(process))
		audit_note_add(words, process);
	write_item(out, "Audit", words);
	if (process_is_sampled(process) && !audit_differs(process))
		audit_note_add(words, process);
	write_item(out, "Method", words);
}

static void write_advice(FILE *out, const struct pool *pool, struct text *words)
{
	advice_list list = advice_for_pool(pool);

	VECTOR_FOREACH(advice, &list) {
		fprintf(out, "\n**Advice (%s):** ", advice->id);
		text_addf(words, "%s %s", advice->evidence, advice->remedy);
		write_words(out, words);
		fputc('\n', out);
	}
	if (!list.count) {
		fputc('\n', out);
		cost_add_outlook(words, pool);
		write_words(out, words);
		fputc('\n', out);
	}
	VECTOR_FREE(&list);
}

static void write_workload(FILE *out, const struct pool *pool)
{
	struct text words = { 0 };

	fputs("### GC in ", out);
	text_add(&words, process_workload(pool->sum));
	write_words(out, &words);
	fputs("\n\n", out);
	cost_add_headline(&words, pool);
	write_words(out, &words);
	fputc('\n', out);
	write_generations(out, pool->sum, &words);
	write_facts(out, pool->sum, &words);
	write_advice(out, pool, &words);
	text_free(&words);
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	const struct pool *costliest = costliest_of(&report->pools);
	size_t others = 0;

	(void)problem;
	if (!costliest) {
		fputs("No process paused for GC.\n", writer->out);
		return 0;
	}
	write_workload(writer->out, costliest);
	VECTOR_FOREACH(pool, &report->pools) {
		if (*pool == costliest || pool_is_idle(*pool) ||
		    ++others >= WORKLOADS_SHOWN)
			continue;
		fputc('\n', writer->out);
		write_workload(writer->out, *pool);
	}
	if (others >= WORKLOADS_SHOWN)
		fprintf(writer->out, "\n%zu more had shorter pauses.\n",
			others + 1 - WORKLOADS_SHOWN);
	return 0;
}

struct report_writer *summary_report_new(FILE *out)
{
	struct report_writer *writer = xcalloc(1, sizeof(*writer));

	*writer = (struct report_writer){ .out = out, .finish = finish };
	return writer;
}
