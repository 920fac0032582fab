/* GHC records no cause, but each has its own call of scheduleDoGC: several in
 * the scheduler's loop, one at exit, and one in each kind of performGC. */
#include "binary/search.h"
#include "runtimes/ghc/ghc.h"

#define MIN_IN_THE_LOOP 3

#define MAX_REQUEST_ARGUMENTS 6

struct request {
	const struct instruction *call;
	enum ghc_cause cause; /* With GHC_ALLOCATION, the handler decides. */
};

typedef VECTOR(struct request) request_list;

static bool is_request(const struct ghc *ghc, const struct routine *routine,
		       const struct instruction *instruction)
{
	return (instruction->flow == FLOW_CALL ||
		instruction->flow == FLOW_JUMP) &&
	       destination_of(routine, instruction).address ==
		       ghc->requester->entry;
}

/* A bit for each argument that is sure to be `true` at the call. The first is
 * the capability. */
static uint32_t true_arguments(const struct routine *routine,
			       const struct instruction *call)
{
	uint32_t truths = 0;
	int64_t value;

	for (int position = 1; position < MAX_REQUEST_ARGUMENTS; position++)
		if (call_argument(routine, call, position, &value) &&
		    value == 1)
			truths |= 1U << position;
	return truths;
}

static int requests_in(const struct ghc *ghc, const struct routine *routine)
{
	int count = 0;

	VECTOR_FOREACH(instruction, &routine->code)
		count += is_request(ghc, routine, instruction);
	return count;
}

/* Unlike performGC, it changes the scheduler's state. */
static bool is_the_exit(const struct ghc *ghc, const struct routine *routine)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (ghc_touches(ghc->requester,
				ghc_variable(routine, instruction)))
			return true;
	return false;
}

/* The exit forces a major collection, by the first argument that is `true`.
 * Which one that is depends on whether the compiler dropped an unused one. */
static int force_major_argument(const struct ghc *ghc,
				const struct routine *exit)
{
	VECTOR_FOREACH(call, &exit->code)
		if (is_request(ghc, exit, call) && true_arguments(exit, call))
			return __builtin_ctz(true_arguments(exit, call));
	return 0;
}

/* It is the first flag that scheduleDoGC reads, and it clears it later. */
static uint64_t census_flag(const struct routine *requester)
{
	struct access global;
	int64_t flag = 0;

	VECTOR_FOREACH(instruction, &requester->code) {
		if (!global_access(requester, instruction, &global))
			continue;
		if (!flag && global.is_move && global.reads && global.size == 1)
			flag = global.at;
		if (flag && global.writes && global.at == flag)
			return (uint64_t)flag;
	}
	return 0;
}

/* The loop forces a major collection when it is told to stop, and, with one
 * more flag, when it has nothing to run. Without threads that is a deadlock. */
static enum ghc_cause cause_in_loop(const struct ghc *ghc, uint32_t truths)
{
	uint32_t forced = 1U << ghc->force_major_argument;

	if (!(truths & forced))
		return GHC_ALLOCATION;
	if (truths == forced)
		return GHC_SHUTDOWN;
	return ghc->layout.threaded ? GHC_IDLE : GHC_DEADLOCK;
}

static void list_requests(const struct ghc *ghc, const struct routine *caller,
			  enum ghc_cause cause, request_list *requests)
{
	VECTOR_FOREACH(call, &caller->code) {
		struct request request = { call, cause };

		if (!is_request(ghc, caller, call))
			continue;
		if (!cause)
			request.cause = cause_in_loop(
				ghc, true_arguments(caller, call));
		VECTOR_PUSH(requests, request);
	}
}

/* Says whether there is one loop, one exit, and one request when idle. */
static bool sort_callers(struct ghc *ghc, const routine_list *callers,
			 request_list *requests)
{
	const struct routine *loop = NULL, *exit = NULL;
	int loops = 0, exits = 0, when_idle = 0;

	VECTOR_FOREACH(caller, callers) {
		if (requests_in(ghc, *caller) >= MIN_IN_THE_LOOP) {
			loop = *caller;
			loops++;
		} else if (is_the_exit(ghc, *caller)) {
			exit = *caller;
			exits++;
		} else {
			list_requests(ghc, *caller, GHC_EXPLICIT, requests);
		}
	}
	if (loops != 1 || exits != 1)
		return false;
	ghc->force_major_argument = force_major_argument(ghc, exit);
	ghc->layout.force_major_register =
		argument_number(ghc->binary, 0, ghc->force_major_argument).reg;
	ghc->layout.census_is_due = census_flag(ghc->requester);
	list_requests(ghc, exit, GHC_SHUTDOWN, requests);
	list_requests(ghc, loop, GHC_NO_CAUSE, requests);
	VECTOR_FOREACH(request, requests)
		when_idle += request->cause == GHC_IDLE ||
			     request->cause == GHC_DEADLOCK;
	return when_idle == 1 && ghc->layout.census_is_due;
}

static union cookie cookie_for(const struct request *request)
{
	if (request->cause == GHC_ALLOCATION)
		return site_role(GHC_SCHEDULED);
	return argument_constant(GHC_REQUEST, (int32_t)request->cause);
}

int ghc_find_causes(struct ghc *ghc)
{
	routine_list callers = { 0 };
	request_list requests = { 0 };
	int result = 0;

	if (ghc->requester &&
	    routines_calling(ghc->binary, ghc->requester->entry, &callers) &&
	    sort_callers(ghc, &callers, &requests)) {
		for (size_t i = 0; i < requests.count && !result; i++)
			result = plan_add_site(
				ghc->plan, ghc->binary, requests.items[i].call,
				cookie_for(&requests.items[i]), ghc->problem);
	} else {
		ghc->plan->limitations |= 1U << GHC_LACKS_CAUSES;
	}
	VECTOR_FREE(&callers);
	VECTOR_FREE(&requests);
	return result ?:
			plan_pass_global(ghc->plan, ghc->binary, GHC_SCHEDULED,
					 0, ghc->problem);
}
