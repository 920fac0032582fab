/* CRuby: when the limits on malloc'd memory set the collector's pace. */
#include "runtimes/advice/figures.h"
#include "runtimes/ruby/ruby.h"

#define MIN_BY_MALLOC 20
#define LEAST_MALLOC_PERCENT 5
#define MIN_BY_OLDMALLOC 5

#define OLDMALLOC_LIMITS                         \
	"RUBY_GC_OLDMALLOC_LIMIT=536870912 and " \
	"RUBY_GC_OLDMALLOC_LIMIT_MAX=1073741824"

static void advise_on_malloc(const struct process *process, advice_list *list)
{
	struct tally all = tally_generation(process, NULL);
	/* A major has a reason of its own, which this limit does not remove. */
	struct tally minors = tally_causes(process, "minor", "malloc");
	struct tally by_malloc = tally_causes(process, NULL, "malloc*");

	if (minors.collections < MIN_BY_MALLOC ||
	    2 * by_malloc.collections < all.collections ||
	    percent_of_run(process, minors.wall_ns) < LEAST_MALLOC_PERCENT)
		return;
	advice_add(list, "ruby-malloc",
		   "Start Ruby with RUBY_GC_MALLOC_LIMIT=134217728 and "
		   "RUBY_GC_MALLOC_LIMIT_MAX=268435456 (128 and 256 MiB; the "
		   "defaults are 16 and 32), or with more if it has those. So "
		   "that majors do not take the minors' place, "
		   "add " OLDMALLOC_LIMITS ". The process may grow by as much.",
		   "%.0f of %.0f collections were minor ones set off by the "
		   "malloc limit. They took %s.",
		   minors.collections, all.collections,
		   cost_phrase(process, minors).text);
}

static void advise_on_oldmalloc(const struct process *process,
				advice_list *list)
{
	struct tally majors = tally_generation(process, "major");
	struct tally forced = tally_causes(process, "major", "*/oldmalloc");

	if (forced.collections < MIN_BY_OLDMALLOC ||
	    2 * forced.collections < majors.collections ||
	    !are_costly(process, forced))
		return;
	advice_add(
		list, "ruby-oldmalloc",
		"Start Ruby with " OLDMALLOC_LIMITS
		" (512 MiB and 1 GiB; the defaults are 16 and 128 MiB), or "
		"with more if it has those. The process may grow by as much.",
		"%.0f of %.0f major collections were set off by the "
		"oldmalloc limit. They took %s.",
		forced.collections, majors.collections,
		cost_phrase(process, forced).text);
}

void ruby_advise(const struct process *process, advice_list *list)
{
	advise_on_malloc(process, list);
	advise_on_oldmalloc(process, list);
}
