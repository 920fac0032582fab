#include "binary/search.h"

#include "binary/unwind.h"

/* A fragment can be reached by way of another. */
#define DEEPEST_FRAGMENT 3
/* Far more than any real file has. It keeps a hostile one quick. */
#define MAX_CANDIDATES 64

typedef VECTOR(const struct function *) function_list;

struct wanted {
	bool is_constant;
	enum reference_kind kind;
	uint64_t low;
	uint64_t high;
};

static bool may_hold(const struct binary *binary,
		     const struct function *function,
		     const struct wanted *wanted)
{
	const struct segment *segment =
		binary_segment_at(binary, function->start);
	const uint8_t *code = binary->bytes + segment->offset;
	size_t from = function->start - segment->address;
	size_t end = function->end - segment->address;

	if (wanted->is_constant)
		return code_next_constant(code, end, from,
					  (uint32_t)wanted->low) < end;
	return code_next_reference(code, end, from, segment->address,
				   wanted->kind, wanted->low,
				   wanted->high) < end;
}

/* Only code with unwind records is read. Of a Haskell program's, that can be
 * under a hundredth. */
static void find_candidates(struct binary *binary, const struct wanted *wanted,
			    function_list *candidates)
{
	binary_read_functions(binary);
	VECTOR_FOREACH(function, &binary->functions)
		if (may_hold(binary, function, wanted))
			VECTOR_PUSH(candidates, function);
}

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

		if (!part->fragment)
			continue;
		searches++;
		find_candidates(binary,
				&(struct wanted){ false, REFERENCE_JUMP,
						  part->start, part->end },
				&parents);
		VECTOR_FOREACH(parent, &parents)
			if (family->count < MAX_CANDIDATES &&
			    !is_listed(family, *parent))
				VECTOR_PUSH(family, *parent);
		VECTOR_FREE(&parents);
	}
}

static bool has_part(const struct routine *routine,
		     const struct function *function)
{
	VECTOR_FOREACH(part, &routine->parts)
		if (*part == function)
			return true;
	return false;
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
		const struct routine *routine =
			routine_at(binary, (*member)->start);

		if (routine && has_part(routine, function))
			routine_list_add(found, routine);
		complete &= routine || (*member)->fragment;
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

	find_candidates(
		binary,
		&(struct wanted){ false, REFERENCE_DATA, address, address + 1 },
		&candidates);
	if (binary->fixed_address)
		find_candidates(
			binary,
			&(struct wanted){ .is_constant = true, .low = address },
			&candidates);
	return add_confirmed(binary, &candidates, routine_mentions, address,
			     found);
}

static bool calls_directly(const struct routine *routine, uint64_t entry)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if ((instruction->operation == OP_CALL ||
		     instruction->operation == OP_JUMP) &&
		    instruction->first.kind == OPERAND_CONSTANT &&
		    (uint64_t)instruction->first.value == entry)
			return routine->entry != entry;
	return false;
}

bool routines_calling(struct binary *binary, uint64_t entry,
		      routine_list *found)
{
	function_list candidates = { 0 };

	find_candidates(
		binary,
		&(struct wanted){ false, REFERENCE_CALL, entry, entry + 1 },
		&candidates);
	return add_confirmed(binary, &candidates, calls_directly, entry, found);
}

bool function_may_use(struct binary *binary, uint64_t address,
		      uint32_t constant)
{
	const struct function *function = binary_function_at(binary, address);
	size_t size = function ? function->end - function->start : 0;

	return function &&
	       code_next_constant(binary_bytes(binary, function->start, size),
				  size, 0, constant) < size;
}

void routines_using_constants(struct binary *binary, uint32_t one,
			      uint32_t other, routine_list *found)
{
	function_list with_one = { 0 }, with_both = { 0 };

	find_candidates(binary,
			&(struct wanted){ .is_constant = true, .low = one },
			&with_one);
	VECTOR_FOREACH(function, &with_one)
		if (function_may_use(binary, (*function)->start, other))
			VECTOR_PUSH(&with_both, *function);
	VECTOR_FREE(&with_one);
	add_confirmed(binary, &with_both, routine_mentions, one, found);
}

void routine_callees(struct binary *binary, const struct routine *routine,
		     address_list *callees)
{
	VECTOR_FOREACH(instruction, &routine->code) {
		uint64_t address;

		if (instruction->operation != OP_CALL &&
		    !routine_leaves_by(routine, instruction))
			continue;
		address = instruction_destination(binary, instruction).address;
		if (address && !address_list_has(callees, address))
			VECTOR_PUSH(callees, address);
	}
}
