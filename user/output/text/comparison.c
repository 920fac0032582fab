#include "output/text/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "output/rows/json.h"

static struct match *match_for(struct comparison *comparison,
			       const struct process *process)
{
	struct match added = { .runtime = process->runtime };

	VECTOR_FOREACH(match, &comparison->matches)
		if (same_string(match->sides[BEFORE].command,
				process->command) &&
		    !strcmp(match->runtime, process->runtime))
			return match;
	for (int side = 0; side < SIDES; side++)
		added.sides[side] = (struct side){ .command = process->command,
						   .stats = stats_new(NULL) };
	VECTOR_PUSH(&comparison->matches, added);
	return &comparison->matches.items[comparison->matches.count - 1];
}

/* One that never paused, such as a master with its workers' command, would only
 * water the rates down. It counts if no other did. */
static void add_to_side(struct side *side, const struct process *process)
{
	if (side->stats.pauses && !process->run.generations.count)
		return;
	side->processes++;
	if (__builtin_add_overflow(side->observed_ns, process->run.observed_ns,
				   &side->observed_ns))
		side->observed_ns = INT64_MAX;
	VECTOR_FOREACH(stats, &process->run.generations)
		stats_combine(&side->stats, stats);
}

/* The only match of that runtime that paused and lacks the other side. */
static struct match *only_unmatched(const struct comparison *comparison,
				    const char *runtime, int side)
{
	struct match *found = NULL;

	VECTOR_FOREACH(match, &comparison->matches) {
		if (match->sides[!side].processes ||
		    !match->sides[side].stats.pauses ||
		    strcmp(match->runtime, runtime) != 0)
			continue;
		if (found)
			return NULL;
		found = match;
	}
	return found;
}

/* The change may have been to the command itself. */
static void pair_leftovers(struct comparison *comparison)
{
	for (size_t i = comparison->matches.count; i-- > 0;) {
		struct match *after = &comparison->matches.items[i], *before;

		if (after->sides[BEFORE].processes ||
		    only_unmatched(comparison, after->runtime, AFTER) != after)
			continue;
		before = only_unmatched(comparison, after->runtime, BEFORE);
		if (!before)
			continue;
		before->sides[AFTER] = after->sides[AFTER];
		*after = comparison->matches.items[--comparison->matches.count];
	}
}

static int64_t longest_of(const struct match *match)
{
	return MAX(match->sides[BEFORE].stats.max_ns,
		   match->sides[AFTER].stats.max_ns);
}

static int compare_longest(const void *one, const void *other)
{
	return (longest_of(one) < longest_of(other)) -
	       (longest_of(one) > longest_of(other));
}

void comparison_make(struct comparison *comparison,
		     const struct report reports[SIDES], int64_t long_ns)
{
	*comparison = (struct comparison){ .long_ns = long_ns };
	for (int side = 0; side < SIDES; side++)
		VECTOR_FOREACH(process, &reports[side].processes)
			add_to_side(
				&match_for(comparison, *process)->sides[side],
				*process);
	pair_leftovers(comparison);
	VECTOR_SORT(&comparison->matches, compare_longest);
}

void comparison_free(struct comparison *comparison)
{
	VECTOR_FOREACH(match, &comparison->matches)
		for (int side = 0; side < SIDES; side++)
			stats_free(&match->sides[side].stats);
	VECTOR_FREE(&comparison->matches);
}

enum measure {
	LONGEST,
	P99,
	LONG_RATE,
	SHARE,
	RATE,
	MEASURES
};

static double each_minute(const struct side *side, int64_t count)
{
	return side->observed_ns ?
		       (double)count * MINUTE / (double)side->observed_ns :
		       NAN;
}

/* Not known if -m left long ones out, or a snapshot lacks its histogram. */
static double long_rate(const struct side *side, int64_t long_ns)
{
	const struct stats *stats = &side->stats;

	if (stats->max_ns < long_ns)
		return each_minute(side, 0);
	if (stats->omitted_max_ns >= long_ns ||
	    stats->histogram.count + stats->omitted + stats->lost <
		    stats->pauses)
		return NAN;
	return each_minute(
		side, MAX(histogram_count_from(&stats->histogram, long_ns), 1));
}

static double known_or_nan(int64_t value)
{
	return value == UNKNOWN ? NAN : (double)value;
}

/* NAN where it is not known. */
static double measure_of(const struct side *side, enum measure measure,
			 int64_t long_ns)
{
	if (!side->processes)
		return NAN;
	switch (measure) {
	case LONGEST:
		return known_or_nan(side->stats.max_ns);
	case P99:
		return known_or_nan(stats_percentile(&side->stats, 99));
	case LONG_RATE:
		return long_rate(side, long_ns);
	case SHARE:
		return percent_of(side->stats.total_ns, side->observed_ns);
	default:
		return each_minute(side, side->stats.pauses);
	}
}

static struct label label_of(double value, enum measure measure)
{
	struct label label = { "-" };

	if (isnan(value))
		return label;
	if (measure == LONGEST || measure == P99)
		return duration_label((int64_t)value);
	snprintf(label.text, sizeof(label.text), "%.*f%s",
		 value < 10 ? 2 : value < 1000, value,
		 measure == SHARE ? "%" : "");
	return label;
}

static struct label change_label(double before, double after)
{
	struct label label = { "-" };

	if (isnan(before) || isnan(after) || (!before && after))
		return label;
	if (after >= 2 * before && before)
		snprintf(label.text, sizeof(label.text), "%.1fx",
			 after / before);
	else
		snprintf(label.text, sizeof(label.text), "%+.0f%%",
			 before ? 100 * (after - before) / before : 0);
	return label;
}

static void add_extent(struct text *text, const struct side *side,
		       const char *when)
{
	if (!side->processes) {
		text_addf(text, "  %s: not there\n", when);
		return;
	}
	text_addf(text, "  %s: %" PRId64 " process%s, observed for %s", when,
		  side->processes, side->processes == 1 ? "" : "es",
		  duration_label(side->observed_ns).text);
	if (side->stats.lost)
		text_addf(text,
			  "; %" PRId64
			  " lost pauses are not in p99 or the long ones",
			  side->stats.lost);
	text_add_char(text, '\n');
}

static void add_match(struct text *text, const struct terminal *terminal,
		      const struct match *match, int64_t long_ns)
{
	const struct side *before = &match->sides[BEFORE],
			  *after = &match->sides[AFTER];
	char long_name[64];
	const char *names[MEASURES] = { "longest pause", "p99", long_name,
					"share of time paused",
					"pauses a minute" };

	snprintf(long_name, sizeof(long_name), "pauses from %s, a minute",
		 duration_label(long_ns).text);
	terminal_add_bold(text, terminal, "%s: ", match->runtime);
	terminal_add_command(text, before->command, match->runtime,
			     terminal->columns - (int)strlen(match->runtime) -
				     2);
	if (!same_string(before->command, after->command)) {
		text_add(text, "\n  became ");
		terminal_add_command(text, after->command, match->runtime,
				     terminal->columns -
					     (int)strlen("  became "));
	}
	text_addf(text, "\n  %-28s %9s %9s %8s\n", "", "BEFORE", "AFTER",
		  "CHANGE");
	for (enum measure measure = LONGEST; measure < MEASURES; measure++) {
		double old = measure_of(before, measure, long_ns),
		       new = measure_of(after, measure, long_ns);

		text_addf(text, "  %-28s %9s %9s %8s\n", names[measure],
			  label_of(old, measure).text,
			  label_of(new, measure).text,
			  change_label(old, new).text);
	}
	add_extent(text, before, "before");
	add_extent(text, after, "after");
}

void comparison_add_text(struct text *text, const struct terminal *terminal,
			 const struct comparison *comparison)
{
	VECTOR_FOREACH(match, &comparison->matches) {
		if (longest_of(match) == UNKNOWN)
			continue;
		if (text->length)
			text_add_char(text, '\n');
		add_match(text, terminal, match, comparison->long_ns);
	}
	if (!text->length)
		text_add(text, "No process paused in either file.\n");
}

static json_t *object_of_side(const struct side *side, int64_t long_ns)
{
	static const char *const keys[MEASURES] = { "max_ns", "p99_ns",
						    "long_pauses_per_minute",
						    "paused_percent",
						    "pauses_per_minute" };
	json_t *object;

	if (!side->processes)
		return json_null();
	object = json_pack("{so so so so so so so}", "command",
			   json_words(side->command), "processes",
			   json_count(side->processes), "observed_ns",
			   json_count(side->observed_ns), "collections",
			   json_count(side->stats.collections), "pauses",
			   json_count(side->stats.pauses), "total_ns",
			   json_count(side->stats.total_ns), "lost",
			   json_count(side->stats.lost));
	for (enum measure measure = LONGEST; measure < MEASURES; measure++) {
		double value = measure_of(side, measure, long_ns);

		json_object_set_new(object, keys[measure],
				    isnan(value) ? json_null() :
				    measure <= P99 ?
						   json_count((int64_t)value) :
						   json_real(value));
	}
	return object;
}

void comparison_add_json(struct text *text, const struct comparison *comparison)
{
	json_t *processes = json_array();

	VECTOR_FOREACH(match, &comparison->matches)
		json_array_append_new(
			processes,
			json_pack("{so so so so}", "runtime",
				  json_words(match->runtime), "command",
				  json_words(match->sides[BEFORE].command),
				  "before",
				  object_of_side(&match->sides[BEFORE],
						 comparison->long_ns),
				  "after",
				  object_of_side(&match->sides[AFTER],
						 comparison->long_ns)));
	json_add_line(text,
		      json_pack("{so so}", "processes", processes, "long_ns",
				json_count(comparison->long_ns)));
}
