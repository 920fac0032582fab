/* PHP: brackets zend_gc_collect_cycles, which returns the number freed. */
#include "bpf/runtimes/php/tick.bpf.h"

/* PHP collects by itself when a root finds no place under the threshold. */
static __always_inline __u8 cause_of(const struct php_globals *globals)
{
	return globals->enabled && !globals->free_list &&
			       globals->first_unused >= globals->threshold ?
		       PHP_THRESHOLD :
		       PHP_EXPLICIT;
}

static __always_inline void on_enter(const struct hit *hit,
				     struct php_thread *thread)
{
	/* A destructor may ask for a collection, which returns at once. */
	if (pause_is_open(hit)) {
		thread->nested++;
		return;
	}
	thread->nested = 0;
	thread->address = hit->site.kind ? site_argument(hit) : 0;
	if (!read_target(&thread->before, sizeof(thread->before),
			 thread->address))
		thread->address = 0;
	pause_begin(hit, 0);
}

/* Says whether the collector ran. With destructors it runs twice in a call. */
static __always_inline bool read_runs(const struct hit *hit,
				      const struct php_thread *thread,
				      struct pause_record *record)
{
	const struct php_globals *before = &thread->before;
	struct php_globals after;

	if (!thread->address ||
	    !read_target(&after, sizeof(after), thread->address) ||
	    (record->collected != NOT_KNOWN &&
	     !check(hit, PHP_CHECK_COLLECTED,
		    after.collected - before->collected == record->collected)))
		return true;
	record->collections = after.runs - before->runs;
	record->cause = cause_of(before);
	pause_count(record, PHP_BUFFERED, before->roots);
	return record->collections;
}

static __always_inline void on_exit(const struct hit *hit,
				    struct php_thread *thread, bool returns)
{
	struct pause_record *record;

	if (returns && thread->nested) {
		thread->nested--;
		return;
	}
	record = pause_end(hit);
	if (!record)
		return;
	record->collections = 1;
	if (returns)
		record->collected = (__u32)function_result(hit->regs);
	if (!read_runs(hit, thread, record))
		return;
	record->collection = next_collection(hit);
	if (!wants_stacks(hit) || !returns ||
	    !submit_with_stack(hit, site_argument(hit)))
		pause_submit(hit, PHP_COUNTERS);
}

static __always_inline int handle(struct pt_regs *regs, const bool stacks)
{
	struct hit hit = { .stacks = stacks };

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	if (hit.site.role == PHP_ENTER)
		on_enter(&hit, THREAD_STATE(&hit));
	else
		on_exit(&hit, THREAD_STATE(&hit), hit.site.role == PHP_EXIT);
	return 0;
}

DEFINE_BOTH_PROGRAMS(handle)
