#include "unit.h"

#include "base/units.h"
#include "events.h"

static void add_pause(stats_list *list, const char *generation, int64_t ns)
{
	struct gc_event event = example_pause(NULL, generation, ns);

	stats_list_add(list, &event);
}

static int compare_numbers(const void *one, const void *other)
{
	int64_t first = *(const int64_t *)one, second = *(const int64_t *)other;

	return (first > second) - (first < second);
}

TEST(merged_percentiles_are_within_two_percent)
{
	uint64_t seed = 3;

	for (int round = 0; round < 200; round++) {
		size_t count = next_random(&seed) % 500 + 1;
		stats_list halves[2] = { 0 };
		int64_t exact[500];

		for (size_t i = 0; i < count; i++) {
			exact[i] = (int64_t)(next_random(&seed) >>
					     (20 + next_random(&seed) % 44));
			add_pause(&halves[i % 2], "0", exact[i]);
		}
		stats_list_merge(&halves[0], &halves[1]);
		qsort(exact, count, sizeof(*exact), compare_numbers);
		for (int percent = 1; percent <= 100; percent++) {
			int64_t truth = exact[(count * percent + 99) / 100 - 1];

			assert_in_range(
				stats_percentile(halves[0].items, percent),
				truth - truth / 50, truth + truth / 50);
		}
		assert_int_equal(halves[0].items->min_ns, exact[0]);
		assert_int_equal(halves[0].items->max_ns, exact[count - 1]);
		stats_list_free(&halves[0]);
		stats_list_free(&halves[1]);
	}
}

TEST(the_written_histogram_has_eight_buckets_to_a_doubling)
{
	const int64_t pauses[] = {
		0, 15, 17, 1024, 1151, 1152, 2047, INT64_MAX
	};
	struct histogram histogram = { 0 };
	struct text text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(pauses); i++)
		histogram_add(&histogram, pauses[i]);
	histogram_describe(&histogram, &text);
	assert_string_equal(
		text.data,
		"0:1 15:1 16:1 1024:2 1152:1 1920:1 8646911284551352320:1");
	histogram_free(&histogram);
	text_free(&text);
}

TEST(lost_pauses_are_in_the_totals_and_the_maximum_only)
{
	struct gc_event lost = example_pause(NULL, "2", 9000);
	stats_list list = { 0 };

	lost.kind = EVENT_LOST;
	lost.pauses = lost.collections = 3;
	lost.max_ns = 5000;
	stats_list_add(&list, &lost);
	assert_int_equal(stats_percentile(list.items, 50), UNKNOWN);
	add_pause(&list, "2", 100);

	assert_int_equal(list.items->pauses, 4);
	assert_int_equal(list.items->lost, 3);
	assert_int_equal(list.items->total_ns, 9100);
	assert_int_equal(list.items->max_ns, 5000);
	assert_int_equal(stats_percentile(list.items, 99), 100);
	assert_int_equal(list.items->collected, UNKNOWN);
	stats_list_free(&list);
}

TEST(generations_are_sorted_as_numbers)
{
	stats_list list = { 0 };

	add_pause(&list, "10", 1);
	add_pause(&list, "2", 1);
	add_pause(&list, NULL, 1);
	add_pause(&list, (char[]){ "2" }, 1);
	assert_int_equal(list.count, 3);
	assert_null(list.items[0].generation);
	assert_int_equal(list.items[1].pauses, 2);
	assert_string_equal(list.items[2].generation, "10");
	stats_list_free(&list);
}

TEST(changes_add_up_and_levels_replace)
{
	const struct counter_def freed = { .kind = COUNTER_SUM },
				 tables = { .kind = COUNTER_LEVEL };
	const struct counter counters[] = {
		{ &freed, 2 }, { &tables, 9 }, { &freed, 3 }, { &tables, 4 }
	};
	counter_list total = { 0 };

	counters_add(&total, counters, ARRAY_SIZE(counters));
	assert_int_equal(total.count, 2);
	assert_int_equal(total.items[0].value, 5);
	assert_int_equal(total.items[1].value, 4);

	/* Another process's level adds to this one's. */
	counters_combine(
		&total,
		&(counter_list){ (struct counter[]){ { &tables, 6 } }, 1, 1 });
	assert_int_equal(counter_value(&total, &tables), 10);
	VECTOR_FREE(&total);
}

static void mark(struct aggregate *aggregate, enum event_kind kind,
		 struct process *process, int64_t clock)
{
	struct gc_event event = gc_event_new(kind, process, 0, clock);

	aggregate_add(aggregate, &event);
}

static void count_forgotten(void *forgotten_ns, const struct process *process)
{
	*(int64_t *)forgotten_ns += period_paused_ns(&process->run);
}

TEST(a_process_is_observed_from_attach_to_detach)
{
	struct process *process = example_process(7);
	struct aggregate aggregate;

	aggregate_init(&aggregate);
	mark(&aggregate, EVENT_ATTACH, process, 300);
	aggregate_end_interval(&aggregate, 1000);
	assert_int_equal(process->interval.observed_ns, 700);
	aggregate_next_interval(&aggregate, NULL, NULL);
	mark(&aggregate, EVENT_ATTACH, process, 1100);
	mark(&aggregate, EVENT_DETACH, process, 1250);
	aggregate_end_interval(&aggregate, 2000);
	assert_int_equal(process->interval.observed_ns, 250);
	aggregate_next_interval(&aggregate, NULL, NULL);
	assert_int_equal(process->run.observed_ns, 950);
	assert_int_equal(aggregate.processes, 1);
	aggregate_free(&aggregate);
}

TEST(only_the_worst_ended_processes_are_kept)
{
	const int64_t count = 1009;
	int64_t total_ns = 0, expected_longest = count;
	struct aggregate aggregate;
	struct process *process;

	aggregate_init(&aggregate);
	for (int64_t pid = 1; pid <= count; pid++) {
		struct gc_event pause = example_pause(example_process(pid), "0",
						      pid * 37 % count + 1);

		mark(&aggregate, EVENT_ATTACH, pause.process, 0);
		aggregate_add(&aggregate, &pause);
		mark(&aggregate, EVENT_DETACH, pause.process, 1);
		aggregate_next_interval(&aggregate, count_forgotten, &total_ns);
	}
	assert_int_equal(aggregate.ended_count, AGGREGATE_ENDED_KEPT);
	TAILQ_FOREACH(process, &aggregate.ended, link) {
		assert_int_equal(process->longest_ns, expected_longest--);
		total_ns += period_paused_ns(&process->run);
	}
	assert_int_equal(total_ns, aggregate.total_ns);
	assert_int_equal(total_ns, count * (count + 1) / 2);
	assert_int_equal(aggregate.longest.ns, count);
	aggregate_free(&aggregate);
}

RUN_TESTS(
	cmocka_unit_test(merged_percentiles_are_within_two_percent),
	cmocka_unit_test(the_written_histogram_has_eight_buckets_to_a_doubling),
	cmocka_unit_test(lost_pauses_are_in_the_totals_and_the_maximum_only),
	cmocka_unit_test(generations_are_sorted_as_numbers),
	cmocka_unit_test(changes_add_up_and_levels_replace),
	cmocka_unit_test(a_process_is_observed_from_attach_to_detach),
	cmocka_unit_test(only_the_worst_ended_processes_are_kept))
