/* The rules for Node.js and PHP, on both sides of each of their thresholds. */
#include "advice_checks.h"
#include "events.h"
#include "runtimes/node/node.h"
#include "runtimes/php/php.h"

/* So many collections that are alike. */
struct pauses {
	const char *generation;
	const char *cause;
	int count;
	int64_t ns;
	int64_t collected;
};

/* Ten seconds of a process. A figure of 0 is not known. */
struct run {
	const char *runtime;
	struct pauses pauses[2];
	bool snapshots;
	int64_t semi_space, old_space, level, allocated, cgroup_memory;
};

static void add_figure(struct process *process, const struct counter_def *def,
		       int64_t value)
{
	if (value)
		sample_add(&process->run.sampled, def, value);
}

static void add_pauses(struct process *process, const struct run *run,
		       const struct pauses *pauses)
{
	const struct measures *measures =
		&runtime_named(run->runtime)->measures;
	struct gc_event event =
		example_pause(process, pauses->generation, pauses->ns);

	event.cause = pauses->cause;
	event.collected = pauses->collected;
	for (int i = 0; i < pauses->count; i++) {
		stats_list_add(&process->run.generations, &event);
		if (!run->snapshots)
			process_note(process, &event);
		if (measures->note_pause)
			measures->note_pause(&event, NULL,
					     &process->run.sampled);
	}
}

static struct process *process_of(const struct run *run)
{
	struct process *process = example_process(1);

	process->runtime = run->runtime;
	process->run.observed_ns = 10 * SECOND;
	for (size_t i = 0; i < ARRAY_SIZE(run->pauses); i++)
		add_pauses(process, run, &run->pauses[i]);
	add_figure(process, &node_semi_space, run->semi_space);
	add_figure(process, &node_old_space, run->old_space);
	add_figure(process, &counter_heap_bytes, run->level);
	add_figure(process, &counter_allocated, run->allocated);
	add_figure(process, &setting_cgroup_memory, run->cgroup_memory);
	return process;
}

static const struct run scavenging = { "node",
				       { { "scavenge", "allocation-failure", 20,
					   .ns = 50 * MILLISECOND } },
				       .semi_space = 16 * MIB,
				       .old_space = 1000 * MIB,
				       .allocated = 40 * MIB };

TEST(semi_space_needs_many_costly_scavenges_of_a_full_one)
{
	struct run few = scavenging;

	assert_with(scavenging, snapshots = true, "node-semi-space");
	assert_with(scavenging, pauses[0].cause = "task", "node-semi-space");
	assert_with(scavenging, pauses[0].cause = "testing", "");
	assert_with(scavenging, pauses[0].ns--, "");
	assert_with(scavenging, allocated--, "");
	assert_with(scavenging, semi_space = 0, "");
	assert_with(scavenging, level = 700 * MIB, "node-heap-limit");
	few.pauses[0].ns *= 2;
	assert_with(few, pauses[0].count--, "");
}

TEST(semi_space_starts_from_the_one_in_force_and_fits_the_cgroup)
{
	struct run run = scavenging;

	run.allocated = 2000 * MIB;
	assert_with(run, semi_space = 16 * MIB, "node-semi-space");
	assert_contains(given.remedy, "--max-semi-space-size=64,");
	assert_contains(given.remedy, "grow by 144 MiB.");
	assert_with(run, semi_space = MIB, "node-semi-space");
	assert_contains(given.remedy, "size=16,");
	assert_with(run, semi_space = 64 * MIB, "node-semi-space");
	assert_contains(given.remedy, "size=128,");
	assert_with(run, semi_space = 128 * MIB, "");
	assert_with(run, cgroup_memory = 100 * MIB, "node-semi-space");
	assert_contains(given.remedy, "size=32,");
	assert_with(run, cgroup_memory = 50 * MIB, "");
}

TEST(heap_limit_needs_a_heap_near_it)
{
	struct run run = { "node",
			   { { "mark-compact", "allocation-failure", 3,
			       .ns = MILLISECOND } },
			   .old_space = 100 * MIB,
			   .level = 70 * MIB };

	assert_with(run, cgroup_memory = 200 * MIB, "node-heap-limit");
	assert_contains(given.remedy, "--max-old-space-size=200,");
	assert_contains(given.remedy, "grow by 100 MiB.");
	assert_with(run, cgroup_memory = 100 * MIB, "node-heap-limit");
	assert_contains(given.remedy, "first raise its cgroup's");
	assert_with(run, level--, "");
	assert_with(run, old_space = 0, "");
}

TEST(external_needs_most_collections_to_have_that_cause)
{
	struct run run = { "node",
			   .pauses = { { "scavenge", "external-memory-pressure",
					 10, .ns = 10 * MILLISECOND },
				       { "scavenge", "task", 10, .ns = 1 } } };

	assert_earns(run, "node-external");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[1].count++, "");
	assert_with(run, snapshots = true, "");
	run.pauses[1].count = 0;
	assert_with(run, pauses[0].count--, "");
}

TEST(external_is_inferred_from_marking_with_little_allocated)
{
	struct run run = { "node",
			   { { "mark-compact",
			       "finalize-incremental-marking-via-task", 10,
			       .ns = 10 * MILLISECOND } },
			   .old_space = 100 * MIB,
			   .allocated = 40 * MIB - 1 };

	assert_earns(run, "node-external");
	assert_with(run, allocated++, "");
	assert_with(run, allocated = 0, "");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[0].cause = "testing", "");
	assert_with(run, level = 70 * MIB, "node-heap-limit");
	run.allocated = MIB;
	assert_with(run, pauses[0].count--, "");
}

TEST(futile_needs_costly_automatic_runs_that_free_next_to_nothing)
{
	struct run run = {
		"php", .pauses = { { "full", "threshold", 10, 10 * MILLISECOND,
				     .collected = 99 },
				   { "full", "threshold", 1, 100 * MILLISECOND,
				     .collected = 5000 } }
	};

	assert_earns(run, "php-futile");
	assert_contains(given.evidence, "10 of 11 runs");
	assert_with(run, snapshots = true, "php-futile");
	assert_with(run, pauses[1].ns++, "");
	run.pauses[1].count = 0;
	assert_with(run, pauses[0].count--, "");
	assert_with(run, pauses[0].ns--, "");
	assert_with(run, pauses[0].collected++, "");
	assert_with(run, pauses[0].collected = UNKNOWN, "");
	assert_with(run, pauses[0].cause = "explicit", "");
}

RUN_TESTS(
	cmocka_unit_test(semi_space_needs_many_costly_scavenges_of_a_full_one),
	cmocka_unit_test(
		semi_space_starts_from_the_one_in_force_and_fits_the_cgroup),
	cmocka_unit_test(heap_limit_needs_a_heap_near_it),
	cmocka_unit_test(external_needs_most_collections_to_have_that_cause),
	cmocka_unit_test(
		external_is_inferred_from_marking_with_little_allocated),
	cmocka_unit_test(
		futile_needs_costly_automatic_runs_that_free_next_to_nothing))
