#include "binary/search.h"

#include "binary/entry.h"
#include "binary/query.h"
#include "binary/references.h"
#include "binary/unwind.h"

/* A fragment can be reached by way of another. */
#define DEEPEST_FRAGMENT 3
/* Far more than any real file has. It keeps a hostile one quick. */
#define MAX_CANDIDATES 64
#define LONGEST_FORMAT 256

static bool is_listed(const function_list *list,
		      const struct function *function)
{
	VECTOR_FOREACH(known, list)
		if (*known == function)
			return true;
	return false;
}

/* Adds to the list the functions that jump into the fragments on it. */
static void add_parents(struct binary *binary, function_list *family)
{
	int searches = 0;

	for (size_t i = 0; i < family->count && searches < DEEPEST_FRAGMENT;
	     i++) {
		const struct function *part = family->items[i];
		function_list parents = { 0 };

		if (!is_a_fragment(binary, part))
			continue;
		searches++;
		functions_that_may_jump_into(binary, part, &parents);
		VECTOR_FOREACH(parent, &parents)
			if (family->count < MAX_CANDIDATES &&
			    !is_listed(family, *parent))
				VECTOR_PUSH(family, *parent);
		VECTOR_FREE(&parents);
	}
}

bool routines_containing(struct binary *binary, uint64_t address,
			 routine_list *found)
{
	const struct function *function = binary_function_at(binary, address);
	function_list family = { 0 };
	bool complete = true;

	if (!function)
		return false;
	VECTOR_PUSH(&family, function);
	add_parents(binary, &family);
	VECTOR_FOREACH(member, &family) {
		const struct routine *routine;

		if (is_a_fragment(binary, *member))
			continue;
		routine = routine_at(binary, (*member)->start);
		if (routine && routine_has_part(routine, function))
			routine_list_add(found, routine);
		complete &= routine != NULL;
	}
	VECTOR_FREE(&family);
	return complete;
}

typedef bool routine_test_fn(const struct routine *routine, uint64_t value);

/* Frees the candidates. */
static bool add_confirmed(struct binary *binary, function_list *candidates,
			  routine_test_fn *test, uint64_t value,
			  routine_list *found)
{
	bool complete = candidates->count <= MAX_CANDIDATES;
	routine_list routines = { 0 };

	for (size_t i = 0; i < candidates->count && i < MAX_CANDIDATES; i++)
		complete &= routines_containing(
			binary, candidates->items[i]->start, &routines);
	VECTOR_FOREACH(routine, &routines)
		if (test(*routine, value))
			routine_list_add(found, *routine);
	VECTOR_FREE(&routines);
	VECTOR_FREE(candidates);
	return complete;
}

bool routines_using_address(struct binary *binary, uint64_t address,
			    routine_list *found)
{
	function_list candidates = { 0 };

	functions_that_may_use_address(binary, address, &candidates);
	return add_confirmed(binary, &candidates, routine_mentions, address,
			     found);
}

static bool calls_directly(const struct routine *routine, uint64_t entry)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (direct_destination(instruction) == entry)
			return routine->entry != entry;
	return false;
}

bool routines_calling(struct binary *binary, uint64_t entry,
		      routine_list *found)
{
	function_list candidates = { 0 };

	functions_that_may_call(binary, entry, &candidates);
	return add_confirmed(binary, &candidates, calls_directly, entry, found);
}

bool function_may_use(struct binary *binary, uint64_t address,
		      uint32_t constant)
{
	const struct function *function = binary_function_at(binary, address);

	return function && function_may_hold(binary, function, constant);
}

void routines_using_constants(struct binary *binary, uint32_t one,
			      uint32_t other, routine_list *found)
{
	function_list with_one = { 0 }, with_both = { 0 };

	functions_that_may_hold(binary, one, &with_one);
	VECTOR_FOREACH(function, &with_one)
		if (function_may_hold(binary, *function, other))
			VECTOR_PUSH(&with_both, *function);
	VECTOR_FREE(&with_one);
	add_confirmed(binary, &with_both, routine_mentions, one, found);
}

void routine_callees(const struct routine *routine, address_list *callees)
{
	VECTOR_FOREACH(instruction, &routine->code) {
		uint64_t address;

		/* A jump through a register that holds a slot of the GOT is a
		 * tail call. Any other has no destination. */
		if (instruction->flow != FLOW_CALL &&
		    !goes_through_a_register(instruction) &&
		    !routine_leaves_by(routine, instruction))
			continue;
		address = destination_of(routine, instruction).address;
		if (address && !address_list_has(callees, address))
			VECTOR_PUSH(callees, address);
	}
}

bool routine_calls(const struct routine *routine, uint64_t entry)
{
	address_list callees = { 0 };
	bool found;

	if (routine)
		routine_callees(routine, &callees);
	found = address_list_has(&callees, entry);
	VECTOR_FREE(&callees);
	return found;
}

const struct routine *only_one(routine_list *list, bool complete)
{
	const struct routine *routine =
		complete && list->count == 1 ? list->items[0] : NULL;

	VECTOR_FREE(list);
	return routine;
}

/* The text may be only the end of a format. Where it is a whole string, the
 * linker may still have made it the end of another. */
const struct routine *only_user_of_string(struct binary *binary,
					  const char *text)
{
	uint64_t found = binary_find_text(binary, text, false, 0);
	uint64_t start = found;
	routine_list users = { 0 };
	const uint8_t *before;
	bool complete;

	if (!found)
		return NULL;
	while (found - start < LONGEST_FORMAT &&
	       (before = binary_bytes(binary, start - 1, 1)) && *before)
		start--;
	complete = routines_using_address(binary, start, &users);
	if (complete && !users.count && start != found)
		complete = routines_using_address(binary, found, &users);
	return only_one(&users, complete);
}

const struct routine *only_caller(const struct routine *callee)
{
	routine_list callers = { 0 };

	return only_one(&callers,
			callee && routines_calling(callee->binary,
						   callee->entry, &callers));
}

const struct routine *only_callee(const struct routine *caller,
				  callee_test_fn *test,
				  const struct routine *other)
{
	address_list callees = { 0 };
	uint64_t found = 0;
	int count = 0;

	if (!caller)
		return NULL;
	routine_callees(caller, &callees);
	VECTOR_FOREACH(callee, &callees) {
		if (test && !test(caller->binary, *callee, other))
			continue;
		found = *callee;
		count++;
	}
	VECTOR_FREE(&callees);
	return count == 1 ? routine_at(caller->binary, found) : NULL;
}

bool is_called_by(struct binary *binary __attribute__((unused)),
		  uint64_t callee, const struct routine *caller)
{
	return routine_calls(caller, callee);
}
