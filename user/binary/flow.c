#include "binary/flow.h"

#include <string.h>

#include "binary/unwind.h"

/* Functions that only report and die are small, and larger ones are slow to
 * decode. Taking one for a function that returns can only cause a refusal. */
#define LARGEST_FATAL_FUNCTION 600
#define FARTHEST_SLIDE 16

static bool is_among(const char *name, const char *const *names)
{
	for (; name && names && *names; names++)
		if (!strcmp(name, *names))
			return true;
	return false;
}

static bool can_leave(const struct routine *routine)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->operation == OP_RETURN ||
		    (instruction->operation == OP_JUMP &&
		     !routine_target(routine, instruction)) ||
		    routine_leaves_by(routine, instruction))
			return true;
	return false;
}

static bool never_returns(const struct walk *walk,
			  const struct instruction *call)
{
	static const char *const in_libc[] = {
		"abort",	 "exit",
		"_exit",	 "__stack_chk_fail",
		"__assert_fail", "__longjmp_chk",
		"longjmp",	 "_longjmp",
		"siglongjmp",	 NULL
	};
	struct reference callee = instruction_destination(walk->binary, call);
	const struct function *function =
		binary_function_at(walk->binary, callee.address);
	const struct routine *routine;

	if (is_among(callee.name, in_libc) ||
	    is_among(callee.name, walk->fatal_imports))
		return true;
	if (!function ||
	    function->end - function->start > LARGEST_FATAL_FUNCTION)
		return false;
	routine = routine_at(walk->binary, callee.address);
	return routine && !can_leave(routine);
}

static bool ends_a_block(const struct instruction *instruction)
{
	return instruction->operation == OP_JUMP ||
	       instruction->operation == OP_RETURN ||
	       instruction->operation == OP_TRAP;
}

/* A jump through a table: its cases are the blocks that nothing else
 * reaches. */
static void add_table_cases(const struct routine *routine,
			    instruction_list *pending)
{
	bool reached = true;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (instruction->is_target ||
		    instruction->address == routine->entry)
			reached = true;
		if (!reached && instruction->operation == OP_NOP)
			continue;
		if (!reached)
			VECTOR_PUSH(pending, instruction);
		reached = !ends_a_block(instruction);
	}
}

/* Says whether control leaves the routine here. */
static bool add_successors(const struct walk *walk,
			   const struct routine *routine,
			   const struct instruction *instruction,
			   instruction_list *pending)
{
	const struct instruction *next = routine_next(routine, instruction);
	const struct instruction *target = routine_target(routine, instruction);
	bool leaves = instruction->operation == OP_RETURN ||
		      routine_leaves_by(routine, instruction);

	if (target)
		VECTOR_PUSH(pending, target);
	else if (instruction->operation == OP_JUMP && !leaves)
		add_table_cases(routine, pending);
	if (next && !ends_a_block(instruction) &&
	    !(instruction->operation == OP_CALL &&
	      never_returns(walk, instruction)))
		VECTOR_PUSH(pending, next);
	return leaves;
}

bool walk_after(struct walk *walk, const struct routine *routine,
		const struct instruction *start)
{
	bool *seen = xcalloc(routine->code.count, sizeof(*seen));
	instruction_list pending = { 0 };
	bool leaves = add_successors(walk, routine, start, &pending);

	while (pending.count) {
		const struct instruction *instruction =
			pending.items[--pending.count];
		bool *was_seen = &seen[instruction - routine->code.items];

		if (!*was_seen && walk->visit(walk, routine, instruction))
			leaves |= add_successors(walk, routine, instruction,
						 &pending);
		*was_seen = true;
	}
	VECTOR_FREE(&pending);
	free(seen);
	return leaves;
}

static bool transfers_control(const struct instruction *instruction)
{
	return instruction->operation >= OP_CALL;
}

const struct instruction *cheap_site_from(const struct routine *routine,
					  const struct instruction *instruction,
					  uint32_t kept_registers)
{
	const struct instruction *site = instruction;

	for (int step = 0; step < FARTHEST_SLIDE; step++) {
		if (site->emulated)
			return site;
		if (transfers_control(site) ||
		    site->registers_written & kept_registers ||
		    (step && site->stores))
			break;
		site = routine_next(routine, site);
		if (!site || site->is_target)
			break;
	}
	return instruction;
}

const struct instruction *cheap_entry(const struct routine *routine)
{
	const struct instruction *entry =
		routine_instruction(routine, routine->entry);

	return entry->stores ?
		       entry :
		       cheap_site_from(routine, entry, ARGUMENT_REGISTERS);
}

/* It either falls through or ends the process, so it runs once per return. */
static bool is_stack_guard_check(const struct routine *routine,
				 const struct instruction *branch)
{
	const struct instruction *earlier = branch;

	if (branch->operation != OP_BRANCH || !branch->emulated)
		return false;
	for (int step = 0; step < 3 && !earlier->is_target; step++) {
		earlier = routine_previous(routine, earlier);
		if (!earlier || transfers_control(earlier))
			return false;
		if (earlier->reads_stack_guard)
			return true;
	}
	return false;
}

const struct instruction *cheap_exit(const struct routine *routine,
				     const struct instruction *ret)
{
	const struct instruction *site = ret;

	for (int step = 0; step < FARTHEST_SLIDE && !site->is_target; step++) {
		site = routine_previous(routine, site);
		if (site && is_stack_guard_check(routine, site))
			return site;
		if (!site || site->stores || transfers_control(site))
			break;
	}
	return ret;
}
