/* For --deep: the calls that visit each class of GHC's roots, and where the
 * lists are that they walk. The handlers walk the same lists, since a probe on
 * each root would cost many times what visiting it does. */
#include "binary/flow.h"
#include "runtimes/ghc/ghc.h"

#define WORD 8
#define PROFILING_WORDS 2 /* In the header of each closure. */

/* The threaded runtime has a second set for collecting on one thread. */
static const struct visit {
	const char *caller;
	const char *visitor;
	enum ghc_root_class kind;
} visits[] = {
	{ "scavenge_capability_mut_lists", "scavenge_mutable_list",
	  GHC_MUTLIST },
	{ "scavenge_capability_mut_Lists1", "scavenge_mutable_list1",
	  GHC_MUTLIST },
	{ "GarbageCollect", "markCAFs", GHC_CAF },
	{ "GarbageCollect", "markCapability", GHC_CAP },
	{ "gcWorkerThread", "markCapability", GHC_CAP },
	{ "GarbageCollect", "markScheduler", GHC_SCHED },
	{ "GarbageCollect", "markWeakPtrList", GHC_WEAKPTR },
	{ "GarbageCollect", "markStablePtrTable", GHC_STABLEPTR },
};

/* 0 unless the routine uses it: a program may have its own of that name. */
static uint64_t variable_of(const struct ghc *ghc,
			    const struct routine *routine, const char *name)
{
	uint64_t address = binary_symbol(ghc->binary, name);

	return routine && ghc_touches(routine, address) ? address : 0;
}

static bool uses_field(const struct routine *routine, int64_t offset)
{
	struct access field;

	VECTOR_FOREACH(instruction, &routine->code)
		if (field_access(routine, instruction, &field) && field.reads &&
		    field.at == offset)
			return true;
	return false;
}

/* A visitor is given a function, and calls it with each root. */
static bool visits_a_root(const struct instruction *instruction)
{
	return goes_through_a_register(instruction);
}

/* Adds the roots of a visitor that has no branches, or says that it has. */
static bool add_fixed_roots(const struct routine *visitor, unsigned int *roots)
{
	VECTOR_FOREACH(instruction, &visitor->code) {
		if (instruction->flow == FLOW_BRANCH)
			return false;
		*roots += visits_a_root(instruction);
	}
	return true;
}

/* A capability has a few roots, then a loop over its suspended foreign calls:
 * a load of the first, one visit, and a load of the next through itself. */
static bool lay_out_capability(struct ghc *ghc)
{
	const struct routine *visitor = ghc_named(ghc, "markCapability");
	const struct routine *io = ghc_named(ghc, "markCapabilityIOManager");
	struct ghc_layout *layout = &ghc->layout;
	struct access first = { 0 }, load;
	unsigned int in_loop = 0;

	if (!visitor || (io && !add_fixed_roots(io, &layout->capability_roots)))
		return false;
	VECTOR_FOREACH(at, &visitor->code) {
		if (visits_a_root(at))
			++*(first.size ? &in_loop : &layout->capability_roots);
		if (!field_access(visitor, at, &load) || !load.is_move ||
		    !load.reads)
			continue;
		if (!first.size) {
			first = load;
			layout->suspended_calls = (uint32_t)load.at;
		} else if (load.loaded == first.loaded &&
			   load.base == first.loaded) {
			layout->next_call = (uint32_t)load.at;
		}
	}
	return in_loop == 1 && layout->next_call;
}

static bool lay_out_scheduler(struct ghc *ghc)
{
	const struct routine *visitor = ghc_named(ghc, "markScheduler");

	return visitor &&
	       add_fixed_roots(visitor, &ghc->layout.scheduler_roots);
}

static unsigned int closure_field(const struct ghc *ghc, unsigned int position)
{
	return WORD * (1 + (ghc->profiling ? PROFILING_WORDS : 0) + position);
}

static bool lay_out_cafs(struct ghc *ghc)
{
	const struct routine *visitor = ghc_named(ghc, "markCAFs");
	struct ghc_layout *layout = &ghc->layout;

	layout->caf_lists[0] = variable_of(ghc, visitor, "dyn_caf_list");
	layout->caf_lists[1] = variable_of(ghc, visitor, "revertible_caf_list");
	layout->next_caf = closure_field(ghc, 1);
	return layout->caf_lists[0] && layout->caf_lists[1] &&
	       uses_field(visitor, layout->next_caf);
}

static bool lay_out_weak_pointers(struct ghc *ghc)
{
	const struct routine *visitor = ghc_named(ghc, "markWeakPtrList");
	struct ghc_layout *layout = &ghc->layout;

	layout->generations = variable_of(ghc, visitor, "generations");
	layout->collected_generation = variable_of(ghc, visitor, "N");
	layout->oldest_generation =
		variable_of(ghc, ghc->collector, "oldest_gen");
	layout->next_weak = closure_field(ghc, 4);
	return layout->generations && layout->collected_generation &&
	       layout->oldest_generation &&
	       uses_field(visitor, GHC_WEAK_LIST) &&
	       uses_field(visitor, layout->next_weak);
}

static bool lay_out_stable_pointers(struct ghc *ghc)
{
	const struct routine *visitor = ghc_named(ghc, "markStablePtrTable");
	struct ghc_layout *layout = &ghc->layout;

	layout->stable_table = variable_of(ghc, visitor, "stable_ptr_table");
	layout->stable_table_size = variable_of(ghc, visitor, "SPT_size");
	return layout->stable_table && layout->stable_table_size;
}

static unsigned int countable_classes(struct ghc *ghc)
{
	return 1U << GHC_MUTLIST | lay_out_cafs(ghc) << GHC_CAF |
	       lay_out_capability(ghc) << GHC_CAP |
	       lay_out_scheduler(ghc) << GHC_SCHED |
	       lay_out_weak_pointers(ghc) << GHC_WEAKPTR |
	       lay_out_stable_pointers(ghc) << GHC_STABLEPTR;
}

static bool has_site(const struct plan *plan, uint64_t address)
{
	for (uint32_t i = 0; i < plan->site_count; i++)
		if (plan->sites[i].address == address)
			return true;
	return false;
}

typedef int call_fn(struct ghc *ghc, const struct visit *visit,
		    const struct routine *caller,
		    const struct instruction *call);

static int add_beginning(struct ghc *ghc, const struct visit *visit,
			 const struct routine *caller __attribute__((unused)),
			 const struct instruction *call)
{
	int role = GHC_ROOTS + (int)visit->kind;

	ghc->layout.timed_classes |= 1U << visit->kind;
	return plan_add_site(ghc->plan, ghc->binary, call, site_role(role), ghc->problem) ?:
		       plan_pass_global(ghc->plan, ghc->binary, role, 0,
					ghc->problem);
}

/* The beginning of the next class also ends this one. */
static int add_ending(struct ghc *ghc,
		      const struct visit *visit __attribute__((unused)),
		      const struct routine *caller,
		      const struct instruction *call)
{
	const struct instruction *after = routine_next(caller, call);

	if (!after)
		return FAIL(ghc->problem, "a visit to the roots never returns");
	after = cheap_site_from(caller, after);
	if (has_site(ghc->plan, after->address))
		return 0;
	return plan_add_site(ghc->plan, ghc->binary, after,
			     site_role(GHC_ROOTS_END), ghc->problem);
}

static int for_each_visit(struct ghc *ghc, call_fn *add)
{
	for (size_t i = 0; i < ARRAY_SIZE(visits); i++) {
		const struct routine *caller = ghc_named(ghc, visits[i].caller);
		uint64_t visitor =
			binary_symbol(ghc->binary, visits[i].visitor);

		if (!caller)
			continue;
		VECTOR_FOREACH(call, &caller->code)
			if (is_call_to(caller, call, visitor) &&
			    add(ghc, &visits[i], caller, call))
				return -1;
	}
	return 0;
}

int ghc_find_roots(struct ghc *ghc)
{
	struct ghc_layout *layout = &ghc->layout;
	unsigned int expected = (1U << GHC_CLASSES) - 1;

	if (!ghc_named(ghc, "GarbageCollect")) {
		ghc->plan->limitations |= 1U << GHC_LACKS_SYMBOLS;
		return 0;
	}
	if (for_each_visit(ghc, add_beginning) ||
	    for_each_visit(ghc, add_ending))
		return -1;
	layout->counted_classes =
		layout->timed_classes & countable_classes(ghc);
	/* Later versions moved the scheduler's roots to the capabilities. */
	if (!ghc_named(ghc, "markScheduler"))
		expected &= ~(1U << GHC_SCHED);
	if (layout->counted_classes != expected)
		ghc->plan->limitations |= 1U << GHC_LACKS_A_CLASS;
	return 0;
}
