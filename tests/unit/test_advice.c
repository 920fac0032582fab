/* Each rule of advice on both sides of each of its thresholds. */
#include "advice_checks.h"
#include "events.h"

/* So many pauses that are alike. Each is a collection. */
struct pauses {
	const char *generation;
	const char *cause;
	int count;
	int64_t ns;
	int64_t off_cpu_ns;
	int64_t examined; /* With 0, the object counts are unknown. */
	int64_t collected;
	const char *phase;
	const char *where;
};

struct run {
	const char *runtime;
	const char *version;
	int64_t ns; /* Ten seconds, if it is 0. */
	bool snapshots;
	bool cpu_unknown;
	struct pauses pauses[3];
};

static void add_pauses(struct process *process, const struct run *run,
		       const struct pauses *pauses)
{
	struct gc_event event =
		example_pause(process, pauses->generation, pauses->ns);

	event.cause = pauses->cause;
	event.phase = pauses->phase;
	event.where = pauses->where;
	if (!run->cpu_unknown)
		event.cpu_ns = pauses->ns - pauses->off_cpu_ns;
	if (pauses->examined) {
		event.examined = pauses->examined;
		event.collected = pauses->collected;
	}
	for (int i = 0; i < pauses->count; i++) {
		stats_list_add(&process->run.generations, &event);
		if (!run->snapshots)
			process_note(process, &event);
	}
}

static struct process *process_of(const struct run *run)
{
	struct process *process = example_process(1);

	process->runtime = run->runtime;
	string_replace(&process->version, run->version);
	process->run.observed_ns = run->ns ? run->ns : 10 * SECOND;
	for (size_t i = 0; i < ARRAY_SIZE(run->pauses); i++)
		add_pauses(process, run, &run->pauses[i]);
	return process;
}

static const struct run large_heap = {
	"python", "3.11.2",
	.pauses = { { "2", "threshold", 3, .ns = 10 * MILLISECOND,
		      .examined = 1000, .collected = 400 } }
};

TEST(freeze_needs_long_automatic_collections_that_free_little)
{
	assert_earns(large_heap, "python-freeze");
	assert_string_equal(
		given.evidence,
		"3 automatic full collections took 10ms each and "
		"30ms in all, 0.3% of the time. Each walked about 600 "
		"long-lived objects, 60% of all that it examined.");
	assert_contains(given.remedy, "gc.freeze()");
	assert_with(large_heap, pauses[0].count--, "");
	assert_with(large_heap, pauses[0].ns--, "");
	assert_with(large_heap, pauses[0].off_cpu_ns = MILLISECOND, "");
	assert_with(large_heap, pauses[0].collected++, "");
	assert_with(large_heap, pauses[0].collected = UNKNOWN, "");
	assert_with(large_heap, pauses[0].examined = UNKNOWN, "");
	assert_with(large_heap, pauses[0].cause = "shutdown", "");
	assert_with(large_heap, cpu_unknown = true, "python-freeze");
}

TEST(what_is_freed_at_exit_does_not_count_against_freezing)
{
	struct run run = large_heap;

	run.pauses[1] = run.pauses[0];
	run.pauses[1].cause = "shutdown";
	run.pauses[1].collected = run.pauses[1].examined;
	assert_earns(run, "python-freeze");
	assert_contains(given.evidence, "about 600 long-lived");
}

TEST(without_causes_freeze_allows_for_the_collections_at_exit)
{
	struct run run = large_heap;

	run.snapshots = true;
	assert_with(run, pauses[0].count = 7, "");
	run.pauses[0].collected = 250;
	assert_with(run, pauses[0].count = 6, "");
	assert_with(run, pauses[0].count = 7, "python-freeze");
	assert_null(strstr(given.evidence, "automatic"));
}

TEST(freeze_is_no_help_without_the_gil)
{
	assert_with(large_heap, version = "3.14.5", "python-freeze");
	assert_with(large_heap, version = "3.14.5t", "");
}

TEST(a_short_run_or_another_runtime_earns_nothing)
{
	assert_with(large_heap, ns = SECOND, "python-freeze");
	assert_with(large_heap, ns = SECOND - 1, "");
	assert_with(large_heap, ns = UNKNOWN, "");
	assert_with(large_heap, runtime = "ark", "");
	assert_with(large_heap, runtime = NULL, "");
	assert_earns((struct run){ .runtime = "python" }, "");
}

TEST(threshold_needs_frequent_and_costly_young_collections)
{
	struct run run = { "python", "3.12.1",
			   .pauses = { { "0", "threshold", 1000,
					 .ns = 500 * MICROSECOND,
					 .examined = 700 } } };

	assert_earns(run, "python-threshold");
	assert_contains(given.evidence, "1000 young collections, 100 a second");
	assert_contains(given.remedy, "default is 700)");
	assert_with(run, version = "3.13.0", "python-threshold");
	assert_contains(given.remedy, "default is 2000)");
	assert_with(run, version = NULL, "python-threshold");
	assert_null(strstr(given.remedy, "default"));
	assert_with(run, snapshots = true, "python-threshold");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[0].examined = 10000, "");
	assert_with(run, pauses[0].cause = "explicit", "python-explicit");
	run.pauses[0].ns *= 2;
	assert_with(run, pauses[0].count--, "");
}

static const struct run long_calls = {
	"python", "3.11.2",
	.pauses = { { "2", "explicit", 5, .ns = 10 * MILLISECOND } }
};

TEST(explicit_collections_must_be_long_or_add_up)
{
	struct run many = long_calls;

	assert_earns(long_calls, "python-explicit");
	assert_contains(given.remedy, "--stacks");
	assert_with(long_calls, pauses[0].count--, "");
	assert_with(long_calls, pauses[0].ns--, "");
	assert_with(long_calls, snapshots = true, "");
	many.pauses[0].ns = MILLISECOND;
	assert_with(many, pauses[0].count = 200, "python-explicit");
	assert_with(many, pauses[0].count = 199, "");
	many.ns = SECOND;
	assert_with(many, pauses[0].count = 50, "python-explicit");
	assert_with(many, pauses[0].count = 49, "");
}

TEST(the_place_named_is_one_that_calls_the_collector)
{
	struct run run = long_calls;

	run.pauses[0].where = "app.py:7 tidy";
	assert_earns(run, "python-explicit");
	assert_contains(given.evidence, "is app.py:7 tidy.");
	assert_null(strstr(given.remedy, "--stacks"));
	run.pauses[1] =
		(struct pauses){ "0", "threshold", 100, .ns = MILLISECOND,
				 .where = "app.py:9 load" };
	assert_earns(run, "python-explicit");
	assert_contains(given.evidence, "is app.py:7 tidy.");
	assert_with(run, pauses[1].ns = 11 * MILLISECOND, "python-explicit");
	assert_null(strstr(given.evidence, "app.py"));
}

TEST(a_long_place_keeps_its_end_and_whole_characters)
{
	struct text place = { 0 };

	for (int i = 0; i < 500; i++)
		text_add(&place, "\u20ac");
	text_add(&place, "/%s.py:7 f");
	assert_with(long_calls, pauses[0].where = place.data,
		    "python-explicit");
	assert_contains(given.evidence, "is ...\u20ac");
	assert_contains(given.evidence, "/%s.py:7 f.");
	text_free(&place);
}

TEST(malloc_must_cause_most_collections)
{
	struct run run = {
		"ruby", "3.1.2",
		.pauses = { { "minor", "malloc", 20, .ns = 25 * MILLISECOND },
			    { "minor", "newobj", 20, .ns = MILLISECOND } }
	};

	assert_earns(run, "ruby-malloc");
	assert_contains(given.evidence, "20 of 40 collections");
	assert_with(run, pauses[1].count++, "");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, snapshots = true, "");
	run.pauses[1].count = 0;
	run.pauses[0].ns *= 2;
	assert_with(run, pauses[0].count--, "");
}

TEST(oldmalloc_must_cause_most_majors)
{
	struct run run = { "ruby", "3.1.2",
			   .pauses = { { "major", "malloc/oldmalloc", 5,
					 .ns = 10 * MILLISECOND },
				       { "major", "newobj/nofree", 5,
					 .ns = MILLISECOND } } };

	assert_earns(run, "ruby-oldmalloc");
	assert_contains(given.evidence, "5 of 10 major");
	assert_with(run, pauses[0].cause = "newobj/oldmalloc",
		    "ruby-oldmalloc");
	assert_with(run, pauses[0].cause = "malloc/oldgen", "");
	assert_with(run, pauses[1].count++, "");
	assert_with(run, pauses[0].ns--, "");
	run.pauses[1].count = 0;
	assert_with(run, pauses[0].count--, "");
}

TEST(the_area_must_fill_often_and_at_a_cost)
{
	struct run run = { "ghc", "9.0.2",
			   .pauses = { { "0", "allocation", 1000,
					 .ns = MILLISECOND } } };

	assert_earns(run, "ghc-allocation-area");
	assert_contains(given.evidence, "1000 minor collections, 100 a second");
	assert_contains(given.remedy, "default is 1m");
	assert_with(run, version = "9.10.3", "ghc-allocation-area");
	assert_contains(given.remedy, "default is 4m");
	assert_with(run, snapshots = true, "ghc-allocation-area");
	assert_with(run, pauses[0].cause = "explicit", "");
	assert_with(run, pauses[0].ns--, "");
	run.pauses[0].ns *= 2;
	assert_with(run, pauses[0].count--, "");
}

TEST(idle_collections_must_be_costly)
{
	struct run run = { "ghc", "9.0.2",
			   .pauses = { { "1", "idle", 5,
					 .ns = 10 * MILLISECOND } } };

	assert_earns(run, "ghc-idle");
	assert_contains(given.remedy, "-Iw60");
	assert_with(run, version = "8.10.1", "ghc-idle");
	assert_null(strstr(given.remedy, "-Iw"));
	assert_with(run, pauses[0].count--, "");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[0].cause = "allocation", "");
	assert_with(run, snapshots = true, "");
}

TEST(the_atomic_phase_must_be_long)
{
	struct run run = { "luajit", "2.1",
			   .pauses = { { "incremental", "allocation", 3,
					 2 * MILLISECOND,
					 .phase = "atomic" } } };

	assert_earns(run, "luajit-atomic");
	assert_contains(given.evidence, "3 times and took 2.0ms each");
	assert_with(run, pauses[0].count--, "");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[0].off_cpu_ns = MILLISECOND, "");
	assert_with(run, pauses[0].phase = "sweep", "");
	assert_with(run, snapshots = true, "");
}

TEST(waiting_must_be_most_of_the_pauses)
{
	struct run run = { .runtime = "unheard-of",
			   .pauses = { { "old", NULL, 5, .ns = 39 * MILLISECOND,
					 .off_cpu_ns = 20 * MILLISECOND } } };

	assert_earns(run, "off-cpu");
	assert_string_equal(given.evidence,
			    "Of 195ms of pauses, the collecting thread spent "
			    "100ms (51%) off the CPU.");
	assert_with(run, snapshots = true, "off-cpu");
	assert_with(run, cpu_unknown = true, "");
	assert_with(run, pauses[0].ns = 40 * MILLISECOND, "");
	assert_with(run, pauses[0].off_cpu_ns--, "");
	run.pauses[0] = (struct pauses){ "old", NULL, 4, .ns = SECOND,
					 .off_cpu_ns = SECOND };
	assert_earns(run, "");
	run.pauses[0] = (struct pauses){ "old", NULL, 200, .ns = MILLISECOND,
					 .off_cpu_ns = MILLISECOND };
	assert_earns(run, "off-cpu");
	assert_with(run, pauses[0].count--, "");
}

#define ANY(choices, seed) (choices)[next_random(seed) % ARRAY_SIZE(choices)]

static void spoil(int64_t *figure, uint64_t *seed)
{
	static const int64_t extremes[] = { INT64_MIN, UNKNOWN, 0,
					    1,	       SECOND,	INT64_MAX };

	if (next_random(seed) % 2)
		*figure = ANY(extremes, seed);
}

static void spoil_process(struct process *process, uint64_t *seed)
{
	spoil(&process->run.observed_ns, seed);
	VECTOR_FOREACH(stats, &process->run.generations) {
		int64_t *figures[] = { &stats->collections,  &stats->pauses,
				       &stats->total_ns,     &stats->cpu_ns,
				       &stats->cpu_known_ns, &stats->examined,
				       &stats->collected };

		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			spoil(figures[i], seed);
	}
	VECTOR_FOREACH(share, &process->details.causes) {
		spoil(&share->collections, seed);
		spoil(&share->total_ns, seed);
	}
}

TEST(any_figures_give_whole_sentences)
{
	static const char *const names[] = { "python", "ruby", "luajit",
					     "ghc" };
	static const char *const versions[] = { NULL, "", "t", "9.2",
						"99999999999999999999.1" };
	static const struct {
		const char *generation, *cause;
	} kinds[] = {
		{ "0", "threshold" },  { "2", "threshold" },
		{ "2", "explicit" },   { "minor", "malloc" },
		{ "0", "allocation" }, { "major", "malloc/oldmalloc" },
		{ "1", "idle" },       { "incremental", NULL },
		{ NULL, "explicit" },
	};
	uint64_t seed = 6;
	size_t pieces = 0;

	for (int round = 0; round < 20000; round++) {
		struct run run = { .runtime = ANY(names, &seed),
				   .version = ANY(versions, &seed) };
		struct process *process;
		advice_list list;

		for (size_t i = 0; i < ARRAY_SIZE(run.pauses); i++) {
			size_t kind = next_random(&seed) % ARRAY_SIZE(kinds);

			run.pauses[i] =
				(struct pauses){ kinds[kind].generation,
						 kinds[kind].cause, 5, SECOND,
						 .phase = "atomic" };
		}
		process = process_of(&run);
		spoil_process(process, &seed);
		list = advice_for(process);
		VECTOR_FOREACH(advice, &list)
			assert_whole(advice->evidence);
		pieces += list.count;
		VECTOR_FREE(&list);
		process_free(process);
	}
	assert_true(pieces > 1000);
}

RUN_TESTS(
	cmocka_unit_test(
		freeze_needs_long_automatic_collections_that_free_little),
	cmocka_unit_test(
		without_causes_freeze_allows_for_the_collections_at_exit),
	cmocka_unit_test(what_is_freed_at_exit_does_not_count_against_freezing),
	cmocka_unit_test(freeze_is_no_help_without_the_gil),
	cmocka_unit_test(a_short_run_or_another_runtime_earns_nothing),
	cmocka_unit_test(threshold_needs_frequent_and_costly_young_collections),
	cmocka_unit_test(explicit_collections_must_be_long_or_add_up),
	cmocka_unit_test(the_place_named_is_one_that_calls_the_collector),
	cmocka_unit_test(a_long_place_keeps_its_end_and_whole_characters),
	cmocka_unit_test(malloc_must_cause_most_collections),
	cmocka_unit_test(oldmalloc_must_cause_most_majors),
	cmocka_unit_test(the_area_must_fill_often_and_at_a_cost),
	cmocka_unit_test(idle_collections_must_be_costly),
	cmocka_unit_test(the_atomic_phase_must_be_long),
	cmocka_unit_test(waiting_must_be_most_of_the_pauses),
	cmocka_unit_test(any_figures_give_whole_sentences))
