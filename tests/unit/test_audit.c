/* The comparison of a runtime's own count with the probes'. */
#include "model/audit.h"
#include "unit.h"

#define SLACK 1

static struct audit audit;
static counter_list reported;

static void begin(int64_t own_at_start)
{
	audit = audit_new(own_at_start);
	VECTOR_FREE(&reported);
}

static void read_at_rest(int64_t own, int64_t probed)
{
	audit_add(&audit,
		  &(struct audit_reading){ own, probed, probed, SLACK, true,
					   .sources = 1 },
		  &reported);
}

static int64_t total_of(const struct counter_def *def)
{
	return counter_value(&reported, def);
}

TEST(collections_from_before_the_attach_are_not_counted)
{
	begin(UNKNOWN);
	read_at_rest(500, 0);
	read_at_rest(530, 30);
	assert_int_equal(total_of(&counter_runtime_collections), 30);
	assert_int_equal(total_of(&counter_untimed), UNKNOWN);
	assert_int_equal(total_of(&counter_audit_gap), 0);
}

TEST(a_new_process_counts_from_its_start)
{
	begin(0);
	read_at_rest(9, 2);
	read_at_rest(20, 13);
	assert_int_equal(total_of(&counter_runtime_collections), 20);
	assert_int_equal(total_of(&counter_untimed), 7);
	assert_int_equal(total_of(&counter_audit_gap), 0);
}

TEST(a_gap_must_show_twice)
{
	begin(UNKNOWN);
	read_at_rest(100, 0);
	read_at_rest(140, 10);
	assert_true(audit_is_in_doubt(&audit));
	assert_int_equal(audit.gap, 0);
	read_at_rest(140, 10);
	assert_int_equal(total_of(&counter_audit_gap), 30);
}

TEST(a_gap_that_closes_is_forgotten)
{
	begin(UNKNOWN);
	read_at_rest(100, 0);
	read_at_rest(140, 10);
	read_at_rest(140, 40);
	assert_false(audit_is_in_doubt(&audit));
	assert_int_equal(audit.gap, 0);
}

TEST(one_collection_missed_in_each_reading_adds_up_to_a_gap)
{
	begin(UNKNOWN);
	for (int64_t i = 0; i < 6; i++)
		read_at_rest(100 * i, 99 * i);
	assert_int_equal(audit.gap, 5);
}

TEST(probes_that_count_twice_differ)
{
	begin(UNKNOWN);
	for (int64_t i = 0; i < 6; i++)
		read_at_rest(10 * i, 20 * i);
	assert_true(audit.gap > 0);
}

TEST(a_runtime_that_starts_again_is_no_gap)
{
	begin(UNKNOWN);
	for (int64_t i = 0; i < 30; i++)
		read_at_rest(10 * (i % 3), 10 * i);
	assert_int_equal(audit.gap, 0);
}

TEST(a_gap_at_the_exit_needs_no_second_reading)
{
	begin(0);
	audit_expect_all(&audit, SLACK);
	audit_end(&audit, 12, 0, SLACK, &reported);
	assert_int_equal(total_of(&counter_audit_gap), 12);
}

/* Either side may be first to count a collection that is in progress, and more
 * may end while the counter is read. */
TEST(no_interleaving_of_a_healthy_process_is_a_gap)
{
	uint64_t seed = 1;
	int64_t done = 0;

	begin(UNKNOWN);
	for (int i = 0; i < 100000; i++) {
		struct audit_reading reading = { .slack = SLACK, .sources = 1 };

		reading.probed_before = done +=
			(int64_t)(next_random(&seed) % 50);
		done += (int64_t)(next_random(&seed) % 3);
		reading.own =
			1000 + done + (int64_t)(next_random(&seed) % 3) - 1;
		reading.probed_after = done +=
			(int64_t)(next_random(&seed) % 3);
		audit_add(&audit, &reading, &reported);
	}
	assert_int_equal(audit.gap, 0);
	VECTOR_FREE(&reported);
}

RUN_TESTS(cmocka_unit_test(collections_from_before_the_attach_are_not_counted),
	  cmocka_unit_test(a_new_process_counts_from_its_start),
	  cmocka_unit_test(a_gap_must_show_twice),
	  cmocka_unit_test(a_gap_that_closes_is_forgotten),
	  cmocka_unit_test(
		  one_collection_missed_in_each_reading_adds_up_to_a_gap),
	  cmocka_unit_test(probes_that_count_twice_differ),
	  cmocka_unit_test(a_runtime_that_starts_again_is_no_gap),
	  cmocka_unit_test(a_gap_at_the_exit_needs_no_second_reading),
	  cmocka_unit_test(no_interleaving_of_a_healthy_process_is_a_gap))
