/* Finds LuaJIT's collector, and the places where its JIT gives up, from the
 * functions of the Lua API. Those are exported even by stripped builds. */
#include <string.h>

#include "binary/flow.h"
#include "binary/search.h"
#include "binary/unwind.h"
#include "runtimes/luajit/luajit.h"

#define STEP_BYTES 1024
#define TRACE_EVENT_BIT 2
#define FARTHEST_EVENT_TEST 40
#define MAX_ABORT_TEXTS 32
/* gc_onestep calls gc_finalize, which calls gc_call_finalizer. */
#define FINALIZER_DEPTH 2

/* The routine of the VM's that an API function wraps. Those are written in
 * assembly, and all share one unwind record. */
static uint64_t vm_routine_behind(struct binary *binary, const char *name)
{
	const struct routine *wrapper = routine_named(binary, name);
	address_list callees = { 0 };
	uint64_t found = 0;

	if (wrapper)
		routine_callees(wrapper, &callees);
	VECTOR_FOREACH(callee, &callees) {
		const struct function *record =
			binary_function_at(binary, *callee);

		if (!found && (!record || record->start != *callee))
			found = *callee;
	}
	VECTOR_FREE(&callees);
	return found;
}

/* Whether it stores 32 bits in a field, as it would the VM's state. */
static bool stores_state(const struct routine *routine,
			 const struct instruction *instruction,
			 struct access *field)
{
	return field_access(routine, instruction, field) && field->is_move &&
	       field->writes && field->size == sizeof(int32_t);
}

/* The collector marks the VM as being in it with a small negative number,
 * which differs between forks. */
static bool announces_collector(const struct routine *routine,
				const struct instruction *store)
{
	int64_t value;

	return stores_constant(routine, store, &value) && (int32_t)value < 0 &&
	       (int32_t)value > -16;
}

int luajit_find_collector(struct luajit_code *code, struct problem *problem)
{
	struct binary *binary = code->binary;
	const struct routine *pusher = routine_named(binary, "lua_pushlstring");
	struct access field;

	code->api = routine_named(binary, "lua_gc");
	if (!code->api || !pusher)
		return FAIL(problem, "it does not export the Lua API");
	code->step = only_callee(code->api, is_called_by, pusher);
	code->unit = only_callee(code->step, NULL, NULL);
	if (!code->unit)
		return FAIL(problem, "its incremental step was not found");
	VECTOR_FOREACH(instruction, &code->step->code)
		if (stores_state(code->step, instruction, &field) &&
		    announces_collector(code->step, instruction) &&
		    stores_constant(code->step, instruction,
				    &code->in_collector))
			code->vmstate = field.at;
	return code->vmstate ? 0 :
			       FAIL(problem, "its step does not set the VM's "
					     "state as expected");
}

/* The returns that a walk reaches, while it stays clear of one instruction. */
struct returns {
	struct walk walk;
	const struct instruction *avoided;
	instruction_list found;
	bool does_work;
};

static bool note_return(struct walk *walk, const struct routine *routine,
			const struct instruction *instruction)
{
	struct returns *returns = CONTAINER_OF(walk, struct returns, walk);

	(void)routine;
	if (instruction->flow == FLOW_RETURN)
		VECTOR_PUSH(&returns->found, instruction);
	returns->does_work |= instruction->flow == FLOW_CALL ||
			      instruction == returns->avoided;
	return instruction != returns->avoided;
}

/* Every step but a cycle's last ends by comparing the debt with a step's size.
 * A probe on that branch costs a quarter of one on a return. */
static const struct instruction *debt_branch(const struct routine *step)
{
	bool compared = false;

	VECTOR_FOREACH(instruction, &step->code) {
		struct condition test;

		if (branch_condition(step, instruction, &test))
			compared = !test.is_mask &&
				   (test.constant == STEP_BYTES ||
				    test.constant == STEP_BYTES - 1);
		if (compared && instruction->flow == FLOW_BRANCH)
			return instruction;
	}
	return NULL;
}

/* Fills in sites that each way out passes exactly once, if it can. */
static void find_cheap_exits(const struct luajit_code *code,
			     instruction_list *exits)
{
	const struct instruction *branch = debt_branch(code->step);
	struct returns after = { .walk = { NULL, note_return },
				 .avoided = branch },
		       apart = after;
	bool sound;

	if (!branch)
		return;
	walk_after(&after.walk, code->step, branch);
	walk_after(&apart.walk, code->step,
		   routine_instruction(code->step, code->step->entry));
	sound = !after.does_work;
	VECTOR_FOREACH(one, &after.found)
		VECTOR_FOREACH(other, &apart.found)
			sound &= *one != *other;
	if (sound) {
		VECTOR_PUSH(exits, branch);
		VECTOR_FOREACH(other, &apart.found)
			VECTOR_PUSH(exits, *other);
	}
	VECTOR_FREE(&after.found);
	VECTOR_FREE(&apart.found);
}

static int probe_step(const struct luajit_code *code, struct plan *plan,
		      struct problem *problem)
{
	instruction_list exits = { 0 };
	int result;

	find_cheap_exits(code, &exits);
	if (!exits.count)
		return plan_add_bracket(plan, code->step, LUAJIT_STEP,
					LUAJIT_EXIT, problem);
	result = plan_add_entry(plan, code->step, LUAJIT_STEP, problem);
	VECTOR_FOREACH(exit, &exits)
		result |= plan_add_site(plan, code->binary, *exit,
					site_role(LUAJIT_EXIT), problem);
	VECTOR_FREE(&exits);
	return result;
}

/* For code that is inlined in another function, the probes go where it sets
 * and restores the VM's state. lua_gc often holds the full collection, and also
 * serves requests that are cheap and frequent. */
static int probe_by_state(const struct luajit_code *code,
			  const struct routine *holder, int role,
			  struct plan *plan, struct problem *problem)
{
	int entries = 0, exits = 0;

	VECTOR_FOREACH(instruction, &holder->code) {
		bool enters = announces_collector(holder, instruction);
		struct access field;

		if (!stores_state(holder, instruction, &field) ||
		    field.at != code->vmstate)
			continue;
		entries += enters;
		exits += !enters;
		if (plan_add_site(plan, code->binary, instruction,
				  enters ? argument_base(role, &field) :
					   site_role(LUAJIT_EXIT),
				  problem))
			return -1;
	}
	return entries && exits ?
		       0 :
		       FAIL(problem, "its collector is inlined in ways that "
				     "gctrace does not know");
}

/* Beside the step, gc_onestep's callers are the full collection, and the copies
 * of the step that clang puts in its two wrappers. */
static int probe_other_callers(const struct luajit_code *code,
			       struct plan *plan, struct problem *problem)
{
	routine_list callers = { 0 };
	bool complete =
		routines_calling(code->binary, code->unit->entry, &callers);
	int full = 0, result = 0;

	VECTOR_FOREACH(caller, &callers) {
		bool is_full = *caller == code->api || !debt_branch(*caller);

		if (*caller == code->step || result)
			continue;
		full += is_full;
		result = probe_by_state(code, *caller,
					is_full ? LUAJIT_FULL : LUAJIT_STEP,
					plan, problem);
	}
	VECTOR_FREE(&callers);
	return result || (complete && full == 1) ?
		       result :
		       FAIL(problem, "its full collection was not found");
}

/* Before April 2023 a finalizer's error is thrown on through the collector, so
 * the pause ends at that call. */
static int probe_rethrow(const struct luajit_code *code,
			 const struct routine *routine, uint64_t protected_call,
			 struct plan *plan, struct problem *problem)
{
	if (!routine_calls(routine, protected_call))
		return 0;
	VECTOR_FOREACH(instruction, &routine->code)
		if (callee_of(routine, instruction) &&
		    call_never_returns(routine, instruction) &&
		    plan_add_site(plan, code->binary, instruction,
				  site_role(LUAJIT_EXIT), problem))
			return -1;
	return 0;
}

static int probe_rethrows(const struct luajit_code *code, struct plan *plan,
			  struct problem *problem)
{
	struct binary *binary = code->binary;
	uint64_t protected_call = vm_routine_behind(binary, "lua_pcall");
	address_list near = { 0 };
	size_t visited = 0;
	int result = 0;

	VECTOR_PUSH(&near, code->unit->entry);
	for (int depth = 0; depth <= FINALIZER_DEPTH; depth++) {
		for (size_t known = near.count; visited < known; visited++) {
			const struct routine *routine =
				routine_at(binary, near.items[visited]);

			if (!routine)
				continue;
			routine_callees(routine, &near);
			result |= probe_rethrow(code, routine, protected_call,
						plan, problem);
		}
	}
	VECTOR_FREE(&near);
	return result;
}

int luajit_probe_pauses(const struct luajit_code *code, struct plan *plan,
			struct problem *problem)
{
	VECTOR_FOREACH(instruction, &code->api->code)
		if (is_call_to(code->api, instruction, code->step->entry) &&
		    plan_add_site(plan, code->binary, instruction,
				  site_role(LUAJIT_STEP_ASKED), problem))
			return -1;
	return probe_step(code, plan, problem) ||
			       probe_other_callers(code, plan, problem) ||
			       probe_rethrows(code, plan, problem) ?
		       -1 :
		       0;
}

/* The branch that asks whether anybody listens for trace events, on the one way
 * to that instruction. It runs exactly when jit.attach would be told. */
static const struct instruction *event_test_before(
	const struct routine *routine, const struct instruction *instruction)
{
	const struct instruction *branch = NULL;
	struct condition test;

	for (int step = 0; instruction && step < FARTHEST_EVENT_TEST; step++) {
		if (instruction->flow == FLOW_BRANCH)
			branch = instruction;
		if (branch_condition(routine, instruction, &test) &&
		    test.is_mask && test.size == 1 &&
		    test.constant == TRACE_EVENT_BIT)
			return branch;
		instruction = only_way_to(routine, instruction);
	}
	return NULL;
}

static void add_event_tests(struct binary *binary, uint64_t text,
			    instruction_list *tests)
{
	routine_list users = { 0 };

	routines_using_address(binary, text, &users);
	VECTOR_FOREACH(user, &users) {
		VECTOR_FOREACH(instruction, &(*user)->code) {
			const struct instruction *test =
				instruction_mentions(*user, instruction, text) ?
					event_test_before(*user, instruction) :
					NULL;

			if (test)
				VECTOR_PUSH(tests, test);
		}
	}
	VECTOR_FREE(&users);
}

static const struct instruction *abort_site(struct binary *binary)
{
	const struct instruction *site;
	instruction_list tests = { 0 };
	uint64_t text = 0;
	int tried = 0;

	while (!tests.count && tried < MAX_ABORT_TEXTS &&
	       (text = binary_find_text(binary, "abort", false, text))) {
		const char *string = binary_string(binary, text);

		if (!string || strcmp(string, "abort") != 0)
			continue;
		tried++;
		add_event_tests(binary, text, &tests);
	}
	site = tests.count == 1 ? tests.items[0] : NULL;
	VECTOR_FREE(&tests);
	return site;
}

static bool calls_import(const struct routine *routine, const char *import)
{
	VECTOR_FOREACH(instruction, &routine->code) {
		const char *name =
			instruction->flow == FLOW_CALL ?
				destination_of(routine, instruction).name :
				NULL;

		if (name && !strcmp(name, import))
			return true;
	}
	return false;
}

/* lj_trace_exit saves errno, restores a snapshot in a protected call, and may
 * drive the collector on. Only the loader of files may do all three too. */
static const struct instruction *restore_site(const struct luajit_code *code)
{
	struct binary *binary = code->binary;
	uint64_t protected_call = vm_routine_behind(binary, "lua_cpcall");
	const struct routine *found = NULL;
	routine_list callers = { 0 };
	int count = 0;

	if (protected_call)
		routines_calling(binary, protected_call, &callers);
	VECTOR_FOREACH(caller, &callers) {
		if (routine_calls(*caller, code->step->entry) &&
		    calls_import(*caller, "__errno_location") &&
		    !calls_import(*caller, "fclose")) {
			found = *caller;
			count++;
		}
	}
	VECTOR_FREE(&callers);
	return count == 1 ? cheap_entry(found) : NULL;
}

/* lj_str_new is all that lua_pushlstring and lua_setfield both call. */
static const struct instruction *string_site(struct binary *binary)
{
	const struct routine *interner = only_callee(
		routine_named(binary, "lua_pushlstring"), is_called_by,
		routine_named(binary, "lua_setfield"));

	return interner ? cheap_entry(interner) : NULL;
}

static bool probe_if_found(const struct luajit_code *code, struct plan *plan,
			   const struct instruction *site, int role)
{
	struct problem ignored;

	return site && !plan_add_site(plan, code->binary, site, site_role(role),
				      &ignored);
}

uint32_t luajit_probe_counters(const struct luajit_code *code,
			       struct plan *plan)
{
	uint32_t totals = 1U << LUAJIT_ALLOCATED | 1U << LUAJIT_FREED |
			  1U << LUAJIT_MISSES;

	if (probe_if_found(code, plan, abort_site(code->binary), LUAJIT_ABORT))
		totals |= 1U << LUAJIT_ABORTS;
	if (probe_if_found(code, plan, restore_site(code), LUAJIT_RESTORE))
		totals |= 1U << LUAJIT_RESTORES;
	if (!plan->deep)
		return totals;
	if (probe_if_found(code, plan, cheap_entry(code->unit), LUAJIT_UNIT))
		totals |= ((1U << GCS_COUNT) - 1) << LUAJIT_UNITS;
	if (probe_if_found(code, plan, string_site(code->binary),
			   LUAJIT_STRING))
		totals |= 1U << LUAJIT_HITS;
	return totals;
}
