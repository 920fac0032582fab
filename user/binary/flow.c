#include "binary/flow.h"

#include <string.h>

#include "binary/query.h"
#include "binary/unwind.h"
#include "binary/values.h"

/* Functions that only report and die are small, and larger ones are slow to
 * decode. Taking one for a function that returns can only cause a refusal. */
#define LARGEST_FATAL_FUNCTION 600
#define FARTHEST_SLIDE 16
#define LONGEST_TAIL 64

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
		if (instruction->flow == FLOW_RETURN ||
		    (instruction->flow == FLOW_JUMP &&
		     !routine_target(routine, instruction)) ||
		    routine_leaves_by(routine, instruction))
			return true;
	return false;
}

static bool never_returns(const struct walk *walk, const struct routine *caller,
			  const struct instruction *call)
{
	static const char *const in_libc[] = {
		"abort",	 "exit",
		"_exit",	 "__stack_chk_fail",
		"__assert_fail", "__longjmp_chk",
		"longjmp",	 "_longjmp",
		"siglongjmp",	 NULL
	};
	struct reference callee = destination_of(caller, call);
	const struct function *function =
		binary_function_at(caller->binary, callee.address);
	const struct routine *routine;

	if (is_among(callee.name, in_libc) ||
	    is_among(callee.name, walk->fatal_imports))
		return true;
	if (!function ||
	    function->end - function->start > LARGEST_FATAL_FUNCTION)
		return false;
	routine = routine_at(caller->binary, callee.address);
	return routine && !can_leave(routine);
}

bool call_never_returns(const struct routine *routine,
			const struct instruction *call)
{
	return never_returns(&(struct walk){ 0 }, routine, call);
}

bool ends_a_block(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP ||
	       instruction->flow == FLOW_RETURN ||
	       instruction->flow == FLOW_TRAP;
}

void add_table_cases(const struct routine *routine, instruction_list *cases)
{
	bool reached = true;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (instruction->is_target ||
		    instruction->address == routine->entry)
			reached = true;
		if (!reached && instruction->flow == FLOW_NOP)
			continue;
		if (!reached)
			VECTOR_PUSH(cases, instruction);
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
	bool leaves = instruction->flow == FLOW_RETURN ||
		      routine_leaves_by(routine, instruction);

	if (target)
		VECTOR_PUSH(pending, target);
	else if (instruction->flow == FLOW_JUMP && !leaves)
		add_table_cases(routine, pending);
	if (next && !ends_a_block(instruction) &&
	    !(instruction->flow == FLOW_CALL &&
	      never_returns(walk, routine, instruction)))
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

const struct instruction *only_way_to(const struct routine *routine,
				      const struct instruction *instruction)
{
	const struct instruction *way = routine_previous(routine, instruction);

	/* Padding between blocks leads nowhere. */
	while (way && way->flow == FLOW_NOP && !way->is_target)
		way = routine_previous(routine, way);
	if (way && ends_a_block(way))
		way = NULL;
	if (!instruction->is_target)
		return way;
	VECTOR_FOREACH(from, &routine->code) {
		if (routine_target(routine, from) != instruction)
			continue;
		if (way && way->flow != FLOW_CALL)
			return NULL;
		way = from;
	}
	return way;
}

static const struct instruction *slide(const struct routine *routine,
				       const struct instruction *instruction,
				       uint64_t kept_registers)
{
	const struct instruction *site = instruction;

	for (int step = 0; step < FARTHEST_SLIDE; step++) {
		if (site->probe_cost == PROBE_EMULATED)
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

const struct instruction *cheap_site_from(const struct routine *routine,
					  const struct instruction *instruction)
{
	return slide(routine, instruction, 0);
}

const struct instruction *cheap_site_with_base(
	const struct routine *routine, const struct instruction *instruction)
{
	return slide(routine, instruction,
		     REGISTER_BIT(memory_operand(instruction)->reg));
}

const struct instruction *cheap_entry(const struct routine *routine)
{
	const struct convention *c = &routine->binary->arch->c;
	const struct instruction *entry =
		routine_instruction(routine, routine->entry);
	uint64_t arguments = 0;

	for (int i = 0; i < c->argument_count; i++)
		arguments |= REGISTER_BIT(c->arguments[i]);
	return entry->stores ? entry : slide(routine, entry, arguments);
}

/* The instructions between a branch and a return, while it is being checked. */
struct tail {
	struct walk walk;
	const struct instruction *branch;
	const struct instruction *ret;
	instruction_list members;
	bool is_quiet; /* It only returns or dies, and changes no memory. */
};

static bool visit_tail(struct walk *walk, const struct routine *routine,
		       const struct instruction *instruction)
{
	struct tail *tail = CONTAINER_OF(walk, struct tail, walk);
	bool is_call = instruction->flow == FLOW_CALL;

	if (is_call && never_returns(walk, routine, instruction))
		return false;
	if (is_call || instruction->stores || instruction == tail->branch ||
	    tail->members.count > LONGEST_TAIL ||
	    routine_leaves_by(routine, instruction) ||
	    (instruction->flow == FLOW_RETURN && instruction != tail->ret))
		tail->is_quiet = false;
	VECTOR_PUSH(&tail->members, instruction);
	return tail->is_quiet;
}

static bool is_member(const struct tail *tail,
		      const struct instruction *instruction)
{
	VECTOR_FOREACH(member, &tail->members)
		if (*member == instruction)
			return true;
	return false;
}

static bool has_other_way_in(const struct tail *tail,
			     const struct routine *routine)
{
	VECTOR_FOREACH(from, &routine->code) {
		bool through_table =
			from->flow == FLOW_JUMP && !direct_destination(from);

		if (from == tail->branch || is_member(tail, from))
			continue;
		if (through_table ||
		    is_member(tail, routine_target(routine, from)))
			return true;
		if (is_member(tail, routine_next(routine, from)) &&
		    !ends_a_block(from) &&
		    !(from->flow == FLOW_CALL &&
		      never_returns(&tail->walk, routine, from)))
			return true;
	}
	return false;
}

/* True of a stack guard's check, and of the test for a USDT probe at the
 * end. */
static bool runs_once_before(const struct routine *routine,
			     const struct instruction *branch,
			     const struct instruction *ret)
{
	struct tail tail = { .walk = { NULL, visit_tail },
			     .branch = branch,
			     .ret = ret,
			     .is_quiet = true };
	bool result;

	walk_after(&tail.walk, routine, branch);
	result = tail.is_quiet && !has_other_way_in(&tail, routine);
	VECTOR_FREE(&tail.members);
	return result;
}

const struct instruction *cheap_exit(const struct routine *routine,
				     const struct instruction *ret)
{
	const struct instruction *site = routine_previous(routine, ret);

	if (ret->probe_cost == PROBE_EMULATED)
		return ret;
	/* The kernel refuses arm64's retaa, which only ever follows a pop. */
	if (ret->probe_cost == PROBE_FORBIDDEN && site && !ret->is_target &&
	    !transfers_control(site))
		return site;
	for (int step = 0;
	     site && step < FARTHEST_SLIDE && !transfers_control(site); step++)
		site = routine_previous(routine, site);
	if (site && site->flow == FLOW_BRANCH &&
	    site->probe_cost == PROBE_EMULATED &&
	    runs_once_before(routine, site, ret))
		return site;
	return ret;
}
