/* Each of Go's rules of advice on both sides of each of its thresholds. */
#include "advice_checks.h"
#include "events.h"
#include "model/cost.h"
#include "runtimes/go/measure.h"

/* Ten seconds of a Go program. A figure may be UNKNOWN. */
struct run {
	int cycles;
	int explicit_cycles;
	int64_t cpu_ns;
	int64_t gc_cpu_ns;
	int64_t live;
	int64_t resident;
	int64_t gogc;
	int64_t limit;
	int64_t procs;
	int64_t millicpus;
	int64_t cgroup_memory;
};

static const struct run costly = {
	.cycles = 50,
	.cpu_ns = 4 * SECOND,
	.gc_cpu_ns = SECOND,
	.live = 100 * MIB,
	.resident = 220 * MIB,
	.gogc = 100,
	.limit = GOMEMLIMIT_OFF,
	.procs = 2,
	.millicpus = UNKNOWN,
	.cgroup_memory = UNKNOWN,
};

static void add_cycles(struct process *process, const char *cause, int count)
{
	struct gc_event event = example_pause(process, "full", MICROSECOND);

	event.cause = cause;
	for (int i = 0; i < count; i++) {
		stats_list_add(&process->run.generations, &event);
		process_note(process, &event);
	}
}

static struct process *process_of(const struct run *run)
{
	struct process *process = example_process(1);
	const struct counter counters[] = {
		{ &counter_process_cpu, run->cpu_ns },
		{ &counter_gc_cpu_est, run->gc_cpu_ns },
		{ &counter_heap_bytes, run->live },
		{ &counter_rss_anon, run->resident },
		{ &go_gogc, run->gogc },
		{ &go_memory_limit, run->limit },
		{ &go_maxprocs, run->procs },
		{ &setting_cgroup_cpus, run->millicpus },
		{ &setting_cgroup_memory, run->cgroup_memory },
	};

	process->runtime = "go";
	process->run.observed_ns = 10 * SECOND;
	add_cycles(process, "allocation", run->cycles);
	add_cycles(process, "explicit", run->explicit_cycles);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (counters[i].value != UNKNOWN)
			counters_add(&process->run.sampled, &counters[i], 1);
	return process;
}

TEST(gogc_needs_a_tenth_of_the_cpu_in_cycles_that_allocation_set_off)
{
	assert_with(costly, gc_cpu_ns = 400 * MILLISECOND, "go-gogc");
	assert_with(costly, gc_cpu_ns = 399 * MILLISECOND, "");
	assert_with(costly, cpu_ns = 2 * SECOND, "go-gogc");
	assert_with(costly, cpu_ns = 2 * SECOND - 1, "");
	assert_with(costly, cycles = 5, "go-gogc");
	assert_with(costly, cycles = 4, "");
	assert_with(costly, explicit_cycles = 49, "go-gogc");
	assert_with(costly, explicit_cycles = 50, "");
	assert_with(costly, gogc = GOGC_OFF, "");
}

TEST(what_is_not_known_earns_nothing)
{
	assert_with(costly, gc_cpu_ns = UNKNOWN, "");
	assert_with(costly, live = UNKNOWN, "");
	assert_with(costly, gogc = UNKNOWN, "");
	assert_with(costly, limit = UNKNOWN, "");
}

TEST(gogc_starts_from_the_setting_and_states_the_memory)
{
	assert_with(costly, gogc = 50, "go-gogc");
	assert_string_equal(given.remedy,
			    "Start it with GOGC=200. Between cycles its heap "
			    "will then reach about 300 MiB, which is 150 MiB "
			    "more.");
	assert_with(costly, gogc = 10, "go-gogc");
	assert_contains(given.remedy, "GOGC=100.");
	assert_with(costly, live = MIB, "go-gogc");
	assert_contains(given.remedy, "about 16 MiB, which is 12 MiB more");
	assert_with(costly, live = 512 * MIB, "go-gogc");
	assert_contains(given.remedy, "GOGC=200.");
}

TEST(gogc_heeds_the_limits_on_memory)
{
	assert_with(costly, cgroup_memory = 1000 * MIB, "go-gogc");
	assert_contains(given.remedy, "GOGC=400.");
	assert_contains(given.remedy, "Add GOMEMLIMIT=900MiB");
	assert_with(costly, cgroup_memory = 500 * MIB, "go-gogc");
	assert_contains(given.remedy, "GOGC=200.");
	assert_null(strstr(given.remedy, "to spare"));
	assert_with(costly, cgroup_memory = 300 * MIB, "go-gogc");
	assert_contains(given.remedy, "only 50 MiB to spare");
	assert_with(costly, limit = 300 * MIB, "go-gogc");
	assert_contains(given.remedy, "also needs GOMEMLIMIT=600MiB");
}

TEST(the_memory_limit_must_set_the_pace)
{
	struct run tight = costly;

	assert_with(costly, limit = 248 * MIB, "go-gogc");
	assert_with(costly, limit = 247 * MIB, "go-memory-limit");
	tight.limit = 110 * MIB;
	assert_with(tight, gogc = 100, "go-memory-limit");
	assert_contains(given.remedy, "GOMEMLIMIT=271MiB");
	assert_contains(given.remedy, "grow by up to 161 MiB");
	assert_with(tight, gogc = GOGC_OFF, "go-memory-limit");
	assert_contains(given.remedy, "GOMEMLIMIT=365MiB");
	assert_with(tight, cgroup_memory = 300 * MIB, "go-memory-limit");
	assert_contains(given.remedy, "only 50 MiB to spare");
	assert_with(tight, gc_cpu_ns = 399 * MILLISECOND, "");
}

TEST(maxprocs_must_be_twice_a_quota_that_is_in_use)
{
	struct run run = costly;

	run.gc_cpu_ns = 300 * MILLISECOND;
	run.millicpus = 500;
	run.procs = 32;
	assert_with(run, procs = 4, "go-maxprocs");
	assert_contains(given.remedy, "GOMAXPROCS=1,");
	assert_with(run, procs = 3, "");
	assert_with(run, millicpus = UNKNOWN, "");
	assert_with(run, millicpus = 1600, "go-maxprocs");
	assert_contains(given.remedy, "GOMAXPROCS=2,");
	assert_with(run, millicpus = 1601, "");
	assert_with(run, gc_cpu_ns = 200 * MILLISECOND, "go-maxprocs");
	assert_with(run, gc_cpu_ns = 199 * MILLISECOND, "");
}

TEST(a_process_that_a_small_quota_holds_back_is_not_idle)
{
	struct run run = costly;

	run.cpu_ns = SECOND;
	run.millicpus = 100;
	run.procs = 32;
	assert_with(run, gc_cpu_ns = 50 * MILLISECOND, "go-maxprocs");
	assert_with(run, gc_cpu_ns = 49 * MILLISECOND, "");
}

TEST(any_figures_give_whole_sentences)
{
	static const int64_t extremes[] = { UNKNOWN, 0,	       1,
					    SECOND,  GOGC_OFF, INT64_MAX };
	uint64_t seed = 15;
	size_t earned = 0;

	for (int round = 0; round < 5000; round++) {
		struct run run = costly;
		int64_t *figures[] = { &run.cpu_ns,	  &run.gc_cpu_ns,
				       &run.live,	  &run.resident,
				       &run.gogc,	  &run.limit,
				       &run.procs,	  &run.millicpus,
				       &run.cgroup_memory };

		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			if (next_random(&seed) % 2)
				*figures[i] = extremes[next_random(&seed) %
						       ARRAY_SIZE(extremes)];
		earned += *ids_for(run) != '\0';
	}
	assert_true(earned > 500);
}

RUN_TESTS(
	cmocka_unit_test(
		gogc_needs_a_tenth_of_the_cpu_in_cycles_that_allocation_set_off),
	cmocka_unit_test(what_is_not_known_earns_nothing),
	cmocka_unit_test(gogc_starts_from_the_setting_and_states_the_memory),
	cmocka_unit_test(gogc_heeds_the_limits_on_memory),
	cmocka_unit_test(the_memory_limit_must_set_the_pace),
	cmocka_unit_test(maxprocs_must_be_twice_a_quota_that_is_in_use),
	cmocka_unit_test(a_process_that_a_small_quota_holds_back_is_not_idle),
	cmocka_unit_test(any_figures_give_whole_sentences))
