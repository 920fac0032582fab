/* The verdicts on memory, workers that are judged together, and what is said
 * when there is no advice. */
#include <signal.h>

#include "events.h"
#include "model/pool.h"
#include "output/text/cost_text.h"
#include "runtimes/advice/advice.h"
#include "unit.h"

static void sample(struct process *process, int64_t time,
		   const struct counter_def *def, int64_t value)
{
	struct counter counter = { def, value };

	counters_add(&process->run.sampled, &counter, 1);
	process_note_levels(process, time, &counter, 1);
	process->run.observed_ns = time;
}

static void pause_at(struct process *process, int64_t time, int64_t ns)
{
	struct gc_event event = example_pause(process, "2", ns);

	event.time = time;
	event.cause = "threshold";
	event.examined = 1000;
	event.collected = 160;
	stats_list_add(&process->run.generations, &event);
	process_note(process, &event);
}

/* Empty if it has no such advice. */
static const char *evidence_of(const struct process *process, const char *id)
{
	static struct advice found;
	advice_list list = advice_for(process);

	found = (struct advice){ 0 };
	VECTOR_FOREACH(advice, &list)
		if (same_string(advice->id, id))
			found = *advice;
	VECTOR_FREE(&list);
	return found.evidence;
}

/* A level each second, from 100 MiB, that rises so much each second up to a
 * ceiling, with so much noise on top. */
struct heap {
	int64_t seconds;
	int64_t rise;
	int64_t ceiling;
	int64_t noise;
};

static struct process *process_with(struct heap heap, uint64_t seed)
{
	struct process *process = example_process(1);

	for (int64_t second = 0; second < heap.seconds; second++) {
		int64_t level = 100 * MIB + second * heap.rise;

		if (heap.ceiling && level > heap.ceiling)
			level = heap.ceiling;
		level += (int64_t)(next_random(&seed) %
				   (uint64_t)(heap.noise + 1));
		sample(process, (10 + second) * SECOND, &counter_heap_bytes,
		       level);
	}
	return process;
}

static enum trend_verdict verdict_on(struct heap heap, uint64_t seed)
{
	struct process *process = process_with(heap, seed);
	enum trend_verdict verdict = heap_trend_of(&process->heap).verdict;

	process_free(process);
	return verdict;
}

TEST(a_steady_heap_is_never_rising)
{
	for (uint64_t seed = 1; seed <= 300; seed++)
		assert_int_equal(verdict_on((struct heap){ 40 + (int64_t)seed,
							   .noise = 40 * MIB },
					    seed),
				 TREND_STEADY);
}

TEST(a_leak_shows_through_noise)
{
	for (uint64_t seed = 1; seed <= 300; seed++)
		assert_int_equal(
			verdict_on((struct heap){ 100 + (int64_t)seed, MIB,
						  .noise = 30 * MIB },
				   seed),
			TREND_RISING);
}

TEST(a_cache_that_has_filled_is_steady)
{
	assert_int_equal(
		verdict_on((struct heap){ 200, MIB, .ceiling = 190 * MIB }, 1),
		TREND_STEADY);
	assert_int_equal(verdict_on((struct heap){ 200, .rise = MIB / 10 }, 1),
			 TREND_STEADY);
	assert_int_equal(verdict_on((struct heap){ 10, .rise = 20 * MIB }, 1),
			 TREND_UNKNOWN);
}

TEST(a_leak_has_its_rate_and_the_time_left)
{
	struct process *process =
		process_with((struct heap){ 128, .rise = MIB }, 1);

	assert_contains(
		evidence_of(process, "heap-rising"),
		"from 100 MiB to 196 MiB in 127.0s, by 60 MiB a minute.");
	sample(process, 137 * SECOND, &counter_heap_limit, 827 * MIB);
	assert_contains(
		evidence_of(process, "heap-rising"),
		"in trouble in about 10 minutes, near its limit of 827 MiB.");
	process_free(process);
}

TEST(a_leak_of_strings_shows_in_resident_memory)
{
	struct process *process = example_process(1);

	for (int64_t second = 10; second < 90; second++) {
		sample(process, second * SECOND, &counter_live_objects, 6650);
		sample(process, second * SECOND, &counter_rss_anon,
		       second * MIB);
	}
	assert_contains(evidence_of(process, "heap-rising"), "resident memory");
	process_free(process);
}

/* Four levels, in MiB, over 100 seconds. A level of 0 is left out. */
static enum trend_verdict verdict_on_few(const int64_t *levels,
					 int64_t resident_rise)
{
	struct process *process = example_process(1);
	enum trend_verdict verdict;

	for (int64_t second = 0; second < 100; second++) {
		int64_t time = (10 + second) * SECOND;

		sample(process, time, &counter_allocated, MIB);
		sample(process, time, &counter_rss_anon,
		       100 * MIB + second * resident_rise);
		if (second % 25 == 0 && levels[second / 25])
			sample(process, time, &counter_heap_bytes,
			       levels[second / 25] * MIB);
	}
	verdict = heap_trend_of(&process->heap).verdict;
	process_free(process);
	return verdict;
}

#define assert_few(verdict, resident_rise, ...)                             \
	assert_int_equal(                                                   \
		verdict_on_few((int64_t[4]){ __VA_ARGS__ }, resident_rise), \
		verdict)

TEST(a_few_levels_show_a_leak_only_if_resident_memory_agrees)
{
	assert_few(TREND_RISING, MIB, 16, 69, 88, 108);
	assert_few(TREND_RISING, MIB, 16, 50, 50, 60);
	assert_few(TREND_UNKNOWN, 0, 16, 69, 88, 108);
	assert_few(TREND_UNKNOWN, MIB, 16, 50, 50, 59);
	assert_few(TREND_UNKNOWN, MIB, 16, 69, 68, 108);
	assert_few(TREND_UNKNOWN, MIB, 16, 108);
}

TEST(garbage_that_awaits_a_first_collection_is_no_leak)
{
	assert_few(TREND_UNKNOWN, MIB, 0);
}

static bool died_of_its_heap(int64_t heap, const struct counter_def *end,
			     int64_t value)
{
	struct process *process = example_process(1);
	bool diagnosed;

	sample(process, 0, &counter_heap_limit, 100);
	sample(process, 0, &counter_heap_bytes, heap);
	sample(process, 0, end, value);
	diagnosed = *evidence_of(process, "heap-full");
	process_free(process);
	return diagnosed;
}

TEST(only_a_failure_with_a_full_heap_is_diagnosed)
{
	assert_true(died_of_its_heap(70, &counter_exit_signal, SIGABRT));
	assert_true(died_of_its_heap(70, &counter_exit_status, 1));
	assert_true(died_of_its_heap(1, &counter_oom_killed, 1));
	assert_false(died_of_its_heap(69, &counter_exit_signal, SIGABRT));
	assert_false(died_of_its_heap(99, &counter_exit_signal, SIGTERM));
	assert_false(died_of_its_heap(99, &counter_exit_status, 128 + SIGTERM));
}

/* Two long collections, one too few for the advice. */
static struct process *worker(int64_t pid, const char *workload, int64_t from)
{
	struct process *process = example_process(pid);

	attribute_set(&process->attributes, ATTRIBUTE_WORKLOAD, workload);
	process->run.observed_ns = 10 * SECOND;
	pause_at(process, from, 300 * MILLISECOND);
	pause_at(process, from + 9 * SECOND, 100 * MILLISECOND);
	return process;
}

TEST(a_workloads_processes_are_judged_together)
{
	struct process *all[] = { worker(1, "web", 0), worker(2, "web", SECOND),
				  worker(3, "mail", 0) };
	pool_list pools = pools_make(all, ARRAY_SIZE(all));
	struct text headline = { 0 };

	assert_int_equal(pools.count, 2);
	for (size_t i = 0; i < 2; i++)
		assert_contains(evidence_of(all[i], "python-freeze"),
				"Over the workload's 2 processes: 4 automatic");
	assert_string_equal(evidence_of(all[2], "python-freeze"), "");
	cost_add_headline(&headline, costliest_of(&pools));
	assert_string_equal(
		headline.data,
		"web (python 3.11.2), 2 processes, 10.0s: GC paused it "
		"for 4.0% of the time, and its longest pause was 300ms.");
	text_free(&headline);
	pools_free(&pools);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		process_free(all[i]);
}

static void assert_outlook(int64_t observed_ns, int pauses, int64_t ns,
			   const char *expected)
{
	struct process *process = example_process(1);
	struct text words = { 0 };
	pool_list pools;

	process->runtime = "ark";
	process->run.observed_ns = observed_ns;
	for (int i = 0; i < pauses; i++)
		pause_at(process, 0, ns);
	pools = pools_make(&process, 1);
	cost_add_outlook(&words, *pools.items);
	pools_free(&pools);
	assert_contains(words.data, expected);
	text_free(&words);
	process_free(process);
}

TEST(no_advice_has_its_reason)
{
	assert_outlook(SECOND - 1, 1, 1, "too short");
	assert_outlook(MINUTE, 2, SECOND, "Record for about 5 minutes.");
	assert_outlook(MINUTE, 5, SECOND, "no rule knows");
	assert_outlook(SECOND, 50, MILLISECOND, "no rule knows");
	assert_outlook(10 * SECOND, 50, MILLISECOND, "all is well so far");
	assert_outlook(MINUTE, 50, MILLISECOND, "all is well.");
}

RUN_TESTS(cmocka_unit_test(a_steady_heap_is_never_rising),
	  cmocka_unit_test(a_leak_shows_through_noise),
	  cmocka_unit_test(a_cache_that_has_filled_is_steady),
	  cmocka_unit_test(a_leak_has_its_rate_and_the_time_left),
	  cmocka_unit_test(a_leak_of_strings_shows_in_resident_memory),
	  cmocka_unit_test(
		  a_few_levels_show_a_leak_only_if_resident_memory_agrees),
	  cmocka_unit_test(garbage_that_awaits_a_first_collection_is_no_leak),
	  cmocka_unit_test(only_a_failure_with_a_full_heap_is_diagnosed),
	  cmocka_unit_test(a_workloads_processes_are_judged_together),
	  cmocka_unit_test(no_advice_has_its_reason))
