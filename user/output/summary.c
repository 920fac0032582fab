/* The summary at the end of a run, for people. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/details.h"
#include "output/sink.h"

#define PROCESSES_SHOWN 10

/* What the processes that are not shown add up to. */
struct rest {
	int64_t processes;
	int64_t pauses;
	int64_t total_ns;
};

static void add_overview(struct text *text, const struct ending *ending)
{
	const struct aggregate *all = ending->aggregate;
	int64_t idle = all->processes - all->paused_processes;

	text_addf(text, "\n%s, %" PRId64 " process%s",
		  duration_label(ending->run_ns).text, all->processes,
		  all->processes == 1 ? "" : "es");
	if (idle)
		text_addf(text, " (%" PRId64 " idle)", idle);
	text_addf(text, ", %" PRId64 " pause%s, %" PRId64 " lost\n",
		  all->pauses, plural((uint64_t)all->pauses), all->lost);
}

static void add_title(struct text *text, const struct terminal *terminal,
		      const struct process *process)
{
	struct label pid = count_or_dash(process->pid);
	struct text ending = { 0 };

	text_addf(&ending, " (%s", process->runtime);
	if (process->version) {
		text_add_char(&ending, ' ');
		text_add_escaped(&ending, process->version);
	}
	text_addf(&ending, "): paused %.1f%% of %s",
		  percent_of(period_paused_ns(&process->run),
			     process->run.observed_ns),
		  duration_label(process->run.observed_ns).text);
	text_add_char(text, '\n');
	terminal_add_bold(text, terminal, "%s ", pid.text);
	terminal_add_command(text, process->command, process->runtime,
			     terminal->columns - (int)(strlen(pid.text) + 1 +
						       ending.length));
	text_addf(text, "%s\n", ending.data);
	text_free(&ending);
}

static void add_generation(struct text *text, const struct terminal *terminal,
			   const struct stats *stats, int name_width)
{
	struct label on_cpu = { "-" };

	if (stats->cpu_ns >= 0)
		snprintf(on_cpu.text, sizeof(on_cpu.text), "%.0f%%",
			 percent_of(stats->cpu_ns, stats->cpu_known_ns));
	text_addf(text, "  %-*s %7" PRId64 " %7" PRId64 " %7s %7s", name_width,
		  name_or_dash(stats->generation), stats->collections,
		  stats->pauses, duration_label(stats->total_ns).text,
		  on_cpu.text);
	terminal_add_pause(text, terminal, 7, stats_percentile(stats, 50));
	terminal_add_pause(text, terminal, 7, stats_percentile(stats, 99));
	terminal_add_pause(text, terminal, 7, stats->max_ns);
	text_addf(text, " %9s\n", count_or_dash(stats->collected).text);
}

static void add_process(struct text *text, const struct terminal *terminal,
			const struct process *process, struct rest *rest)
{
	int name_width = (int)strlen("minor");

	VECTOR_FOREACH(stats, &process->run.generations)
		name_width = MAX(name_width,
				 (int)strlen(name_or_dash(stats->generation)));
	add_title(text, terminal, process);
	text_addf(text, "  %-*s %7s %7s %7s %7s %7s %7s %7s %9s\n", name_width,
		  "GEN", "GCS", "PAUSES", "PAUSED", "ON-CPU", "P50", "P99",
		  "MAX", "FREED");
	VECTOR_FOREACH(stats, &process->run.generations) {
		add_generation(text, terminal, stats, name_width);
		rest->pauses -= stats->pauses;
		rest->total_ns -= stats->total_ns;
	}
	details_add(text, terminal, process);
	rest->processes--;
	if (process->method && !strcmp(process->method, "usdt-partial"))
		text_add(text, "  These times are lower bounds: the USDT "
			       "probes miss part of the work.\n");
}

static void add_longest(struct text *text, const struct longest_pause *longest)
{
	text_addf(text, "\nLongest: %s", duration_label(longest->ns).text);
	if (longest->time == UNKNOWN)
		text_add(text, " among the lost");
	else
		text_addf(text, " at %s",
			  time_of_day_label(longest->time, 3).text);
	text_addf(text, ", pid %" PRId64, longest->pid);
	if (longest->generation)
		text_addf(text, ", generation %s", longest->generation);
	if (longest->cause)
		text_addf(text, ", %s", longest->cause);
	text_add_char(text, '\n');
}

static void write_summary(struct sink *sink, const struct ending *ending)
{
	const struct aggregate *all = ending->aggregate;
	struct terminal terminal = terminal_measure(stream_fd(sink->stream));
	struct text *text = stream_text(sink->stream);
	struct rest rest = { all->paused_processes, all->pauses,
			     all->total_ns };
	const struct process *process;
	int shown = 0;

	add_overview(text, ending);
	TAILQ_FOREACH(process, &all->ended, link)
		if (process->longest_ns != UNKNOWN && shown++ < PROCESSES_SHOWN)
			add_process(text, &terminal, process, &rest);
	if (rest.processes)
		text_addf(text,
			  "\n%" PRId64 " more with shorter pauses: %" PRId64
			  " pause%s, %s in all\n",
			  rest.processes, rest.pauses,
			  plural((uint64_t)rest.pauses),
			  duration_label(rest.total_ns).text);
	if (all->longest.ns != UNKNOWN)
		add_longest(text, &all->longest);
}

struct sink *summary_sink_new(struct stream *stream)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	*sink = (struct sink){ .stream = stream, .summary = write_summary };
	return sink;
}
