/* CRuby: when the limits on malloc'd memory set the collector's pace, and when
 * a start-up grows its heap by many collections. */
#include <sys/param.h>

#include "runtimes/advice/figures.h"
#include "runtimes/ruby/ruby.h"

#define MIN_BY_MALLOC 20
#define LEAST_MALLOC_PERCENT 5
#define MIN_BY_OLDMALLOC 5
/* A limit that has been raised already is raised by this factor again. */
#define FURTHER_RAISE 4

#define START_SEEN_WITHIN (2 * SECOND)
#define MIN_FOR_GROWTH 15
#define MIN_MAJORS_FOR_GROWTH 2
#define LEAST_GROWTH_NS (50 * MILLISECOND)
#define LEAST_LIVE_OBJECTS 100000
#define SLOTS_PER_LIVE_OBJECT 2
#define SLOT_BYTES 40
#define FIRST_WITH_SLOTS_BY_POOL VERSION_NUMBER(3, 3)

/* A limit starts at one variable's value, and grows up to a second's. */
struct limit {
	enum ruby_setting start;
	enum ruby_setting most;
	int64_t usual_most;
	int64_t least_to_try;
};

static const struct limit malloc_limit = { RUBY_MALLOC_LIMIT,
					   RUBY_MALLOC_LIMIT_MAX, 32 * MIB,
					   128 * MIB };
static const struct limit oldmalloc_limit = { RUBY_OLDMALLOC_LIMIT,
					      RUBY_OLDMALLOC_LIMIT_MAX,
					      128 * MIB, 512 * MIB };

static double most_in_force(const struct process *process,
			    const struct limit *limit)
{
	int64_t start = setting_of(process, &ruby_settings[limit->start]);
	int64_t most = setting_of(process, &ruby_settings[limit->most]);

	return MAX(known(start),
		   known(most == UNKNOWN ? limit->usual_most : most));
}

static double start_to_try(const struct process *process,
			   const struct limit *limit)
{
	return MAX(known(limit->least_to_try),
		   FURTHER_RAISE * most_in_force(process, limit));
}

static struct remedy variables_to_try(const struct process *process,
				      const struct limit *limit)
{
	double start = start_to_try(process, limit);

	return remedy_of("%s=%.0f and %s=%.0f",
			 ruby_settings[limit->start].label, start,
			 ruby_settings[limit->most].label, 2 * start);
}

static struct remedy raising(const struct process *process,
			     const struct limit *limit)
{
	return remedy_of("Start Ruby with %s. The limit is now %s at most, and "
			 "would be %s, so the process may grow by as much.",
			 variables_to_try(process, limit).text,
			 bytes_label(most_in_force(process, limit)).text,
			 bytes_label(2 * start_to_try(process, limit)).text);
}

static void advise_on_malloc(const struct process *process, advice_list *list)
{
	struct tally all = tally_generation(process, NULL);
	/* A major has a reason of its own, which this limit does not remove. */
	struct tally minors = tally_causes(process, "minor", "malloc");
	struct tally by_malloc = tally_causes(process, NULL, "malloc*");

	if (minors.collections < MIN_BY_MALLOC ||
	    2 * by_malloc.collections < all.collections ||
	    percent_of_run(process, minors.wall_ns) < LEAST_MALLOC_PERCENT)
		return;
	advice_add(list, "ruby-malloc",
		   remedy_of("%s So that majors do not take the minors' place, "
			     "add %s.",
			     raising(process, &malloc_limit).text,
			     variables_to_try(process, &oldmalloc_limit).text)
			   .text,
		   "%.0f of %.0f collections were minor ones set off by the "
		   "malloc limit. They took %s.",
		   minors.collections, all.collections,
		   cost_phrase(process, minors).text);
}

static void advise_on_oldmalloc(const struct process *process,
				advice_list *list)
{
	struct tally majors = tally_generation(process, "major");
	struct tally forced = tally_causes(process, "major", "*/oldmalloc");

	if (forced.collections < MIN_BY_OLDMALLOC ||
	    2 * forced.collections < majors.collections ||
	    !are_costly(process, forced))
		return;
	advice_add(list, "ruby-oldmalloc",
		   raising(process, &oldmalloc_limit).text,
		   "%.0f of %.0f major collections were set off by the "
		   "oldmalloc limit. They took %s.",
		   forced.collections, majors.collections,
		   cost_phrase(process, forced).text);
}

static bool start_was_seen(const struct process *process)
{
	return process->started > 0 &&
	       process->first_time - process->started < START_SEEN_WITHIN;
}

/* A major for lack of free slots is how Ruby decides to grow its heap. */
static void advise_on_growth(const struct process *process, advice_list *list)
{
	const struct counter_def *variable =
		&ruby_settings[release_of(process) >= FIRST_WITH_SLOTS_BY_POOL ?
				       RUBY_POOL_0_INIT_SLOTS :
				       RUBY_INIT_SLOTS];
	struct tally for_slots = tally_causes(process, NULL, "newobj*");
	struct tally majors = tally_causes(process, "major", "*/nofree");
	double live = known(cost_of(&process->run).live_objects);
	double slots = SLOTS_PER_LIVE_OBJECT * live;

	if (!start_was_seen(process) ||
	    for_slots.collections < MIN_FOR_GROWTH ||
	    majors.collections < MIN_MAJORS_FOR_GROWTH ||
	    for_slots.work_ns < LEAST_GROWTH_NS ||
	    !are_costly(process, for_slots) || live < LEAST_LIVE_OBJECTS ||
	    known(setting_of(process, variable)) >= live)
		return;
	advice_add(list, "ruby-heap-growth",
		   remedy_of("Start Ruby with %s=%.0f, so that the heap has "
			     "its size from the start. Those slots take up to "
			     "%s, about half of which it needs anyway.",
			     variable->label, slots,
			     bytes_label(slots * SLOT_BYTES).text)
			   .text,
		   "Since its start, its heap has grown to hold %.0f objects. "
		   "%.0f collections for lack of free slots, %.0f of them "
		   "major, took %s.",
		   live, for_slots.collections, majors.collections,
		   cost_phrase(process, for_slots).text);
}

void ruby_advise(const struct process *process, advice_list *list)
{
	advise_on_malloc(process, list);
	advise_on_oldmalloc(process, list);
	advise_on_growth(process, list);
}
