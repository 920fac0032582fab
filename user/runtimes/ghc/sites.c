/* Finds where GHC's pauses begin and end: the functions of its statistics, by
 * their symbols or else by the strings that they print. */
#include <string.h>

#include "binary/flow.h"
#include "binary/search.h"
#include "runtimes/ghc/ghc.h"

#define LONGEST_FORMAT 256
#define LONGEST_STOPWATCH 24 /* In instructions. */

typedef bool callee_test_fn(const struct ghc *ghc, const struct routine *callee,
			    const struct routine *other);

/* Frees the list. */
static const struct routine *only_one(routine_list *list)
{
	const struct routine *routine =
		list->count == 1 ? list->items[0] : NULL;

	VECTOR_FREE(list);
	return routine;
}

/* The text may be only the end of a format. Where it is a whole string, the
 * linker may still have made it the end of another. */
const struct routine *ghc_user_of(struct binary *binary, const char *text)
{
	uint64_t found = binary_find_text(binary, text, false, 0);
	uint64_t start = found;
	routine_list users = { 0 };
	const uint8_t *before;

	if (!found)
		return NULL;
	while (found - start < LONGEST_FORMAT &&
	       (before = binary_bytes(binary, start - 1, 1)) && *before)
		start--;
	routines_using_address(binary, start, &users);
	if (!users.count && start != found)
		routines_using_address(binary, found, &users);
	return only_one(&users);
}

uint64_t ghc_variable(const struct operand *operand)
{
	return operand->kind == OPERAND_MEMORY &&
			       operand->reg == REGISTER_NONE ?
		       (uint64_t)operand->value :
		       0;
}

const char *ghc_string_in(const struct binary *binary,
			  const struct instruction *instruction)
{
	const struct operand *source = &instruction->second;

	if (instruction->operation == OP_ADDRESS)
		return binary_string(binary, ghc_variable(source));
	if (instruction->operation == OP_MOVE && binary->fixed_address &&
	    source->kind == OPERAND_CONSTANT)
		return binary_string(binary, (uint64_t)source->value);
	return NULL;
}

bool ghc_touches(const struct routine *routine, uint64_t variable)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (ghc_variable(&instruction->first) == variable ||
		    ghc_variable(&instruction->second) == variable)
			return variable;
	return false;
}

bool ghc_is_call_to(struct binary *binary,
		    const struct instruction *instruction, uint64_t callee)
{
	return callee && instruction->operation == OP_CALL &&
	       instruction_destination(binary, instruction).address == callee;
}

union cookie ghc_site_with_bias(int role, const struct instruction *site)
{
	return site_with_register(role, REGISTER_PROGRAM_COUNTER,
				  (int32_t)-site->address);
}

const struct routine *ghc_named(const struct ghc *ghc, const char *name)
{
	return routine_named(ghc->binary, name);
}

static const struct routine *only_caller(const struct ghc *ghc,
					 const struct routine *callee)
{
	routine_list callers = { 0 };

	if (callee)
		routines_calling(ghc->binary, callee->entry, &callers);
	return only_one(&callers);
}

static const struct routine *only_callee(const struct ghc *ghc,
					 const struct routine *caller,
					 callee_test_fn *test,
					 const struct routine *other)
{
	address_list callees = { 0 };
	routine_list passed = { 0 };

	if (caller)
		routine_callees(ghc->binary, caller, &callees);
	VECTOR_FOREACH(address, &callees) {
		const struct routine *callee =
			routine_at(ghc->binary, *address);

		if (callee && test(ghc, callee, other))
			routine_list_add(&passed, callee);
	}
	VECTOR_FREE(&callees);
	return only_one(&passed);
}

/* +RTS -B rings it at the start of each collection. */
static bool rings_the_bell(const struct ghc *ghc, const struct routine *callee,
			   const struct routine *other __attribute__((unused)))
{
	VECTOR_FOREACH(instruction, &callee->code) {
		const char *text = ghc_string_in(ghc->binary, instruction);

		if (text && !strcmp(text, "\a"))
			return true;
	}
	return false;
}

static bool is_called_by(const struct ghc *ghc, const struct routine *callee,
			 const struct routine *caller)
{
	VECTOR_FOREACH(instruction, &caller->code)
		if (ghc_is_call_to(ghc->binary, instruction, callee->entry))
			return true;
	return false;
}

static bool stores_a_result(const struct instruction *instruction)
{
	return instruction->operation == OP_MOVE && instruction->stores &&
	       instruction->second.kind == OPERAND_REGISTER &&
	       instruction->second.reg == REGISTER_RESULT;
}

/* It only reads the clock that times collections, and stores the reading. */
static bool is_a_stopwatch(const struct ghc *ghc, const struct routine *callee,
			   const struct routine *start)
{
	int calls = 0, readings = 0;

	if (callee->code.count > LONGEST_STOPWATCH ||
	    !only_callee(ghc, callee, is_called_by, start))
		return false;
	VECTOR_FOREACH(instruction, &callee->code) {
		calls += instruction->operation == OP_CALL;
		readings += stores_a_result(instruction);
	}
	return calls == 1 && readings == 1;
}

static bool only_reads(const struct routine *routine, uint64_t variable)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (ghc_variable(&instruction->first) == variable)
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
		if (stores_a_result(instruction))
			variable = ghc_variable(&instruction->first);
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
		ghc_user_of(ghc->binary, "# sync %6.3f");
	routine_list timers = { 0 };
	int pairs = 0;

	if (clock)
		routines_calling(ghc->binary, clock->entry, &timers);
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
	return pairs == 1;
}

/* The kernel emulates a call, and at one the arguments are all in place. */
static int add_calls(const struct ghc *ghc, const struct routine *caller,
		     const struct routine *callee, union cookie cookie)
{
	if (!is_called_by(ghc, callee, caller))
		return FAIL(ghc->problem,
			    "the collector does not call its statistics");
	VECTOR_FOREACH(instruction, &caller->code)
		if (ghc_is_call_to(ghc->binary, instruction, callee->entry) &&
		    plan_add_site(ghc->plan, ghc->binary, instruction, cookie,
				  ghc->problem))
			return -1;
	return 0;
}

static int add_entry(const struct ghc *ghc, const struct routine *routine,
		     int role)
{
	return plan_add_site(ghc->plan, ghc->binary, cheap_entry(routine),
			     site_role(role), ghc->problem);
}

static int find_nonmoving_sync(const struct ghc *ghc,
			       const struct routine *clock)
{
	const struct routine *start =
		ghc_named(ghc, "stat_startNonmovingGcSync");
	const struct routine *end = ghc_named(ghc, "stat_endNonmovingGcSync");

	if ((start && end) || find_timed_pair(ghc, clock, &start, &end))
		return add_entry(ghc, start, GHC_NONMOVING_START) ?:
			       add_entry(ghc, end, GHC_NONMOVING_END);
	ghc->plan->limitations |= 1U << GHC_LACKS_NONMOVING_SYNC;
	return 0;
}

static int find_syncs(const struct ghc *ghc, const struct routine *start)
{
	const struct routine *sync =
		ghc_named(ghc, "stat_startGCSync") ?:
			only_callee(ghc, ghc->requester, is_a_stopwatch, start);

	if (!sync)
		ghc->plan->limitations |= 1U << GHC_LACKS_SYNC;
	else if (add_entry(ghc, sync, GHC_SYNC))
		return -1;
	return find_nonmoving_sync(ghc,
				   only_callee(ghc, sync, is_called_by, start));
}

int ghc_find_pauses(struct ghc *ghc)
{
	const struct routine *end =
		ghc_named(ghc, "stat_endGC") ?:
			ghc_user_of(ghc->binary, "(Gen: %2d)");
	const struct routine *start;
	/* The seventh argument is the number of threads that collected. */
	union cookie with_threads =
		site_with_register(GHC_END, REGISTER_STACK, 0);

	with_threads.kind = ARGUMENT_MEMORY;
	ghc->collector = only_caller(ghc, end);
	if (!end || !ghc->collector)
		return FAIL(ghc->problem,
			    "the end of a collection was not found");
	start = ghc_named(ghc, "stat_startGC") ?:
			only_callee(ghc, ghc->collector, rings_the_bell, NULL);
	if (!start)
		return FAIL(ghc->problem,
			    "the start of a collection was not found");
	ghc->requester = only_caller(ghc, ghc->collector);
	if (add_calls(ghc, ghc->collector, start, site_role(GHC_START)) ||
	    add_calls(ghc, ghc->collector, end, with_threads))
		return -1;
	return ghc->layout.threaded ? find_syncs(ghc, start) : 0;
}
