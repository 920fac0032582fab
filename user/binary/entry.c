#include "binary/entry.h"

#include <string.h>

#include "binary/flow.h"
#include "binary/frame_state.h"
#include "binary/references.h"

/* Code that also jumps past the entry, or that the routine jumps back into, is
 * the function that the routine was split off. */
static bool is_called_from(const struct routine *routine,
			   const struct function *caller)
{
	return function_calls(routine->binary, caller, routine->entry) &&
	       !routine_has_part(routine, caller) &&
	       !function_jumps_inside(routine->binary, caller,
				      routine->parts.items[0]);
}

/* Callers tend to be near, so the search goes outwards. */
static bool has_a_caller(const struct routine *routine)
{
	const struct function *all = routine->binary->functions.items;
	size_t count = routine->binary->functions.count;
	size_t own = (size_t)(routine->parts.items[0] - all);

	for (size_t away = 1; away < count; away++)
		if ((away <= own &&
		     is_called_from(routine, &all[own - away])) ||
		    (own + away < count &&
		     is_called_from(routine, &all[own + away])))
			return true;
	return false;
}

static bool is_in_a_symbol(const struct binary *binary, const uint8_t *place)
{
	return (uintptr_t)place - (uintptr_t)binary->exported.symbols <
	       binary->exported.count * sizeof(Elf64_Sym);
}

/* As a pointer, or in the relocation that will make one. */
static bool is_among_the_data(const struct binary *binary, uint64_t address)
{
	VECTOR_FOREACH(segment, &binary->segments) {
		const uint8_t *at = binary->bytes + segment->offset;
		const uint8_t *end = at + segment->size;

		while ((at = memmem(at, (size_t)(end - at), &address,
				    sizeof(address))))
			if (!is_in_a_symbol(binary, at++))
				return true;
	}
	return false;
}

static bool is_taken_by_code(struct binary *binary, uint64_t address)
{
	function_list users = { 0 };
	bool found;

	functions_that_may_use_address(binary, address, &users);
	found = users.count;
	VECTOR_FREE(&users);
	return found;
}

bool is_used_in_its_file(const struct routine *routine)
{
	return routine_has_part(routine, &routine->given) ||
	       binary_links_to(routine->binary, routine->entry) ||
	       has_a_caller(routine) ||
	       is_among_the_data(routine->binary, routine->entry) ||
	       is_taken_by_code(routine->binary, routine->entry);
}

bool can_be_called(const struct routine *routine)
{
	return binary_exports(routine->binary, routine->entry) ||
	       is_used_in_its_file(routine);
}

static bool jumps_into_a_function(const struct routine *routine)
{
	for (size_t i = 1; i < routine->parts.count; i++)
		if (frame_at_start(routine->binary, routine->parts.items[i]) ==
		    FRAME_EMPTY)
			return true;
	return false;
}

static bool never_ends(const struct routine *routine)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->flow == FLOW_RETURN ||
		    routine_leaves_by(routine, instruction))
			return false;
	return true;
}

/* Blocks that none of its own jumps can reach. */
static bool has_other_entries(const struct routine *routine)
{
	instruction_list unreached = { 0 };
	bool found;

	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->flow == FLOW_JUMP &&
		    !direct_destination(instruction))
			return false;
	add_table_cases(routine, &unreached);
	found = unreached.count;
	VECTOR_FREE(&unreached);
	return found;
}

/* A fragment that is entered before its function's prologue has an empty frame
 * too. If it shows none of these signs, it does act as a function that is
 * tail-called. */
static bool may_be_a_fragment(const struct routine *routine)
{
	return jumps_into_a_function(routine) || never_ends(routine) ||
	       has_other_entries(routine);
}

/* The search for calls reads the whole file, so it comes last. */
bool is_a_fragment(struct binary *binary, const struct function *function)
{
	const struct routine *routine = routine_at(binary, function->start);

	if (!routine)
		return frame_at_start(binary, function) == FRAME_SET_UP;
	return may_be_a_fragment(routine) && !can_be_called(routine);
}
