/* Where a thread waits for ZGC to free memory, and where HotSpot gives up on an
 * allocation. A healthy program reaches neither, so these probes are free. */
#include "runtimes/jvm/jvm.h"

#define OUT_OF_MEMORY "_Z25report_java_out_of_memoryPKc"
#define Z_HEAP_CLASS "_ZTV14ZCollectedHeap"
#define Z_STALL "_ZN14ZPageAllocator16alloc_page_stallEP15ZPageAllocation"
/* 21 to 23 have two ZGCs. The one without generations has X for Z. */
#define X_STALL "_ZN14XPageAllocator16alloc_page_stallEP15XPageAllocation"
/* The messages of an OutOfMemoryError that is about the heap. */
#define HEAP_IS_FULL "Java heap space"
#define HEAP_IS_NEARLY_FULL "GC overhead limit exceeded"

/* Says whether there is such a function, and all of its exits have probes. */
static bool add_stall(struct binary *binary, const char *function,
		      struct plan *plan)
{
	const struct routine *routine = routine_named(binary, function);
	uint32_t earlier_sites = plan->site_count;
	struct problem ignored;

	if (routine && !plan_add_bracket(plan, routine, JVM_STALL_BEGIN,
					 JVM_STALL_END, &ignored))
		return true;
	plan->site_count = earlier_sites;
	return false;
}

/* In 11 no function is for stalls alone. */
static void add_stalls(struct binary *binary, struct plan *plan)
{
	if (version_number(plan->version) < VERSION_NUMBER(17, 0))
		return;
	if (binary_symbol(binary, Z_HEAP_CLASS) &&
	    !add_stall(binary, Z_STALL, plan))
		plan->limitations |= 1U << NO_STALLS;
	if (binary_symbol(binary, X_STALL) && !add_stall(binary, X_STALL, plan))
		plan->limitations |= 1U << NO_STALLS;
}

/* Other messages start with the same words. 0 if there is none. */
static uint32_t find_message(const struct binary *binary, const char *text)
{
	uint64_t at = 0;

	do
		at = binary_find_text(binary, text, false, at);
	while (at && !same_string(binary_string(binary, at), text));
	return (uint32_t)at;
}

int jvm_add_shortages(struct binary *binary, struct jvm_layout *layout,
		      struct plan *plan, struct problem *problem)
{
	add_stalls(binary, plan);
	if (!binary_symbol(binary, OUT_OF_MEMORY))
		return 0;
	layout->full_heap_messages[0] = find_message(binary, HEAP_IS_FULL);
	layout->full_heap_messages[1] =
		find_message(binary, HEAP_IS_NEARLY_FULL);
	return plan_add_symbol(plan, binary, OUT_OF_MEMORY, JVM_OUT_OF_MEMORY, problem) ?:
		       plan_pass_global(plan, binary, JVM_OUT_OF_MEMORY, 0,
					problem);
}
