#include "output/diff/comparison.h"

#include <sys/param.h>

#define NAMES_LISTED 4

static const char *name_of(const struct side *side)
{
	return process_workload(side->pool->sum);
}

bool match_is_whole(const struct match *match)
{
	return match->sides[BEFORE].pool && match->sides[AFTER].pool;
}

bool match_is_idle(const struct match *match)
{
	return !stats_has_activity(&match->sides[BEFORE].stats) &&
	       !stats_has_activity(&match->sides[AFTER].stats);
}

const struct process *match_subject(const struct match *match)
{
	return (match->sides[BEFORE].pool ?: match->sides[AFTER].pool)->sum;
}

static void add_alone(struct comparison *comparison, const struct pool *pool,
		      int side)
{
	const struct period *run = &pool->sum->run;
	struct match match = { .runtime = pool->sum->runtime,
			       .long_ns = comparison->long_ns };

	match.sides[side] =
		(struct side){ pool, stats_list_sum(&run->generations),
			       cost_of(run), run->observed_ns };
	match.sides[!side].stats = stats_new(NULL);
	VECTOR_PUSH(&comparison->matches, match);
}

static bool is_alone_in(const struct match *match, int side)
{
	return match->sides[side].pool && !match->sides[!side].pool;
}

/* The second is left with no side at all. */
static void join(struct match *before, struct match *after)
{
	before->sides[AFTER] = after->sides[AFTER];
	after->sides[AFTER] = (struct side){ .stats = stats_new(NULL) };
}

static struct match *alone_named(const struct comparison *comparison, int side,
				 const char *name)
{
	VECTOR_FOREACH(match, &comparison->matches)
		if (is_alone_in(match, side) &&
		    same_string(name_of(&match->sides[side]), name))
			return match;
	return NULL;
}

static void add_names(struct text *text, const struct report *report)
{
	for (size_t i = 0; i < MIN(report->pools.count, NAMES_LISTED); i++)
		text_addf(text, "%s%.60s", i ? ", " : "",
			  process_workload(report->pools.items[i]->sum));
	if (report->pools.count > NAMES_LISTED)
		text_add(text, " and more");
	text_add(text, report->pools.count ? "" : "nothing");
}

static int refuse(const char *what, const char *remedy,
		  const struct report reports[SIDES], struct problem *problem)
{
	struct text names = { 0 };

	text_add(&names, "the first file has ");
	add_names(&names, &reports[BEFORE]);
	text_add(&names, ", and the second has ");
	add_names(&names, &reports[AFTER]);
	problem_set(problem, "%s: %s; %s", what, names.data, remedy);
	text_free(&names);
	return -1;
}

static int by_name_then_side(const void *one, const void *other)
{
	const struct match *first = one, *second = other;

	return strcmp(first->runtime, second->runtime) ?:
		       strcmp(process_workload(match_subject(first)), process_workload(match_subject(second))) ?:
		       is_alone_in(first, AFTER) - is_alone_in(second, AFTER);
}

static void drop_empty(struct comparison *comparison)
{
	size_t kept = 0;

	VECTOR_FOREACH(match, &comparison->matches)
		if (match->sides[BEFORE].pool || match->sides[AFTER].pool)
			comparison->matches.items[kept++] = *match;
	comparison->matches.count = kept;
}

static void join_by_name(struct comparison *comparison)
{
	drop_empty(comparison);
	VECTOR_SORT(&comparison->matches, by_name_then_side);
	for (size_t i = 1; i < comparison->matches.count; i++) {
		struct match *after = &comparison->matches.items[i],
			     *before = after - 1;

		if (is_alone_in(before, BEFORE) && is_alone_in(after, AFTER) &&
		    same_string(before->runtime, after->runtime) &&
		    same_string(name_of(&before->sides[BEFORE]),
				name_of(&after->sides[AFTER])))
			join(before, after);
	}
}

/* The only workload of that runtime that paused and has no match. */
static struct match *only_leftover(const struct comparison *comparison,
				   const char *runtime, int side)
{
	struct match *found = NULL;

	VECTOR_FOREACH(match, &comparison->matches) {
		if (!is_alone_in(match, side) || match_is_idle(match) ||
		    !same_string(match->runtime, runtime))
			continue;
		if (found)
			return NULL;
		found = match;
	}
	return found;
}

/* The change may have been to the name itself. */
static void join_leftovers(struct comparison *comparison)
{
	VECTOR_FOREACH(after, &comparison->matches) {
		struct match *before;

		if (is_alone_in(after, AFTER) && !match_is_idle(after) &&
		    only_leftover(comparison, after->runtime, AFTER) == after &&
		    (before =
			     only_leftover(comparison, after->runtime, BEFORE)))
			join(before, after);
	}
}

static int by_longest_pause(const void *one, const void *other)
{
	const struct side *first = ((const struct match *)one)->sides,
			  *second = ((const struct match *)other)->sides;
	int64_t left =
		MAX(first[BEFORE].stats.max_ns, first[AFTER].stats.max_ns);
	int64_t right =
		MAX(second[BEFORE].stats.max_ns, second[AFTER].stats.max_ns);

	return (left < right) - (left > right) ?: by_name_then_side(one, other);
}

int comparison_make(struct comparison *comparison,
		    const struct report reports[SIDES],
		    const struct comparison_request *request,
		    struct problem *problem)
{
	bool any_paused = false;

	*comparison = (struct comparison){ .long_ns = request->long_ns };
	for (int side = 0; side < SIDES; side++)
		VECTOR_FOREACH(pool, &reports[side].pools)
			add_alone(comparison, *pool, side);
	VECTOR_FOREACH(pairing, &request->pairings) {
		struct match *before =
			alone_named(comparison, BEFORE, pairing->names[BEFORE]);
		struct match *after =
			alone_named(comparison, AFTER, pairing->names[AFTER]);

		if (!before || !after)
			return refuse(
				"--pair names a workload that is not there",
				"give each of those names once at most",
				reports, problem);
		join(before, after);
	}
	join_by_name(comparison);
	join_leftovers(comparison);
	drop_empty(comparison);
	VECTOR_SORT(&comparison->matches, by_longest_pause);
	/* Idle helpers that are in both files are no comparison, if others
	 * paused. */
	VECTOR_FOREACH(match, &comparison->matches) {
		any_paused |= !match_is_idle(match);
		if (match_is_whole(match) &&
		    (!match_is_idle(match) || !any_paused))
			return 0;
	}
	return refuse("no workload matches",
		      "say which are the same with --pair BEFORE=AFTER",
		      reports, problem);
}

void comparison_free(struct comparison *comparison)
{
	VECTOR_FOREACH(match, &comparison->matches)
		for (int side = 0; side < SIDES; side++)
			stats_free(&match->sides[side].stats);
	VECTOR_FREE(&comparison->matches);
}
