/* The books of a sampled process, and the piecing together of its pauses. */
#include "base/units.h"
#include "model/event.h"
#include "trace/instances/ledger.h"
#include "trace/instances/long_pauses.h"
#include "unit.h"

#define YOUNG 1
#define OLD 2
#define TICK (4 * MILLISECOND)

static const struct ledger_page nothing;

static void read_counts(struct ledger *ledger, uint64_t young, uint64_t old,
			int64_t at_fork)
{
	struct own_count count = { 0 };

	count.totals.collections[YOUNG] = young;
	count.totals.collections[OLD] = old;
	ledger_add_reading(ledger, &count, at_fork);
}

static void sample_times(struct ledger *ledger, uint64_t young, uint64_t old)
{
	struct sampled_totals sampled = { 0 };

	sampled.paused_ns[YOUNG] = young;
	sampled.paused_ns[OLD] = old;
	ledger_add_samples(ledger, &sampled, &(struct count_words){ 0 });
}

static struct ledger_line settle(struct ledger *ledger, size_t generation)
{
	return ledger_settle(ledger, &nothing).lines[generation];
}

TEST(only_what_follows_the_first_reading_is_owed_and_only_once)
{
	struct ledger ledger = { 0 };

	read_counts(&ledger, 1000, 10, UNKNOWN);
	read_counts(&ledger, 1007, 10, UNKNOWN);
	assert_int_equal(settle(&ledger, YOUNG).collections, 7);
	assert_int_equal(settle(&ledger, YOUNG).collections, 0);
}

TEST(a_fork_is_owed_what_it_did_before_its_first_reading)
{
	struct ledger ledger = { 0 };

	read_counts(&ledger, 1000, 10, 1004);
	assert_int_equal(settle(&ledger, NO_GENERATION).collections, 6);
}

TEST(a_stale_or_absurd_reading_changes_nothing)
{
	struct ledger ledger = { 0 };

	ledger_start_at_zero(&ledger);
	read_counts(&ledger, 9, 1, UNKNOWN);
	read_counts(&ledger, 5, 1, UNKNOWN);
	read_counts(&ledger, UINT64_MAX, 1, UNKNOWN);
	assert_int_equal(settle(&ledger, YOUNG).collections, 9);
}

TEST(a_long_pause_is_not_counted_again_in_the_estimates)
{
	struct ledger ledger = { 0 };
	struct ledger_page in_progress = { .lines[OLD].paused_ns = 10 * TICK };

	sample_times(&ledger, 0, 12 * TICK);
	assert_int_equal(
		ledger_settle(&ledger, &in_progress).lines[OLD].paused_ns,
		2 * TICK);
	ledger_note_pause(&ledger, OLD, 10 * TICK);
	assert_int_equal(settle(&ledger, OLD).paused_ns, 0);
}

TEST(what_one_generation_was_overpaid_comes_off_another)
{
	struct ledger ledger = { 0 };

	sample_times(&ledger, 5 * TICK, 10 * TICK);
	ledger_note_pause(&ledger, OLD, 12 * TICK);
	assert_int_equal(settle(&ledger, YOUNG).paused_ns, 3 * TICK);
}

static void sight(long_pause_list *list, uint64_t mark, int64_t start,
		  int64_t ns)
{
	struct pause_record record = { .header.length = RECORD_BYTES(0),
				       .start = (uint64_t)start,
				       .pause_ns = ns };

	record.sighted.mark = mark;
	long_pauses_add(list, &record);
}

TEST(the_sightings_of_several_threads_make_one_pause)
{
	long_pause_list list = { 0 };
	struct pause_record *pause;

	sight(&list, 7, 101 * TICK, 9 * TICK);
	sight(&list, 8, 300 * TICK, TICK);
	sight(&list, 7, 100 * TICK, 2 * TICK);
	pause = long_pauses_take(&list, 7);
	long_pause_complete(pause, RECORD_PAUSE, TICK);
	assert_int_equal(pause->start, 100 * TICK - TICK / 2);
	assert_int_equal(pause->pause_ns, 11 * TICK);
	assert_null(long_pauses_take(&list, 7));
	free(pause);
	free(long_pauses_take(&list, 8));
	assert_int_equal(list.count, 0);
	VECTOR_FREE(&list);
}

RUN_TESTS(cmocka_unit_test(
		  only_what_follows_the_first_reading_is_owed_and_only_once),
	  cmocka_unit_test(a_fork_is_owed_what_it_did_before_its_first_reading),
	  cmocka_unit_test(a_stale_or_absurd_reading_changes_nothing),
	  cmocka_unit_test(a_long_pause_is_not_counted_again_in_the_estimates),
	  cmocka_unit_test(what_one_generation_was_overpaid_comes_off_another),
	  cmocka_unit_test(the_sightings_of_several_threads_make_one_pause))
