/* Tarantool's own counters, polled from a stand-in for its memory. */
#include "unit.h"

#include "runtimes/luajit/luajit.h"

/* As in a GC64 build of Tarantool 3. */
enum {
	GLOBAL = 0x10000,
	HITS = 48,
	TOTAL = 80,
	FREED = 184,
	RESTORES = 3944
};

static uint64_t global[512];

struct rig {
	struct plan plan;
	struct luajit_process process;
	uint64_t memo[POLL_MEMO_BYTES / sizeof(uint64_t)];
	counter_list sum;
};

static bool read_global(const struct memory_reader *reader, uint64_t address,
			void *into, size_t size)
{
	(void)reader;
	if (address < GLOBAL || address + size > GLOBAL + sizeof(global))
		return false;
	memcpy(into, (char *)global + (address - GLOBAL), size);
	return true;
}

/* Gives every counter a value of its own that grows with `age`. */
static void run_until(uint64_t age)
{
	for (size_t word = 0; word < ARRAY_SIZE(global); word++)
		global[word] = word * age;
	global[TOTAL / 8] = age;
}

static void poll_into(struct rig *rig, bool from_start)
{
	const struct luajit_layout layout = { .width = 8,
					      .total = TOTAL,
					      .own_hits = HITS,
					      .own_freed = FREED,
					      .own_restores = RESTORES,
					      .own_cdata = true };

	PLAN_SET_LAYOUT(&rig->plan, layout);
	rig->process.globals[0] = GLOBAL;
	luajit_poll(&(struct poll){ &rig->plan, &rig->process,
				    &(struct memory_reader){ read_global, 0 },
				    rig->memo, from_start, false },
		    &rig->sum);
}

TEST(changes_add_up_to_each_counter_and_levels_are_the_latest)
{
	static const struct {
		const char *name;
		int64_t value;
	} words[] = {
		{ "strhash_hit", 6 },	     { "strhash_miss", 7 },
		{ "gc_freed", 23 },	     { "gc_allocated", 24 },
		{ "gc_steps_pause", 25 },    { "gc_steps_atomic", 27 },
		{ "gc_steps_finalize", 30 }, { "gc_tabnum_now", 31 },
		{ "gc_udatanum_now", 32 },   { "gc_cdatanum_now", 33 },
		{ "jit_snap_restore", 493 }, { "jit_trace_abort", 494 },
	};
	struct rig rig = { 0 };

	for (uint64_t age = 1; age <= 7; age += 3) {
		run_until(age);
		poll_into(&rig, true);
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_int_equal(
			counter_value(&rig.sum,
				      runtime_counter("luajit", words[i].name)),
			7 * words[i].value);
	VECTOR_FREE(&rig.sum);
}

TEST(what_came_before_the_attach_is_not_counted)
{
	struct rig rig = { 0 };

	run_until(1000);
	poll_into(&rig, false);
	run_until(1003);
	poll_into(&rig, false);
	assert_int_equal(
		counter_value(&rig.sum, runtime_counter("luajit", "gc_freed")),
		3 * 23);
	VECTOR_FREE(&rig.sum);
}

TEST(a_state_that_does_not_add_up_gives_nothing)
{
	struct rig rig = { 0 };

	run_until(5);
	global[TOTAL / 8]++;
	poll_into(&rig, true);
	assert_int_equal(rig.sum.count, 0);
	VECTOR_FREE(&rig.sum);
}

RUN_TESTS(cmocka_unit_test(
		  changes_add_up_to_each_counter_and_levels_are_the_latest),
	  cmocka_unit_test(what_came_before_the_attach_is_not_counted),
	  cmocka_unit_test(a_state_that_does_not_add_up_gives_nothing))
