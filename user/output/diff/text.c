/* A comparison, for people. */
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "output/diff/measures.h"

#define WORKLOADS_SHOWN 20
#define NAME_COLUMNS 26

static struct label change_label(double before, double after)
{
	struct label label = { "-" };

	if (isnan(before) || isnan(after))
		return label;
	if (fabs(after - before) <= before / 200)
		return (struct label){ "0%" };
	if (!before)
		return (struct label){ "new" };
	if (after >= 2 * before)
		snprintf(label.text, sizeof(label.text), "%.1fx",
			 after / before);
	else
		snprintf(label.text, sizeof(label.text), "%+.0f%%",
			 100 * (after - before) / before);
	return label;
}

static void add_figures(struct text *text, const char *name,
			const double values[SIDES], enum measure_unit unit)
{
	text_addf(text, "  %-*s %9s %9s %7s", NAME_COLUMNS, name,
		  measure_label(values[BEFORE], unit).text,
		  measure_label(values[AFTER], unit).text,
		  change_label(values[BEFORE], values[AFTER]).text);
}

static void add_ending(struct text *text, bool is_noise, int64_t before,
		       int64_t after)
{
	bool has_pauses = before >= 0 || after >= 0;

	if (is_noise || has_pauses)
		text_addf(text, " %-*s", has_pauses ? 5 : 0,
			  is_noise ? "noise" : "");
	if (has_pauses)
		text_addf(text, "  %s, %s", count_or_dash(before).text,
			  count_or_dash(after).text);
	text_add_char(text, '\n');
}

static void add_measure(struct text *text, const struct match *match,
			enum measure measure)
{
	const double values[SIDES] = { measure_of(match, BEFORE, measure),
				       measure_of(match, AFTER, measure) };
	char name[64];

	if ((isnan(values[BEFORE]) && isnan(values[AFTER]) &&
	     measure > LONG_RATE) ||
	    (measure == STALLED_SHARE &&
	     !(values[BEFORE] > 0 || values[AFTER] > 0)))
		return;
	snprintf(name, sizeof(name), "pauses from %s, a minute",
		 duration_label(match->long_ns).text);
	add_figures(text,
		    measure == LONG_RATE ? name : measure_defs[measure].name,
		    values, measure_defs[measure].unit);
	add_ending(text,
		   !isnan(values[BEFORE] + values[AFTER]) &&
			   !measure_has_changed(match, measure),
		   measure_pauses(match, BEFORE, measure),
		   measure_pauses(match, AFTER, measure));
}

static void add_generation(struct text *text, const struct match *match,
			   const char *generation)
{
	double means[SIDES];
	int64_t pauses[SIDES];
	char name[64];

	for (int side = 0; side < SIDES; side++) {
		const struct stats *stats = stats_list_find(
			&match->sides[side].pool->sum->run.generations,
			generation);

		pauses[side] = stats ? stats->pauses : 0;
		means[side] = pauses[side] && !stats->is_sampled ?
				      (double)stats->total_ns /
					      (double)stats->pauses :
				      NAN;
	}
	if (isnan(means[BEFORE]) && isnan(means[AFTER]))
		return;
	snprintf(name, sizeof(name), "mean pause, %s%s",
		 generation && strchr("0123456789", *generation) ?
			 "generation " :
			 "",
		 name_or_dash(generation));
	add_figures(text, name, means, IN_NS);
	add_ending(text, false, pauses[BEFORE], pauses[AFTER]);
}

static void add_generations(struct text *text, const struct match *match)
{
	const stats_list *before =
		&match->sides[BEFORE].pool->sum->run.generations;

	VECTOR_FOREACH(stats, before)
		add_generation(text, match, stats->generation);
	VECTOR_FOREACH(stats, &match->sides[AFTER].pool->sum->run.generations)
		if (!stats_list_find(before, stats->generation))
			add_generation(text, match, stats->generation);
}

static void add_title(struct text *text, const struct terminal *terminal,
		      const struct match *match)
{
	const char *name = process_workload(match_subject(match));
	const char *after = process_workload(match->sides[AFTER].pool->sum);

	text_add_escaped(text, name);
	if (!same_string(name, after)) {
		text_add(text, ", now ");
		text_add_escaped(text, after);
	}
	text_addf(text, " (%s):", match->runtime);
	for (int side = 0; side < SIDES; side++) {
		const struct pool *pool = match->sides[side].pool;

		text_addf(text, "%s %zu %sprocess%s for %s",
			  side == AFTER ? ", then" : "", pool->members.count,
			  process_is_sampled(pool->sum) ? "sampled " : "",
			  pool->members.count == 1 ? "" : "es",
			  duration_label(pool_span_ns(pool)).text);
	}
	text_add_char(text, '\n');
	terminal_add_bold(text, terminal, "  %-*s %9s %9s %7s %5s  PAUSES",
			  NAME_COLUMNS, "", "BEFORE", "AFTER", "CHANGE", "");
	text_add_char(text, '\n');
}

static void add_note(struct text *text, const struct terminal *terminal,
		     const char *label, const char *words)
{
	text_addf(text, "  %s", label);
	terminal_add_wrapped(text, terminal, 2 + (int)strlen(label), words);
}

static void add_match(struct text *text, const struct terminal *terminal,
		      const struct match *match, bool with_verdict)
{
	warning_list warnings = match_warnings(match);
	struct text verdict = { 0 };

	add_title(text, terminal, match);
	for (enum measure measure = 0;
	     measure < (match_is_of_a_job(match) ? MEASURES : RUN_TIME);
	     measure++) {
		add_measure(text, match, measure);
		if (measure == PAUSE_RATE)
			add_generations(text, match);
	}
	VECTOR_FOREACH(warning, &warnings) {
		add_note(text, terminal, "Warning:", *warning);
		free(*warning);
	}
	VECTOR_FREE(&warnings);
	match_add_verdict(&verdict, match);
	if (with_verdict)
		add_note(text, terminal, "Verdict:", verdict.data);
	text_free(&verdict);
	text_add_char(text, '\n');
}

static void add_unmatched(struct text *text, const struct terminal *terminal,
			  const struct comparison *comparison, int side)
{
	struct text words = { 0 };
	size_t count = 0;

	VECTOR_FOREACH(match, &comparison->matches)
		if (!match->sides[!side].pool && !match_is_idle(match) &&
		    count++ < WORKLOADS_SHOWN)
			text_addf(&words, "%s %s (longest pause %s)",
				  words.length	 ? "," :
				  side == BEFORE ? "Only before:" :
						   "Only after:",
				  process_workload(match_subject(match)),
				  duration_or_dash(
					  match->sides[side].stats.max_ns)
					  .text);
	if (count > WORKLOADS_SHOWN)
		text_addf(&words, " and %zu more", count - WORKLOADS_SHOWN);
	if (count)
		terminal_add_paragraph(text, terminal, words.data);
	text_free(&words);
}

void comparison_add_text(struct text *text, const struct terminal *terminal,
			 const struct comparison *comparison)
{
	struct text verdict = { 0 };
	size_t count = 0, shown = 0;

	VECTOR_FOREACH(match, &comparison->matches)
		count += match_is_whole(match) && !match_is_idle(match);
	VECTOR_FOREACH(match, &comparison->matches)
		if (match_is_whole(match) && !match_is_idle(match) &&
		    shown++ < WORKLOADS_SHOWN)
			add_match(text, terminal, match, count > 1);
	if (count > WORKLOADS_SHOWN)
		text_addf(text,
			  "%zu more have shorter pauses; --json gives them "
			  "all.\n",
			  count - WORKLOADS_SHOWN);
	for (int side = 0; side < SIDES; side++)
		add_unmatched(text, terminal, comparison, side);
	comparison_add_verdict(&verdict, comparison);
	terminal_add_paragraph(text, terminal, verdict.data);
	text_free(&verdict);
}
