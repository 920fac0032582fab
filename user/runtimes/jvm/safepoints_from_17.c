/* From 17 a safepoint has one operation, and the class SafepointTracing keeps
 * its type and its times. */
#include "runtimes/jvm/jvm.h"

#define TRACING(member) "_ZN16SafepointTracing" member
#define EVALUATE "_ZN8VMThread18evaluate_operationEP12VM_Operation"
#define OPERATION_NAMES "_ZN12VM_Operation6_namesE"

/* Says whether any was found. */
static bool read_phases(struct binary *binary, struct jvm_layout *layout)
{
	uint64_t names = binary_symbol(binary, OPERATION_NAMES);
	size_t count =
		binary_symbol_size(binary, OPERATION_NAMES) / sizeof(uint64_t);
	bool found = false;

	for (size_t own = 0; own < count && own < JVM_OPERATION_TYPES; own++) {
		struct reference name =
			binary_slot(binary, names + own * sizeof(uint64_t));

		layout->phases[own] =
			jvm_number_in(&jvm_runtime.phases,
				      binary_string(binary, name.address));
		found |= layout->phases[own];
	}
	return found;
}

static bool find(struct binary *binary, struct jvm_layout *layout)
{
	layout->operation_type =
		binary_symbol(binary, TRACING("13_current_typeE"));
	layout->begin_time = binary_symbol(
		binary, TRACING("29_last_safepoint_begin_time_nsE"));
	layout->sync_time = binary_symbol(
		binary, TRACING("28_last_safepoint_sync_time_nsE"));
	return layout->operation_type && layout->begin_time &&
	       layout->sync_time && read_phases(binary, layout);
}

static int add_by_code(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	if (plan_add_symbol(plan, binary, SAFEPOINT_BEGIN, JVM_BEGIN,
			    problem) ||
	    jvm_add_if_called(binary, SAFEPOINT_END, TRACING("3endEv"), JVM_END,
			      plan, problem))
		return -1;
	return plan_add_symbol(plan, binary, EVALUATE, JVM_OPERATION, problem);
}

const struct jvm_safepoints jvm_safepoints_from_17 = { find, add_by_code,
						       NULL };
