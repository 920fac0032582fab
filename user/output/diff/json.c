/* A comparison, for scripts. Its fields are a promise: only add to them. */
#include "output/rows/json.h"

#include <math.h>
#include <sys/param.h>

#include "output/diff/measures.h"

static json_t *array_of_generations(const struct process *process)
{
	json_t *array = json_array();

	VECTOR_FOREACH(stats, &process->run.generations)
		json_array_append_new(
			array,
			json_pack("{so so so so so so}", "generation",
				  json_words(stats->generation), "collections",
				  json_count(stats_collections(stats)),
				  "pauses", json_count(stats->pauses),
				  "total_ns", json_count(stats->total_ns),
				  "cpu_ns", json_count(stats->cpu_ns), "max_ns",
				  json_count(stats->max_ns)));
	return array;
}

/* A run without pauses has no longest one, though the text compares it as 0. */
static json_t *value_of(const struct match *match, int side,
			enum measure measure)
{
	const struct stats *stats = &match->sides[side].stats;
	double value = measure_of(match, side, measure);
	enum measure_unit unit = measure_defs[measure].unit;

	if (measure == LONGEST || measure == TOTAL_PAUSED)
		return json_count(measure == LONGEST ? stats->max_ns :
						       stats->total_ns);
	if (isnan(value) || (measure == P99 && !stats->pauses))
		return json_null();
	return unit == IN_PERCENT || unit == IN_RATE ?
		       json_real(value) :
		       json_count((int64_t)MIN(value, 9e18));
}

static json_t *object_of_side(const struct match *match, int which)
{
	const struct side *side = &match->sides[which];
	json_t *object;

	if (!side->pool)
		return json_null();
	object = json_pack(
		"{so so so so so so so so}", "command",
		json_words(side->pool->sum->command), "workload",
		json_words(process_workload(side->pool->sum)), "processes",
		json_count((int64_t)side->pool->members.count), "observed_ns",
		json_count(side->observed_ns), "collections",
		json_count(stats_collections(&side->stats)), "pauses",
		json_count(side->stats.pauses), "lost",
		json_count(side->stats.lost), "generations",
		array_of_generations(side->pool->sum));
	json_object_set_new(object, "method",
			    json_words(side->pool->sum->method));
	for (enum measure measure = 0; measure < MEASURES; measure++)
		json_object_set_new(object, measure_defs[measure].key,
				    value_of(match, which, measure));
	return object;
}

static void set_verdict(json_t *object, enum verdict_kind kind,
			struct text *sentence)
{
	json_object_set_new(object, "verdict",
			    sentence->length ? json_string(verdict_name(kind)) :
					       json_null());
	json_object_set_new(object, "verdict_text", json_words(sentence->data));
	text_free(sentence);
}

static json_t *object_of_match(const struct match *match)
{
	const struct process *subject = match_subject(match);
	json_t *changed = json_array(), *doubts = json_array(), *object;
	warning_list warnings = match_warnings(match);
	struct text sentence = { 0 };

	for (enum measure measure = 0;
	     measure < (match_is_of_a_job(match) ? MEASURES : RUN_TIME);
	     measure++)
		if (measure_has_changed(match, measure))
			json_array_append_new(
				changed,
				json_string(measure_defs[measure].key));
	VECTOR_FOREACH(warning, &warnings) {
		json_array_append_new(doubts, json_words(*warning));
		free(*warning);
	}
	VECTOR_FREE(&warnings);
	object = json_pack("{so so so so so so so}", "runtime",
			   json_words(match->runtime), "command",
			   json_words(subject->command), "workload",
			   json_words(process_workload(subject)), "before",
			   object_of_side(match, BEFORE), "after",
			   object_of_side(match, AFTER), "changed", changed,
			   "warnings", doubts);
	set_verdict(object,
		    match_is_whole(match) ?
			    match_add_verdict(&sentence, match) :
			    SAME,
		    &sentence);
	return object;
}

void comparison_add_json(struct text *text, const struct comparison *comparison)
{
	json_t *processes = json_array(), *object;
	struct text sentence = { 0 };

	VECTOR_FOREACH(match, &comparison->matches)
		json_array_append_new(processes, object_of_match(match));
	object = json_pack("{so so}", "processes", processes, "long_ns",
			   json_count(comparison->long_ns));
	set_verdict(object, comparison_add_verdict(&sentence, comparison),
		    &sentence);
	json_add_line(text, object);
}
