/* Finds where CRuby sets and clears its during_gc flag. gc_enter and gc_exit
 * are nearly always inlined, so these stores are all that is left of them. */
#include "binary/flow.h"
#include "binary/search.h"
#include "binary/unwind.h"
#include "runtimes/ruby/ruby.h"

/* The message of an assertion in gc_enter that release builds keep, from
 * 3.0. */
#define ASSERTION "during_gc != 0"

/* The events that hooks can ask for. Their mask follows the flags. */
#define HOOK_END_MARK 0x800000
#define HOOK_ENTER 0x2000000
#define HOOK_EXIT 0x4000000
#define HOOKS_AFTER_FLAGS 4

#define FARTHEST_FLAGS 0x40
#define LARGEST_GC_EXIT 1024

typedef VECTOR(struct access) access_list;

struct search {
	struct walk walk;
	struct binary *binary;
	struct ruby_anchors *anchors;
	struct plan *plan;
	struct problem *problem;
	access_list stores; /* To fields, inside any pause. */
	int exits_seen;
	bool failed;
};

static enum bit_effect effect_at(const struct routine *routine,
				 const struct instruction *instruction,
				 int64_t flags)
{
	return effect_on_bit(routine, instruction, flags, RUBY_DURING_GC);
}

static bool has_effect(const struct routine *routine, int64_t flags,
		       enum bit_effect effect)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (effect_at(routine, instruction, flags) == effect)
			return true;
	return false;
}

/* Compilers test one byte of the mask, all of it, or only a sign. */
static bool tests_hook(const struct routine *routine,
		       const struct instruction *instruction, int64_t flags,
		       int64_t hook)
{
	struct condition test;
	int64_t byte;

	if (!branch_condition(routine, instruction, &test) || !test.is_field ||
	    test.offset < flags + HOOKS_AFTER_FLAGS ||
	    test.offset >= flags + HOOKS_AFTER_FLAGS + 4)
		return false;
	byte = test.offset - flags - HOOKS_AFTER_FLAGS;
	if (!test.is_mask)
		return test.size == 1 && !test.constant &&
		       hook >> (8 * byte) == 0x80;
	return test.constant && test.constant == hook >> (8 * byte);
}

static bool has_hook(const struct routine *routine, int64_t flags, int64_t hook)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (tests_hook(routine, instruction, flags, hook))
			return true;
	return false;
}

static void add_site(struct search *search, const struct instruction *site,
		     union cookie cookie)
{
	if (plan_add_site(search->plan, search->binary, site, cookie,
			  search->problem))
		search->failed = true;
}

static void add_exit(struct search *search, const struct routine *routine,
		     const struct instruction *store)
{
	search->exits_seen++;
	add_site(search, cheap_site_from(routine, store), site_role(RUBY_EXIT));
}

/* With -Os, gc_exit is a function of its own. */
static bool add_exits_of_callee(struct search *search, uint64_t address)
{
	struct binary *binary = search->binary;
	int64_t flags = search->anchors->flags;
	const struct function *function = binary_function_at(binary, address);
	const struct routine *callee;

	if (!function || function->end - function->start > LARGEST_GC_EXIT ||
	    !function_may_use(binary, address, HOOK_EXIT))
		return false;
	callee = routine_at(binary, address);
	if (!callee || has_effect(callee, flags, SETS_BIT) ||
	    !has_effect(callee, flags, CLEARS_BIT))
		return false;
	VECTOR_FOREACH(instruction, &callee->code)
		if (effect_at(callee, instruction, flags) == CLEARS_BIT)
			add_exit(search, callee, instruction);
	return true;
}

static bool visit_until_exit(struct walk *walk, const struct routine *routine,
			     const struct instruction *instruction)
{
	struct search *search = CONTAINER_OF(walk, struct search, walk);
	struct access field;

	if (effect_at(routine, instruction, search->anchors->flags) ==
	    CLEARS_BIT) {
		add_exit(search, routine, instruction);
		return false;
	}
	if (effect_at(routine, instruction, search->anchors->flags) ==
	    SETS_BIT) {
		problem_set(search->problem,
			    "one pause seems to begin inside another");
		search->failed = true;
	}
	if (instruction->stores && field_access(routine, instruction, &field))
		VECTOR_PUSH(&search->stores, field);
	if (instruction->flow == FLOW_CALL ||
	    routine_leaves_by(routine, instruction))
		return !add_exits_of_callee(
			search, destination_of(routine, instruction).address);
	return true;
}

/* With -Os, gc_enter is a function of its own, so the pause goes on in its
 * callers. Says whether every path from every call meets an exit. */
static bool follow_into_callers(struct search *search,
				const struct routine *enter,
				routine_list *holders)
{
	struct binary *binary = search->binary;
	routine_list callers = { 0 };
	bool closed = routines_calling(binary, enter->entry, &callers) &&
		      callers.count;

	VECTOR_FOREACH(caller, &callers) {
		routine_list_add(holders, *caller);
		VECTOR_FOREACH(call, &(*caller)->code)
			if (direct_destination(call) == enter->entry)
				closed &= !walk_after(&search->walk, *caller,
						      call);
	}
	VECTOR_FREE(&callers);
	return closed;
}

static int add_pauses_of(struct search *search, const struct routine *routine,
			 routine_list *holders)
{
	VECTOR_FOREACH(store, &routine->code) {
		struct access flags;
		bool open;

		if (effect_at(routine, store, search->anchors->flags) !=
			    SETS_BIT ||
		    !field_access(routine, store, &flags))
			continue;
		search->exits_seen = 0;
		open = walk_after(&search->walk, routine, store);
		if (open && !search->exits_seen)
			open = !follow_into_callers(search, routine, holders);
		if (open || !search->exits_seen)
			return FAIL(search->problem,
				    "the pause that begins at %#llx has a path "
				    "with no end",
				    (unsigned long long)store->address);
		add_site(search, cheap_site_with_base(routine, store),
			 argument_base(RUBY_ENTER, &flags));
		routine_list_add(holders, routine);
	}
	return search->failed ? -1 : 0;
}

/* Modular builds reach their getters through a table that is filled at run
 * time, so the flags are found from the code that asserts on them. */
static int64_t find_flags(const routine_list *routines)
{
	for (int64_t flags = sizeof(uint32_t); flags < FARTHEST_FLAGS;
	     flags += sizeof(uint32_t)) {
		size_t setters = 0;

		VECTOR_FOREACH(routine, routines)
			setters += has_effect(*routine, flags, SETS_BIT);
		if (setters && setters == routines->count)
			return flags;
	}
	return 0;
}

static bool only_reports(const struct routine *routine)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->flow == FLOW_RETURN || instruction->stores)
			return false;
	return true;
}

/* gcc may move the failing branch to a function that the copies share. */
static int find_by_assertion(struct binary *binary, uint64_t message,
			     routine_list *found, struct problem *problem)
{
	routine_list users = { 0 };
	bool complete = routines_using_address(binary, message, &users);

	VECTOR_FOREACH(user, &users) {
		if (only_reports(*user))
			complete &=
				routines_calling(binary, (*user)->entry, found);
		else
			routine_list_add(found, *user);
	}
	VECTOR_FREE(&users);
	return complete ? 0 :
			  FAIL(problem, "the collector's code does not decode");
}

static void find_by_hooks(struct binary *binary, int64_t flags,
			  uint32_t other_hook, routine_list *found)
{
	routine_list candidates = { 0 };

	routines_using_constants(binary, HOOK_ENTER, other_hook, &candidates);
	VECTOR_FOREACH(routine, &candidates)
		if (has_hook(*routine, flags, HOOK_ENTER) &&
		    has_effect(*routine, flags, SETS_BIT))
			routine_list_add(found, *routine);
	VECTOR_FREE(&candidates);
}

static int find_setters(struct binary *binary, struct ruby_anchors *anchors,
			routine_list *found, struct problem *problem)
{
	uint64_t message = binary_find_text(binary, ASSERTION, false, 0);

	if (message && find_by_assertion(binary, message, found, problem))
		return -1;
	if (!anchors->flags)
		anchors->flags = find_flags(found);
	if (!found->count && anchors->flags)
		find_by_hooks(binary, anchors->flags, HOOK_EXIT, found);
	if (!found->count && anchors->flags)
		find_by_hooks(binary, anchors->flags, HOOK_ENTER, found);
	if (!found->count || !anchors->flags)
		return FAIL(problem, "no code sets the during_gc flag, as "
				     "Ruby's default collector does");
	VECTOR_FOREACH(routine, found)
		if (!has_effect(*routine, anchors->flags, SETS_BIT))
			return FAIL(
				problem,
				"the function at %#llx checks the during_gc "
				"flag, but does not seem to set it",
				(unsigned long long)(*routine)->entry);
	return 0;
}

static bool stores_count(const access_list *stores, int64_t offset)
{
	VECTOR_FOREACH(store, stores)
		if (access_covers(store, offset, sizeof(uint64_t)))
			return true;
	return false;
}

/* gc_start raises the count and notes the reason. Unless both happen inside
 * the pauses that were found, those are not the right ones. */
static int confirm_count(struct ruby_anchors *anchors,
			 const access_list *stores, struct problem *problem)
{
	VECTOR_FOREACH(info, stores) {
		int64_t count = anchors->count ? anchors->count :
						 info->at + INFO_BELOW_COUNT;

		if (info->is_move && info->size == sizeof(uint32_t) &&
		    (count - info->at == INFO_BELOW_COUNT ||
		     count - info->at == INFO_BELOW_COUNT_2_7) &&
		    stores_count(stores, count)) {
			anchors->count = count;
			return 0;
		}
	}
	return FAIL(problem, "none of the pauses found starts a collection");
}

int ruby_find_pauses(struct binary *binary, struct ruby_anchors *anchors,
		     routine_list *holders, struct plan *plan,
		     struct problem *problem)
{
	static const char *const fatal_imports[] = { "rb_bug",
						     "rb_raise",
						     "rb_memerror",
						     "rb_assert_failure",
						     "rb_assert_failure_detail",
						     NULL };
	struct search search = { .walk = { fatal_imports, visit_until_exit },
				 .binary = binary,
				 .anchors = anchors,
				 .plan = plan,
				 .problem = problem };
	routine_list setters = { 0 };
	int result = find_setters(binary, anchors, &setters, problem);

	for (size_t i = 0; i < setters.count && !result; i++)
		result = add_pauses_of(&search, setters.items[i], holders);
	if (!result)
		result = confirm_count(anchors, &search.stores, problem);
	VECTOR_FREE(&setters);
	VECTOR_FREE(&search.stores);
	return result;
}

static int add_marking_ends_in(struct binary *binary, uint64_t function,
			       int64_t flags, struct plan *plan,
			       struct problem *problem)
{
	const struct routine *routine =
		function_may_use(binary, function, HOOK_END_MARK) ?
			routine_at(binary, function) :
			NULL;

	if (!routine)
		return 0;
	VECTOR_FOREACH(instruction, &routine->code)
		if (tests_hook(routine, instruction, flags, HOOK_END_MARK) &&
		    plan_add_site(plan, binary,
				  cheap_site_from(routine, instruction),
				  site_role(RUBY_MARKED), problem))
			return -1;
	return 0;
}

/* gc_marks_finish tests for its hook, at most two calls below a pause. */
int ruby_find_end_of_marking(struct binary *binary,
			     const struct ruby_anchors *anchors,
			     const routine_list *holders, struct plan *plan,
			     struct problem *problem)
{
	address_list nearby = { 0 };
	size_t direct;
	int result = 0;

	VECTOR_FOREACH(holder, holders) {
		VECTOR_PUSH(&nearby, (*holder)->entry);
		routine_callees(*holder, &nearby);
	}
	direct = nearby.count;
	for (size_t i = 0; i < direct; i++) {
		const struct routine *callee =
			routine_at(binary, nearby.items[i]);

		if (callee)
			routine_callees(callee, &nearby);
	}
	for (size_t i = 0; i < nearby.count && !result; i++)
		result = add_marking_ends_in(binary, nearby.items[i],
					     anchors->flags, plan, problem);
	VECTOR_FREE(&nearby);
	return result;
}
