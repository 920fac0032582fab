/* In 8 to 11 a safepoint runs every operation that is waiting, and no variable
 * holds their type. So without USDT probes, each operation that can collect
 * gets a probe on its own code. The class RuntimeService times the safepoint.
 */
#include <stdio.h>
#include <string.h>

#include "binary/search.h"
#include "runtimes/jvm/jvm.h"

#define RECORD(event) "_ZN14RuntimeService" event "Ev"
#define RECORD_BEGIN RECORD("22record_safepoint_begin")
#define RECORD_STOPPED RECORD("29record_safepoint_synchronized")
#define RECORD_END RECORD("20record_safepoint_end")
/* All of ZGC's pauses are one operation. The first of a cycle calls this. */
#define Z_MARK_START "_ZN5ZHeap10mark_startEv"

struct symbol {
	char text[96];
};

/* The method is virtual, so it is called even where it was inlined too. */
static struct symbol method_of(const char *operation)
{
	struct symbol symbol;

	snprintf(symbol.text, sizeof(symbol.text), "_ZN%zuVM_%s4doitEv",
		 strlen("VM_") + strlen(operation), operation);
	return symbol;
}

/* Every build has Serial, and so this operation. */
static bool find(struct binary *binary, struct jvm_layout *layout)
{
	(void)layout;
	return binary_symbol(binary, method_of("GenCollectForAllocation").text);
}

/* A build may lack any collector, and so its operations. */
static int add_operation(struct binary *binary, size_t phase, struct plan *plan,
			 struct problem *problem)
{
	struct symbol method = method_of(jvm_runtime.phases.items[phase]);

	if (!binary_symbol(binary, method.text))
		return 0;
	if (plan_add_symbol(plan, binary, method.text, JVM_KNOWN_OPERATION,
			    problem))
		return -1;
	plan->sites[plan->site_count - 1].cookie =
		argument_constant(JVM_KNOWN_OPERATION, (int32_t)phase);
	return 0;
}

/* RECORD_BEGIN writes a line of the safepoint log before it starts its timer,
 * while the program still runs. So the pause begins where it returns to. */
static int add_begin(struct binary *binary, struct plan *plan,
		     struct problem *problem)
{
	const struct routine *begin = routine_named(binary, SAFEPOINT_BEGIN);
	uint64_t record = binary_symbol(binary, RECORD_BEGIN);

	if (!routine_calls(begin, record))
		return FAIL(problem, "no call of %s was found", RECORD_BEGIN);
	VECTOR_FOREACH(call, &begin->code) {
		const struct instruction *next = routine_next(begin, call);

		if (!is_call_to(begin, call, record))
			continue;
		if (!next)
			return FAIL(problem, "%s does not return",
				    RECORD_BEGIN);
		if (plan_add_site(plan, binary, next, site_role(JVM_BEGIN),
				  problem))
			return -1;
	}
	return 0;
}

static int add_by_code(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	if (add_begin(binary, plan, problem) ||
	    jvm_add_if_called(binary, SAFEPOINT_END, RECORD_END, JVM_END, plan,
			      problem))
		return -1;
	for (size_t phase = 1; phase < jvm_runtime.phases.count; phase++)
		if (add_operation(binary, phase, plan, problem))
			return -1;
	return 0;
}

static int add_details(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	if (binary_symbol(binary, Z_MARK_START) &&
	    plan_add_symbol(plan, binary, Z_MARK_START, JVM_CYCLE_START,
			    problem))
		return -1;
	return jvm_add_if_called(binary, SAFEPOINT_BEGIN, RECORD_STOPPED,
				 JVM_THREADS_STOPPED, plan, problem);
}

const struct jvm_safepoints jvm_safepoints_to_11 = { find, add_by_code,
						     add_details };
