/* Node.js: a semi-space that is too small, a heap near its limit, and buffers
 * that set the collector's pace. */
#include <math.h>
#include <sys/param.h>

#include "runtimes/advice/figures.h"
#include "runtimes/node/node.h"

#define MIN_SCAVENGES 20
#define LEAST_SCAVENGE_PERCENT 10
#define USUAL_SEMI_SPACE (16 * MIB)
#define LARGEST_SEMI_SPACE (128 * MIB)
#define SEMI_SPACE_RAISE 4
/* Survivors take up a part of it. But with less than this part allocated for
 * each scavenge, the limit is not what sets them off. */
#define SEMI_SPACE_PARTS 8
/* Two halves, and as much again for large young objects. */
#define SEMI_SPACES 3

#define NEAR_LIMIT_PERCENT 70

#define MIN_BY_EXTERNAL 10
#define EXTERNAL "external-memory-pressure"
/* For its own objects, V8 lets the heap grow by twice this before it marks. */
#define LEAST_GROWTH (4 * MIB)

static bool is_near_its_limit(const struct process *process)
{
	double limit = known(setting_of(process, &node_old_space));
	double level = known(cost_of(&process->run).heap_bytes);

	return ratio(100 * level, limit) >= NEAR_LIMIT_PERCENT;
}

static void advise_on_limit(const struct process *process, advice_list *list)
{
	double limit = known(setting_of(process, &node_old_space));
	double level = known(cost_of(&process->run).heap_bytes);
	struct tally full = tally_generation(process, "mark-compact");

	advice_add(
		list, "node-heap-limit",
		remedy_of(
			"Start Node.js with --max-old-space-size=%.0f, or put "
			"that in NODE_OPTIONS. The process may then grow by "
			"%s%s.",
			ceil(2 * limit / MIB), bytes_label(limit).text,
			limit > spare_memory(process) ?
				", so first raise its cgroup's memory limit" :
				"")
			.text,
		"The last mark-compact left %s, %.0f%% of the limit of %s. V8 "
		"collects ever more often near it, and from %d%% it may end "
		"the process. Mark-compacts have taken %s.",
		bytes_label(level).text, ratio(100 * level, limit),
		bytes_label(limit).text, NODE_USABLE_PERCENT,
		cost_phrase(process, full).text);
}

/* No more than it has now, if there is no room for more. */
static double semi_space_to_try(const struct process *process, double now)
{
	double size = MIN(MAX(SEMI_SPACE_RAISE * now, USUAL_SEMI_SPACE),
			  LARGEST_SEMI_SPACE);

	while (size > now && SEMI_SPACES * (size - now) > spare_memory(process))
		size /= 2;
	return floor(size / MIB) * MIB;
}

static struct tally scavenges_for_room(const struct process *process)
{
	if (!has_causes(process))
		return tally_generation(process, "scavenge");
	/* V8 sets itself a task when the semi-space is nearly full. */
	return tally_sum(
		tally_causes(process, "scavenge", "allocation-failure"),
		tally_causes(process, "scavenge", "task"));
}

static void advise_on_semi_space(const struct process *process,
				 advice_list *list)
{
	struct tally scavenges = scavenges_for_room(process);
	double now = known(setting_of(process, &node_semi_space));
	double each = ratio(known(cost_of(&process->run).allocated_bytes),
			    scavenges.collections);
	double size = semi_space_to_try(process, now);

	if (scavenges.collections < MIN_SCAVENGES ||
	    percent_of_run(process, scavenges.wall_ns) <
		    LEAST_SCAVENGE_PERCENT ||
	    !now || each < now / SEMI_SPACE_PARTS || size <= now)
		return;
	advice_add(
		list, "node-semi-space",
		remedy_of("Start Node.js with --max-semi-space-size=%.0f, or "
			  "put that in NODE_OPTIONS, so that more objects "
			  "die before a scavenge has to copy them. The "
			  "process may then grow by %s.",
			  size / MIB,
			  bytes_label(SEMI_SPACES * (size - now)).text)
			.text,
		"Its semi-space of at most %s filled %.0f times. Those "
		"scavenges took %s.",
		bytes_label(now).text, scavenges.collections,
		cost_phrase(process, scavenges).text);
}

static const char reuse_buffers[] =
	"Large Buffers and ArrayBuffers lie outside the heap, and V8 collects "
	"to free them. No flag changes that. Reuse them from a pool, which "
	"keeps the memory of as many as are in use at once, or stream the data "
	"in small pieces.";

static bool advise_on_external_causes(const struct process *process,
				      advice_list *list)
{
	struct tally all = tally_generation(process, NULL);
	struct tally forced = tally_causes(process, NULL, EXTERNAL);

	if (forced.collections < MIN_BY_EXTERNAL ||
	    2 * forced.collections < all.collections ||
	    !are_costly(process, forced))
		return false;
	advice_add(list, "node-external", reuse_buffers,
		   "%.0f of %.0f collections were set off by memory outside "
		   "the heap. They took %s.",
		   forced.collections, all.collections,
		   cost_phrase(process, forced).text);
	return true;
}

/* From Node.js 24 such memory mostly starts marking, whose cause is not kept.
 * An idle process marks too, to give memory back, but only now and then. */
static void advise_on_needless_marking(const struct process *process,
				       advice_list *list)
{
	struct tally full = tally_generation(process, "mark-compact");
	double marked =
		tally_causes(process, "mark-compact", "finalize-*").collections;
	double each =
		ratio(known(cost_of(&process->run).allocated_bytes), marked);

	if (marked < MIN_BY_EXTERNAL || per_second(process, marked) < 1 ||
	    !each || each >= LEAST_GROWTH || !are_costly(process, full))
		return;
	advice_add(list, "node-external", reuse_buffers,
		   "It allocated only %s in its heap for each of %.0f "
		   "mark-compacts, so memory outside the heap probably set "
		   "them off. They took %s.",
		   bytes_label(each).text, marked,
		   cost_phrase(process, full).text);
}

/* Near its limit V8 marks for lack of room, and a larger semi-space would only
 * promote more at once. */
void node_advise(const struct process *process, advice_list *list)
{
	bool is_full = is_near_its_limit(process);

	if (is_full)
		advise_on_limit(process, list);
	else
		advise_on_semi_space(process, list);
	if (!advise_on_external_causes(process, list) && !is_full)
		advise_on_needless_marking(process, list);
}
