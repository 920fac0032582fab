/* Finds where a collection's list of garbage is complete, for --garbage. There
 * the collector tests whether gc.DEBUG_COLLECTABLE asks it to print the list.
 */
#include "binary/search.h"
#include "runtimes/python/python.h"

/* The linker may keep it only as the end of "uncollectable". */
#define LABEL "collectable"
#define MAX_COPIES_OF_LABEL 16
#define DEBUG_COLLECTABLE 2
/* From the test to the branch, and from there to the label's use. */
#define MAX_STEPS_TO_BRANCH 4
#define MAX_STEPS_TO_LABEL 24

static bool takes_the_label(const struct routine *routine,
			    const struct instruction *instruction)
{
	return same_string(string_taken(routine, instruction), LABEL);
}

static bool tests_the_flag(const struct routine *routine,
			   const struct instruction *instruction)
{
	struct condition condition;

	return branch_condition(routine, instruction, &condition) &&
	       condition.is_mask && condition.constant == DEBUG_COLLECTABLE;
}

static const struct instruction *following(
	const struct routine *routine, const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP ?
		       routine_target(routine, instruction) :
		       routine_next(routine, instruction);
}

/* The loop that prints the list comes to the label before any call. */
static bool leads_to_the_label(const struct routine *routine,
			       const struct instruction *at)
{
	for (int steps = 0; at && steps < MAX_STEPS_TO_LABEL; steps++) {
		if (takes_the_label(routine, at))
			return true;
		if (at->flow == FLOW_CALL || at->flow == FLOW_RETURN ||
		    tests_the_flag(routine, at))
			break;
		if (at->flow == FLOW_BRANCH) {
			const struct instruction *taken =
				routine_target(routine, at);

			for (int more = steps;
			     taken && more < MAX_STEPS_TO_LABEL &&
			     taken->flow != FLOW_CALL;
			     more++, taken = following(routine, taken))
				if (takes_the_label(routine, taken))
					return true;
		}
		at = following(routine, at);
	}
	return false;
}

static const struct instruction *branch_after(const struct routine *routine,
					      const struct instruction *at)
{
	for (int steps = 0; at && steps < MAX_STEPS_TO_BRANCH; steps++) {
		if (at->flow == FLOW_BRANCH)
			return at;
		at = following(routine, at);
	}
	return NULL;
}

static int add_sites_in(const struct routine *routine, struct plan *plan)
{
	struct problem ignored;
	int added = 0;

	VECTOR_FOREACH(instruction, &routine->code) {
		const struct instruction *branch =
			tests_the_flag(routine, instruction) ?
				branch_after(routine, instruction) :
				NULL;

		if (branch &&
		    (leads_to_the_label(routine, following(routine, branch)) ||
		     leads_to_the_label(routine,
					routine_target(routine, branch))))
			added += !plan_add_site(plan, routine->binary, branch,
						site_role(PYTHON_GARBAGE),
						&ignored);
	}
	return added;
}

bool python_plan_garbage(struct binary *binary, struct plan *plan)
{
	routine_list users = { 0 };
	uint64_t label = 0;
	int added = 0;

	for (int copies = 0;
	     copies < MAX_COPIES_OF_LABEL &&
	     (label = binary_find_text(binary, LABEL, false, label));) {
		if (!same_string(binary_string(binary, label), LABEL))
			continue;
		routines_using_address(binary, label, &users);
		copies++;
	}
	VECTOR_FOREACH(user, &users)
		added += add_sites_in(*user, plan);
	VECTOR_FREE(&users);
	return added;
}
