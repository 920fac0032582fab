/* What a comparison comes to, in a sentence, and the reasons to doubt it. */
#include <math.h>
#include <sys/param.h>

#include "model/audit.h"
#include "output/diff/measures.h"

#define CLAUSES_SHOWN 2
/* Most remedies spend memory, so a smaller rise is not worth a mention. */
#define NOTABLE_GROWTH 1.25
#define OFF_CPU_FROM_PERCENT 50
#define UNLIKE_LOAD_FROM 2

const char *verdict_name(enum verdict_kind kind)
{
	static const char *const names[VERDICT_KINDS] = { "same", "better",
							  "worse", "mixed" };

	return names[kind];
}

static bool matters(const struct match *match, enum measure measure)
{
	double least = measure_defs[measure].matters_from;

	return least && MAX(measure_of(match, BEFORE, measure),
			    measure_of(match, AFTER, measure)) >= least;
}

static bool rose(const struct match *match, enum measure measure)
{
	return measure_of(match, AFTER, measure) >
	       measure_of(match, BEFORE, measure);
}

static void add_clause(struct text *clauses, const struct match *match,
		       enum measure measure)
{
	const struct measure_def *def = &measure_defs[measure];

	text_addf(clauses, "%s%s%s %s from %s to %s",
		  clauses->length ? " and " : "",
		  measure == GC_CPU_SHARE || measure == RESIDENT ? "" : "the ",
		  def->name, rose(match, measure) ? "rose" : "fell",
		  measure_label(measure_of(match, BEFORE, measure), def->unit)
			  .text,
		  measure_label(measure_of(match, AFTER, measure), def->unit)
			  .text);
}

/* Where both are known, GC's share of CPU decides, since the share of time also
 * moves with the load. */
static bool decides(const struct match *match, enum measure measure)
{
	bool is_load = measure == PAUSED_SHARE &&
		       matters(match, GC_CPU_SHARE) &&
		       !isnan(measure_of(match, BEFORE, GC_CPU_SHARE) +
			      measure_of(match, AFTER, GC_CPU_SHARE));

	return matters(match, measure) && !is_load &&
	       measure_has_changed(match, measure);
}

static void add_changes(struct text *clauses, const struct match *match,
			bool rises)
{
	int count = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		if (decides(match, measure) && rose(match, measure) == rises &&
		    count++ < CLAUSES_SHOWN)
			add_clause(clauses, match, measure);
}

static bool memory_has_grown(const struct match *match)
{
	return measure_has_changed(match, RESIDENT) &&
	       measure_of(match, AFTER, RESIDENT) >=
		       NOTABLE_GROWTH * measure_of(match, BEFORE, RESIDENT);
}

static void add_no_change(struct text *sentence, const struct match *match)
{
	double before = measure_of(match, BEFORE, LONGEST),
	       after = measure_of(match, AFTER, LONGEST);
	struct text clause = { 0 };

	if (!matters(match, LONGEST) ||
	    MAX(before, after) < 2 * MIN(before, after)) {
		text_add(sentence, "No clear change: the differences are "
				   "within the noise, or too small to matter.");
		return;
	}
	add_clause(&clause, match, LONGEST);
	text_addf(sentence,
		  "No clear change: %s, but so few pauses could differ by "
		  "chance; record for longer.",
		  clause.data);
	text_free(&clause);
}

enum verdict_kind match_add_verdict(struct text *sentence,
				    const struct match *match)
{
	struct text gains = { 0 }, losses = { 0 };
	enum verdict_kind kind;

	add_changes(&gains, match, false);
	add_changes(&losses, match, true);
	kind = gains.length ? losses.length ? MIXED : BETTER : SAME;
	if (memory_has_grown(match))
		add_clause(&losses, match, RESIDENT);
	if (kind == SAME && losses.length)
		kind = WORSE;
	if (kind == SAME)
		add_no_change(sentence, match);
	else
		text_addf(sentence, "%s: %s%s%s.",
			  kind == BETTER ? "Better" :
			  kind == WORSE	 ? "Worse" :
					   "Mixed",
			  text_string(&gains),
			  gains.length && losses.length ? ", but " : "",
			  text_string(&losses));
	text_free(&gains);
	text_free(&losses);
	return kind;
}

enum verdict_kind comparison_add_verdict(struct text *sentence,
					 const struct comparison *comparison)
{
	size_t counts[VERDICT_KINDS] = { 0 }, judged = 0;
	struct text own = { 0 };

	VECTOR_FOREACH(match, &comparison->matches) {
		if (!match_is_whole(match) || match_is_idle(match))
			continue;
		text_clear(&own);
		counts[match_add_verdict(&own, match)]++;
		judged++;
	}
	if (judged > 1)
		text_addf(sentence,
			  "Of %zu workloads, %zu got better, %zu worse, %zu "
			  "both, and %zu did not clearly change.",
			  judged, counts[BETTER], counts[WORSE], counts[MIXED],
			  counts[SAME]);
	else
		text_add(sentence, judged ?
					   own.data :
					   "No process paused in either file.");
	text_free(&own);
	if (counts[MIXED] || (counts[BETTER] && counts[WORSE]))
		return MIXED;
	return counts[BETTER] ? BETTER : counts[WORSE] ? WORSE : SAME;
}

static void warn(warning_list *warnings, struct text *words)
{
	if (words->length)
		VECTOR_PUSH(warnings, xstrdup(words->data));
	text_clear(words);
}

static void warn_of_side(warning_list *warnings, const struct match *match,
			 int which, struct text *words)
{
	const struct side *side = &match->sides[which];
	const char *when = which == BEFORE ? "Before" : "After";
	double off_cpu = 100 - measure_of(match, which, PAUSED_ON_CPU);

	if (off_cpu > OFF_CPU_FROM_PERCENT)
		text_addf(words,
			  "%s, %.0f%% of the time paused was off the CPU. "
			  "Those pauses show a CPU quota or a busy host more "
			  "than the collector, so judge by GC's share of CPU.",
			  when, off_cpu);
	warn(warnings, words);
	if (side->pool && audit_differs(side->pool->sum))
		text_addf(words,
			  "%s, the audit differs, so those figures are wrong.",
			  when);
	warn(warnings, words);
	if (side->stats.lost)
		text_addf(
			words,
			"%s, %lld lost pauses are not in p99 or the long ones.",
			when, (long long)side->stats.lost);
	warn(warnings, words);
}

static double cpus_busy(const struct side *side)
{
	return side->cost.process_cpu_ns > 0 && side->observed_ns ?
		       (double)side->cost.process_cpu_ns /
			       (double)side->observed_ns :
		       NAN;
}

warning_list match_warnings(const struct match *match)
{
	const struct side *before = &match->sides[BEFORE],
			  *after = &match->sides[AFTER];
	warning_list warnings = { 0 };
	struct text words = { 0 };

	for (int side = 0; side < SIDES; side++)
		warn_of_side(&warnings, match, side, &words);
	if (match_is_whole(match) &&
	    !same_string(before->pool->sum->method, after->pool->sum->method))
		text_addf(&words,
			  "The runs were traced by different methods, %s and "
			  "%s, which do not measure quite the same.",
			  name_or_dash(before->pool->sum->method),
			  name_or_dash(after->pool->sum->method));
	warn(&warnings, &words);
	if (cpus_busy(before) > UNLIKE_LOAD_FROM * cpus_busy(after) ||
	    cpus_busy(after) > UNLIKE_LOAD_FROM * cpus_busy(before))
		text_addf(&words,
			  "Each process kept %.2f CPUs busy before, and %.2f "
			  "after. Was the load the same?",
			  cpus_busy(before), cpus_busy(after));
	warn(&warnings, &words);
	text_free(&words);
	return warnings;
}
