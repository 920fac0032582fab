/* GHC: when to enlarge the allocation area, or collect less when idle. */
#include "runtimes/advice/figures.h"
#include "runtimes/ghc/ghc.h"

#define MIN_MINORS_A_SECOND 100
#define LEAST_MINOR_PERCENT 10
#define FIRST_WITH_AREA_OF_4M VERSION_NUMBER(9, 2)

#define MIN_IDLE 5
#define FIRST_WITH_IDLE_WAIT VERSION_NUMBER(9, 0)

static const char *default_area(const struct process *process)
{
	if (!release_of(process))
		return "";
	return release_of(process) < FIRST_WITH_AREA_OF_4M ?
		       " (the default is 1m)" :
		       " (the default is 4m)";
}

static void advise_on_area(const struct process *process, advice_list *list)
{
	struct tally minors = has_causes(process) ?
				      tally_causes(process, "0", "allocation") :
				      tally_generation(process, "0");
	struct remedy remedy;

	if (per_second(process, minors.collections) < MIN_MINORS_A_SECOND ||
	    percent_of_run(process, minors.wall_ns) < LEAST_MINOR_PERCENT)
		return;
	remedy = remedy_of(
		"Enlarge the allocation area with +RTS -A64m%s, so that more "
		"data is dead before it is copied. Each capability takes that "
		"much memory. A program that refuses the option must be "
		"linked with -rtsopts, or with -with-rtsopts=-A64m.",
		default_area(process));
	advice_add(list, "ghc-allocation-area", remedy.text,
		   "%.0f minor collections, %.0f a second, took %s.",
		   minors.collections, per_second(process, minors.collections),
		   cost_phrase(process, minors).text);
}

#define TURN_IDLE_OFF                                                     \
	"+RTS -I0 turns them off, but then an idle program runs no "      \
	"finalizers and notices no deadlock. A program that refuses the " \
	"option must be linked with -rtsopts, or be given it by "         \
	"-with-rtsopts."

static void advise_on_idling(const struct process *process, advice_list *list)
{
	struct tally idle = tally_causes(process, NULL, "idle");

	if (idle.collections < MIN_IDLE || !are_costly(process, idle))
		return;
	advice_add(list, "ghc-idle",
		   release_of(process) < FIRST_WITH_IDLE_WAIT ?
			   TURN_IDLE_OFF :
			   "Run it with +RTS -Iw60, which allows one idle "
			   "collection a minute. " TURN_IDLE_OFF,
		   "%.0f collections ran only because the program was idle. "
		   "They took %s.",
		   idle.collections, cost_phrase(process, idle).text);
}

void ghc_advise(const struct process *process, advice_list *list)
{
	advise_on_area(process, list);
	advise_on_idling(process, list);
}
