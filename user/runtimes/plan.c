#include "runtimes/plan.h"

#include "binary/arch/arch.h"
#include "binary/entry.h"
#include "binary/flow.h"
#include "binary/search.h"
#include "binary/usdt.h"

const char *method_name(enum method method)
{
	static const char *const names[METHOD_COUNT] = {
		[METHOD_CODE] = "code",
		[METHOD_USDT] = "usdt",
		[METHOD_USDT_PARTIAL] = "usdt-partial",
		[METHOD_SAMPLE] = "sample",
	};

	return names[method];
}

bool plan_probes_a_call(const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->site_count; i++)
		if (plan->sites[i].is_call)
			return true;
	return false;
}

union cookie site_role(int role)
{
	return (union cookie){ .role = (uint8_t)role };
}

static union cookie site_with_register(int role, int reg, int32_t offset)
{
	return (union cookie){ .role = (uint8_t)role,
			       .kind = ARGUMENT_REGISTER,
			       .reg = (uint8_t)reg,
			       .offset = offset };
}

union cookie argument_constant(int role, int32_t value)
{
	return (union cookie){ .role = (uint8_t)role,
			       .kind = ARGUMENT_CONSTANT,
			       .offset = value };
}

/* Before the call has run, those that no register holds top the stack. */
union cookie argument_number(const struct binary *binary, int role,
			     int position)
{
	const struct convention *c = &binary->arch->c;
	union cookie cookie;

	if (position < c->argument_count)
		return site_with_register(role, c->arguments[position], 0);
	cookie = site_with_register(role, binary->arch->stack_register,
				    (position - c->argument_count) *
					    (int32_t)sizeof(uint64_t));
	cookie.kind = ARGUMENT_MEMORY;
	return cookie;
}

union cookie argument_of_go(const struct binary *binary, int role, int position)
{
	return site_with_register(role, binary->arch->go.arguments[position],
				  0);
}

union cookie argument_base(int role, const struct access *field)
{
	return site_with_register(role, field->base, 0);
}

static uint64_t file_offset(const struct segment *segment, uint64_t address)
{
	return segment->offset + (address - segment->address);
}

static int add_site(struct plan *plan, const struct site *site,
		    struct problem *problem)
{
	for (uint32_t i = 0; i < plan->site_count; i++) {
		if (plan->sites[i].offset != site->offset)
			continue;
		if (plan->sites[i].cookie.bits != site->cookie.bits)
			return FAIL(problem,
				    "one instruction would need two probes");
		return 0;
	}
	if (plan->site_count == MAX_SITES)
		return FAIL(problem, "it would need over %d probes", MAX_SITES);
	plan->sites[plan->site_count++] = *site;
	return 0;
}

static struct site site_at(const struct binary *binary, uint64_t address,
			   union cookie cookie)
{
	return (struct site){ .offset = file_offset(
				      binary_segment_at(binary, address),
				      address),
			      .address = address,
			      .cookie = cookie };
}

int plan_add_site(struct plan *plan, const struct binary *binary,
		  const struct instruction *instruction, union cookie cookie,
		  struct problem *problem)
{
	struct site site = site_at(binary, instruction->address, cookie);

	if (instruction->probe_cost == PROBE_FORBIDDEN)
		return FAIL(problem,
			    "the instruction at %#llx cannot take a probe",
			    (unsigned long long)instruction->address);
	site.is_call = instruction->flow == FLOW_CALL;
	return add_site(plan, &site, problem);
}

int plan_add_entry(struct plan *plan, const struct routine *routine, int role,
		   struct problem *problem)
{
	if (!can_be_called(routine))
		return FAIL(problem, "nothing calls the code at %#llx",
			    (unsigned long long)routine->entry);
	return plan_add_site(plan, routine->binary, cheap_entry(routine),
			     site_role(role), problem);
}

int plan_add_symbol(struct plan *plan, struct binary *binary,
		    const char *symbol, int role, struct problem *problem)
{
	uint64_t entry = binary_symbol(binary, symbol);
	const struct routine *routine = routine_at(binary, entry);

	if (!entry)
		return FAIL(problem, "it lacks the symbol %s", symbol);
	if (!routine)
		return FAIL(problem, "%s cannot be decoded", symbol);
	return plan_add_entry(plan, routine, role, problem);
}

/* Return probes are out of the question: they plant a return address, which
 * kills a target that switches stacks or throws. */
int plan_add_exits(struct plan *plan, const struct routine *routine, int role,
		   bool needs_result, struct problem *problem)
{
	int returns = 0;

	VECTOR_FOREACH(at, &routine->code) {
		if (routine_leaves_by(routine, at))
			return FAIL(problem, "the collector ends in a jump to "
					     "another function");
		if (at->flow != FLOW_RETURN)
			continue;
		if (plan_add_site(plan, routine->binary,
				  needs_result ? at : cheap_exit(routine, at),
				  site_role(role), problem))
			return -1;
		returns++;
	}
	return returns ? 0 : FAIL(problem, "the collector never returns");
}

int plan_add_bracket(struct plan *plan, const struct routine *routine,
		     int entry_role, int exit_role, struct problem *problem)
{
	return plan_add_entry(plan, routine, entry_role, problem) ?:
		       plan_add_exits(plan, routine, exit_role, false, problem);
}

/* The handler adds a distance to the probe's own address. */
int plan_pass_global(struct plan *plan, const struct binary *binary, int role,
		     uint64_t global, struct problem *problem)
{
	for (uint32_t i = 0; i < plan->site_count; i++) {
		struct site *site = &plan->sites[i];
		int64_t distance = (int64_t)(global - site->address);

		if (site->cookie.role != role)
			continue;
		if (distance != (int32_t)distance)
			return FAIL(problem, "its code and its data lie over "
					     "2 GiB apart");
		site->cookie = site_with_register(
			role, binary->arch->pc_register, (int32_t)distance);
	}
	return 0;
}

static union cookie usdt_cookie(int role, const struct operand *argument)
{
	static const uint8_t kinds[] = { [OPERAND_NONE] = ARGUMENT_NONE,
					 [OPERAND_REGISTER] = ARGUMENT_REGISTER,
					 [OPERAND_CONSTANT] = ARGUMENT_CONSTANT,
					 [OPERAND_MEMORY] = ARGUMENT_MEMORY };
	union cookie cookie = site_with_register(role, argument->reg,
						 (int32_t)argument->value);

	cookie.kind = cookie.offset == argument->value ? kinds[argument->kind] :
							 ARGUMENT_NONE;
	return cookie;
}

static bool is_on_a_nop(struct binary *binary, uint64_t address)
{
	const struct instruction *instruction = NULL;
	routine_list routines = { 0 };

	routines_containing(binary, address, &routines);
	if (routines.count)
		instruction = routine_instruction(routines.items[0], address);
	VECTOR_FREE(&routines);
	return instruction && instruction->flow == FLOW_NOP;
}

static int add_usdt_site(struct plan *plan, struct binary *binary,
			 const struct usdt_probe *probe, int role,
			 struct problem *problem)
{
	const struct segment *data =
		binary_segment_at(binary, probe->semaphore);
	struct site site;

	if (!is_on_a_nop(binary, probe->address))
		return FAIL(problem, "a note points at something other than a "
				     "probe's instruction");
	if (probe->semaphore &&
	    (!data || !data->writable || probe->semaphore % sizeof(uint16_t)))
		return FAIL(
			problem,
			"a note points at something other than a semaphore");
	site = site_at(binary, probe->address,
		       usdt_cookie(role, &probe->argument));
	if (probe->semaphore)
		site.semaphore = file_offset(data, probe->semaphore);
	return add_site(plan, &site, problem);
}

int plan_add_usdt(struct plan *plan, struct binary *binary,
		  const char *provider, const char *name, int role,
		  struct problem *problem)
{
	usdt_list probes = { 0 };
	int result = 0;

	binary_usdt_probes(binary, provider, name, &probes);
	if (!probes.count)
		result = FAIL(problem, "it has no %s:%s probe", provider, name);
	for (size_t i = 0; i < probes.count && !result; i++)
		result = i < MAX_SITES ?
				 add_usdt_site(plan, binary, &probes.items[i],
					       role, problem) :
				 FAIL(problem, "it has too many probes");
	VECTOR_FREE(&probes);
	return result;
}
