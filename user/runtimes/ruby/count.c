/* CRuby's own count of collections, GC.count. Its place differs even between
 * patch releases, so the loads of rb_gc_count are repeated on live memory. */
#include "runtimes/ruby/ruby.h"

/* A modular build calls its collector through a table, and so has no chain. */
bool ruby_plan_count(struct binary *binary, struct plan *plan)
{
	struct load_chain chain;

	if (!returned_chain(binary, binary_symbol(binary, "rb_gc_count"),
			    &chain))
		return false;
	PLAN_SET_COUNT_LAYOUT(plan, chain);
	return true;
}

/* The pointer to the VM is null both before it starts and once it has been shut
 * down, so that does not show that nothing was collected. */
enum count_result ruby_read_count(const struct count_query *query,
				  struct own_count *count)
{
	const struct load_chain *chain =
		(const void *)query->plan->count_layout;
	uint64_t base = query->load_bias, last = chain->length - 1;

	if (last >= LONGEST_LOAD_CHAIN)
		return COUNT_NONE;
	for (uint64_t i = 0; i < last; i++)
		if (!count_read_pointer(query, base + chain->offsets[i],
					&base) ||
		    !base)
			return COUNT_UNREADABLE;
	return own_count_add(count, query, base + chain->offsets[last],
			     sizeof(uint64_t)) ?
		       COUNT_READ :
		       COUNT_UNREADABLE;
}
