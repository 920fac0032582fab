/* Finds where GHC's pauses begin and end: the functions of its statistics, by
 * their symbols or else by the strings that they print. */
#include "binary/entry.h"
#include "binary/search.h"
#include "runtimes/ghc/ghc.h"

#define LONGEST_STOPWATCH 24 /* In instructions. */
/* stat_endGC's seventh argument is the number of threads that collected. */
#define THREADS_ARGUMENT 6

uint64_t ghc_variable(const struct routine *routine,
		      const struct instruction *instruction)
{
	struct access global;

	if (global_access(routine, instruction, &global))
		return (uint64_t)global.at;
	/* In a program at a fixed address, any constant could be an address. */
	return routine->binary->fixed_address ?
		       0 :
		       address_taken(routine, instruction);
}

bool ghc_touches(const struct routine *routine, uint64_t variable)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (ghc_variable(routine, instruction) == variable)
			return variable;
	return false;
}

const struct routine *ghc_named(const struct ghc *ghc, const char *name)
{
	return routine_named(ghc->binary, name);
}

/* With +RTS -B, stat_startGC rings the bell at the start of each collection. */
static bool rings_the_bell(struct binary *binary, uint64_t entry,
			   const struct routine *other __attribute__((unused)))
{
	const struct routine *callee = routine_at(binary, entry);

	if (!callee)
		return false;
	VECTOR_FOREACH(instruction, &callee->code)
		if (same_string(string_taken(callee, instruction), "\a"))
			return true;
	return false;
}

/* It only reads the clock that times collections, and stores the reading. */
static bool is_a_stopwatch(struct binary *binary, uint64_t entry,
			   const struct routine *start)
{
	const struct routine *callee = routine_at(binary, entry);
	int calls = 0, readings = 0;

	if (!callee || callee->code.count > LONGEST_STOPWATCH ||
	    !only_callee(callee, is_called_by, start))
		return false;
	VECTOR_FOREACH(instruction, &callee->code) {
		calls += instruction->flow == FLOW_CALL;
		readings += stores_call_result(callee, instruction);
	}
	return calls == 1 && readings == 1;
}

static bool only_reads(const struct routine *routine, uint64_t variable)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->stores &&
		    ghc_variable(routine, instruction) == variable)
			return false;
	return ghc_touches(routine, variable);
}

/* The variable that holds its reading of the clock, if it stores no more. */
static uint64_t only_reading(const struct routine *timer)
{
	uint64_t variable = 0;
	int stores = 0;

	VECTOR_FOREACH(instruction, &timer->code) {
		stores += instruction->stores;
		if (stores_call_result(timer, instruction))
			variable = ghc_variable(timer, instruction);
	}
	return stores == 1 ? variable : 0;
}

/* Of the routines that read the clock, the start of the nonmoving sync only
 * stores the reading, and the end subtracts it. From 9.0 the end also prints
 * it. Says whether there is exactly one such pair. */
static bool find_timed_pair(const struct ghc *ghc, const struct routine *clock,
			    const struct routine **start,
			    const struct routine **end)
{
	const struct routine *printer =
		only_user_of_string(ghc->binary, "# sync %6.3f");
	routine_list timers = { 0 };
	bool complete =
		clock && routines_calling(ghc->binary, clock->entry, &timers);
	int pairs = 0;

	VECTOR_FOREACH(first, &timers) {
		uint64_t reading = only_reading(*first);

		VECTOR_FOREACH(second, &timers) {
			if (!only_reads(*second, reading) ||
			    (printer && *second != printer))
				continue;
			*start = *first;
			*end = *second;
			pairs++;
		}
	}
	VECTOR_FREE(&timers);
	return complete && pairs == 1;
}

/* The kernel emulates a call, and at one the arguments are all in place. */
static int add_calls(const struct ghc *ghc, const struct routine *caller,
		     const struct routine *callee, union cookie cookie)
{
	int calls = 0;

	VECTOR_FOREACH(instruction, &caller->code) {
		if (!is_call_to(caller, instruction, callee->entry))
			continue;
		if (plan_add_site(ghc->plan, ghc->binary, instruction, cookie,
				  ghc->problem))
			return -1;
		calls++;
	}
	return calls ? 0 :
		       FAIL(ghc->problem,
			    "the collector does not call its statistics");
}

static int find_nonmoving_sync(const struct ghc *ghc,
			       const struct routine *clock)
{
	const struct routine *start =
		ghc_named(ghc, "stat_startNonmovingGcSync");
	const struct routine *end = ghc_named(ghc, "stat_endNonmovingGcSync");
	bool found =
		(start && end) || find_timed_pair(ghc, clock, &start, &end);

	if (found && can_be_called(start) && can_be_called(end))
		return plan_add_entry(ghc->plan, start, GHC_NONMOVING_START, ghc->problem) ?:
			       plan_add_entry(ghc->plan, end, GHC_NONMOVING_END,
					      ghc->problem);
	ghc->plan->limitations |= 1U << GHC_LACKS_NONMOVING_SYNC;
	return 0;
}

static int find_syncs(const struct ghc *ghc, const struct routine *start)
{
	const struct routine *sync =
		ghc_named(ghc, "stat_startGCSync") ?:
			only_callee(ghc->requester, is_a_stopwatch, start);

	if (!sync || !can_be_called(sync))
		ghc->plan->limitations |= 1U << GHC_LACKS_SYNC;
	else if (plan_add_entry(ghc->plan, sync, GHC_SYNC, ghc->problem))
		return -1;
	return find_nonmoving_sync(ghc, only_callee(sync, is_called_by, start));
}

int ghc_find_pauses(struct ghc *ghc)
{
	const struct routine *end =
		ghc_named(ghc, "stat_endGC") ?:
			only_user_of_string(ghc->binary, "(Gen: %2d)");
	const struct routine *start;

	ghc->collector = only_caller(end);
	if (!end || !ghc->collector)
		return FAIL(ghc->problem,
			    "the end of a collection was not found");
	start = ghc_named(ghc, "stat_startGC") ?:
			only_callee(ghc->collector, rings_the_bell, NULL);
	if (!start)
		return FAIL(ghc->problem,
			    "the start of a collection was not found");
	ghc->requester = only_caller(ghc->collector);
	if (add_calls(ghc, ghc->collector, start, site_role(GHC_START)) ||
	    add_calls(ghc, ghc->collector, end,
		      argument_number(ghc->binary, GHC_END, THREADS_ARGUMENT)))
		return -1;
	return ghc->layout.threaded ? find_syncs(ghc, start) : 0;
}
