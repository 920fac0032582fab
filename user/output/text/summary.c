/* The summary at the end of a run, for people. */
#include <inttypes.h>

#include "base/clock.h"
#include "output/text/audit_note.h"
#include "output/text/cost_text.h"
#include "output/text/process_summary.h"
#include "output/sink.h"

#define WORKLOADS_SHOWN 10
#define PLACES_SHOWN 5

struct summary {
	struct sink sink;
	forgotten_list forgotten;
};

/* What the processes that are not shown add up to. */
struct rest {
	int64_t processes;
	int64_t pauses;
	int64_t total_ns;
};

static void add_overview(struct text *text, const struct interval_end *end)
{
	const struct aggregate *all = end->aggregate;
	int64_t idle = all->processes - all->active_processes;

	text_addf(text, "%s, %" PRId64 " process%s",
		  duration_label(end->run_ns).text, all->processes,
		  all->processes == 1 ? "" : "es");
	if (idle)
		text_addf(text, " (%" PRId64 " idle)", idle);
	audit_note_add_sampled(text, all->sampled_processes);
	text_addf(text, ", %" PRId64 " pause%s, %" PRId64 " lost", all->pauses,
		  plural((uint64_t)all->pauses), all->lost);
	audit_note_add_count(text, all->differing_processes);
	text_add_char(text, '\n');
}

static void add_workload(struct text *text, const struct terminal *terminal,
			 const struct pool *pool, struct rest *rest)
{
	process_summary_add_totals(text, terminal, pool);
	process_summary_add_answers(text, terminal, pool, PLACES_SHOWN);
	VECTOR_FOREACH(stats, &pool->sum->run.generations) {
		rest->pauses -= stats->pauses;
		rest->total_ns -= stats->total_ns;
	}
	rest->processes -= (int64_t)pool->count;
}

static void add_longest(struct text *text, const struct longest_pause *longest)
{
	text_addf(text, "\nLongest: %s", duration_label(longest->ns).text);
	if (longest->time == UNKNOWN)
		text_add(text, " among the lost");
	else
		text_addf(text, " at %s",
			  time_with_zone_label(longest->time, 3).text);
	text_addf(text, ", pid %" PRId64, longest->pid);
	if (longest->generation)
		text_addf(text, ", generation %s", longest->generation);
	if (longest->cause)
		text_addf(text, ", %s", longest->cause);
	text_add_char(text, '\n');
}

static forgotten_list *forgotten_of(struct sink *sink)
{
	return &CONTAINER_OF(sink, struct summary, sink)->forgotten;
}

static void forget(struct sink *sink, const struct process *process,
		   const struct interval_end *end)
{
	(void)end;
	forgotten_add(forgotten_of(sink), process);
}

static void release(struct sink *sink)
{
	forgotten_free(forgotten_of(sink));
}

static void write_summary(struct sink *sink, const struct interval_end *end)
{
	const struct aggregate *all = end->aggregate;
	struct terminal terminal = terminal_measure(stream_fd(sink->stream));
	struct text *text = stream_text(sink->stream);
	struct rest rest = { all->active_processes, all->pauses,
			     all->total_ns };
	VECTOR(struct process *) ended = { 0 };
	struct process *process;
	pool_list pools;
	int shown = 0;

	TAILQ_FOREACH(process, &all->ended, link)
		VECTOR_PUSH(&ended, process);
	pools = pools_make(ended.items, ended.count);
	VECTOR_FOREACH(pool, &pools)
		pool_add_forgotten(*pool, forgotten_of(sink));
	text_add_char(text, '\n');
	process_summary_add_headline(text, &terminal, &pools);
	add_overview(text, end);
	/* Wrong figures, and the costliest workload, matter whatever their
	 * rank. */
	VECTOR_FOREACH(pool, &pools)
		if (!pool_is_idle(*pool) &&
		    (shown++ < WORKLOADS_SHOWN || audit_differs((*pool)->sum) ||
		     *pool == costliest_of(&pools)))
			add_workload(text, &terminal, *pool, &rest);
	if (rest.processes)
		text_addf(text,
			  "\n%" PRId64 " more with shorter pauses: %" PRId64
			  " pause%s, %s in all\n",
			  rest.processes, rest.pauses,
			  plural((uint64_t)rest.pauses),
			  duration_label(rest.total_ns).text);
	if (all->longest.ns != UNKNOWN)
		add_longest(text, &all->longest);
	pools_free(&pools);
	VECTOR_FREE(&ended);
}

struct sink *summary_sink_new(struct stream *stream)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));

	summary->sink = (struct sink){ .stream = stream,
				       .forget = forget,
				       .summary = write_summary,
				       .release = release };
	return &summary->sink;
}
