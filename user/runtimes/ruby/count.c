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
	const struct ruby_layout *layout = (const void *)query->plan->layout;
	uint64_t base = query->load_bias, last = chain->length - 1;

	if (last >= LONGEST_LOAD_CHAIN)
		return COUNT_NONE;
	for (uint64_t i = 0; i < last; i++)
		if (!count_read_pointer(query, base + chain->offsets[i],
					&base) ||
		    !base)
			return COUNT_UNREADABLE;
	base += chain->offsets[last];
	return own_count_add(count, query, base, sizeof(uint64_t),
			     RUBY_MINOR) &&
			       own_count_add_word(
				       count, query,
				       (struct count_word){
					       base - layout->count +
						       layout->majors,
					       true, WORD_IS_PART,
					       RUBY_MAJOR }) ?
		       COUNT_READ :
		       COUNT_UNREADABLE;
}

/* The watch gets the address of objspace. */
bool ruby_locate(const struct count_query *query, const struct own_count *count,
		 struct watch *watch)
{
	const struct ruby_layout *layout = (const void *)query->plan->layout;

	watch->own[0] = count->source - layout->count;
	return count->source;
}
