/* CPython: when to freeze the heap, raise the threshold, or stop asking. */
#include <string.h>

#include "base/text.h"
#include "runtimes/advice/figures.h"
#include "runtimes/python/python.h"

#define MIN_FULL 3
/* Finalization makes up to so many full collections. */
#define MAX_AT_EXIT 4
/* A freeze spares the objects that survive, so those must be most of the work.
 */
#define LEAST_SURVIVING_PERCENT 60
/* In a heap that each batch builds anew, two thirds survive too. It shows in a
 * collection that frees nearly all. Snapshots hide those, so they need more. */
#define NEARLY_ALL 0.75
#define LEAST_SURVIVING_IN_SNAPSHOTS 75

#define MIN_YOUNG_A_SECOND 100
#define LEAST_YOUNG_PERCENT 5
/* With this many objects to a collection, it has been raised already. */
#define RAISED_THRESHOLD 10000
#define FIRST_WITH_THRESHOLD_2000 VERSION_NUMBER(3, 13)
#define THRESHOLD_TO_TRY 50000
/* A small container with what only it holds. */
#define BYTES_PER_OBJECT 200

#define MIN_EXPLICIT 5
#define PLACE_BYTES 140

static bool is_free_threaded(const struct process *process)
{
	const char *mark =
		process->version ? strrchr(process->version, 't') : NULL;

	return mark && !mark[1];
}

/* A pause has the exact figure or the estimate, never both. */
static double examined_by(const struct stats *stats)
{
	return known(stats->examined) +
	       known(counter_value(&stats->counters, &counter_examined_est));
}

struct objects {
	double examined; /* 0 if either is not known. */
	double freed;
	double most_freed; /* By one collection, as a share. */
};

/* The automatic ones alone, if causes are known: the collections at exit free
 * all that a program's modules hold. */
static struct objects objects_of_full(const struct process *process)
{
	const struct stats *stats =
		stats_list_find(&process->run.generations, "2");

	VECTOR_FOREACH(row, &process->details.causes)
		if (same_string(row->generation, "2") &&
		    same_string(row->name, "threshold"))
			return (struct objects){ row->examined, row->collected,
						 row->most_collected };
	if (!stats || stats->collected < 0)
		return (struct objects){ 0 };
	return (struct objects){ examined_by(stats), known(stats->collected),
				 0 };
}

static void advise_freezing(const struct process *process, advice_list *list)
{
	bool by_cause = has_causes(process);
	struct tally full = by_cause ? tally_causes(process, "2", "threshold") :
				       tally_generation(process, "2");
	struct objects objects = objects_of_full(process);
	double survivors = objects.examined - objects.freed;
	double surviving_percent = ratio(100 * survivors, objects.examined);

	/* Without the GIL, frozen objects are still visited, and more often. */
	if (is_free_threaded(process) || !are_long(full) ||
	    full.collections < MIN_FULL + (by_cause ? 0 : MAX_AT_EXIT) ||
	    surviving_percent < (by_cause ? LEAST_SURVIVING_PERCENT :
					    LEAST_SURVIVING_IN_SNAPSHOTS) ||
	    objects.most_freed >= NEARLY_ALL)
		return;
	advice_add(
		list, "python-freeze",
		"Call gc.freeze() once the long-lived data is loaded, and "
		"before any fork, so that collections pass it over. To "
		"spare the loading too, call gc.disable() before it and "
		"gc.enable() after the freeze. Cycles among frozen objects "
		"are never freed. `gctrace heap -p PID --holders` shows what "
		"the long-lived objects are.",
		"%.0f %sfull collections took %s. Each walked about %.0f "
		"long-lived objects, %.0f%% of all that it examined.",
		full.collections, by_cause ? "automatic " : "",
		cost_phrase(process, full).text,
		ratio(survivors, full.collections), surviving_percent);
}

static struct tally automatic(const struct process *process,
			      const char *generation)
{
	struct tally all = tally_generation(process, generation);
	struct tally asked = tally_causes(process, generation, "explicit");

	/* By subtraction, since the short pauses may have been omitted. */
	return (struct tally){ all.collections - asked.collections,
			       all.pauses - asked.pauses,
			       all.wall_ns - asked.wall_ns,
			       all.work_ns - asked.work_ns };
}

static struct remedy threshold_remedy(const struct process *process)
{
	int64_t threshold = setting_of(process, &python_thresholds[0]);
	struct remedy in_force = { "" };

	if (threshold != UNKNOWN)
		in_force = remedy_of(" (it is %.0f now)", known(threshold));
	else if (release_of(process))
		in_force = remedy_of(
			" (the default is %d)",
			release_of(process) < FIRST_WITH_THRESHOLD_2000 ? 700 :
									  2000);
	return remedy_of(
		"Call gc.set_threshold(50_000) at start-up%s, so that most "
		"objects are gone before a collection sees them. Each "
		"collection may then be longer, and cycles wait longer to be "
		"freed: expect about %s more memory.",
		in_force.text,
		size_label((int64_t)THRESHOLD_TO_TRY * BYTES_PER_OBJECT).text);
}

static void advise_threshold(const struct process *process, advice_list *list)
{
	const struct stats *youngest =
		stats_list_find(&process->run.generations, "0");
	struct tally young =
		tally_sum(automatic(process, "0"), automatic(process, "1"));

	if (per_second(process, young.collections) < MIN_YOUNG_A_SECOND ||
	    percent_of_run(process, young.wall_ns) < LEAST_YOUNG_PERCENT ||
	    setting_of(process, &python_thresholds[0]) >= RAISED_THRESHOLD)
		return;
	if (youngest && !is_free_threaded(process) &&
	    ratio(examined_by(youngest), known(youngest->collections)) >=
		    RAISED_THRESHOLD)
		return;
	advice_add(list, "python-threshold", threshold_remedy(process).text,
		   "%.0f young collections, %.0f a second, took %s.",
		   young.collections, per_second(process, young.collections),
		   cost_phrase(process, young).text);
}

/* Places are not kept by cause. But one with more time than all the other
 * causes have must hold a call, and the longest pauses have both. */
static const char *place_of_calls(const struct process *process,
				  struct tally calls)
{
	double others_ns =
		tally_generation(process, NULL).wall_ns - calls.wall_ns;
	const struct breakdown_row *top = NULL;

	VECTOR_FOREACH(place, &process->details.origins)
		if (!top || place->total_ns > top->total_ns)
			top = place;
	if (top && known(top->total_ns) > others_ns)
		return top->name;
	VECTOR_FOREACH(pause, &process->details.longest)
		if (pause->where && same_string(pause->cause, "explicit"))
			return pause->origin ?: pause->where;
	return NULL;
}

/* Its end has the file's name and the line. No character is cut in two. */
static const char *end_of(const char *place)
{
	size_t length = strlen(place);

	if (length <= PLACE_BYTES)
		return place;
	place += length - PLACE_BYTES;
	while ((*place & 0xc0) == 0x80)
		place++;
	return place;
}

#define STOP_CALLING                                                           \
	"Remove the call to gc.collect(), since the collector runs by itself " \
	"when it is due. If it must stay, call it less often, or as "          \
	"gc.collect(0), which with the GIL covers only the newest objects."

static void advise_on_calls(const struct process *process, advice_list *list)
{
	struct tally calls = tally_causes(process, NULL, "explicit");
	const char *place = place_of_calls(process, calls);

	if (calls.collections < MIN_EXPLICIT || !are_costly(process, calls))
		return;
	if (place)
		advice_add(list, "python-explicit", STOP_CALLING,
			   "%.0f explicit collections took %s. The top place "
			   "is %s%s.",
			   calls.collections, cost_phrase(process, calls).text,
			   end_of(place) == place ? "" : "...", end_of(place));
	else
		advice_add(list, "python-explicit",
			   STOP_CALLING " Trace with --stacks to find it.",
			   "%.0f explicit collections took %s.",
			   calls.collections, cost_phrase(process, calls).text);
}

void python_advise(const struct process *process, advice_list *list)
{
	advise_freezing(process, list);
	advise_threshold(process, list);
	advise_on_calls(process, list);
}
