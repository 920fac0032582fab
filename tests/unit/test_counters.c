/* The definitions of counters, and those inferred for a later release's. */
#include "unit.h"

#include "bpf/runtimes/ruby/abi.h"
#include "input/names.h"
#include "runtimes/runtime.h"

/* An older release knows a counter only by its name, so the name must say how
 * it adds up. */
static void assert_name_tells_type(struct names_pool *pool,
				   const struct counter_def *def)
{
	const struct counter_def *inferred =
		names_counter(pool, "unknown", def->name);

	assert_int_equal(inferred->kind, def->kind);
	assert_int_equal(inferred->is_estimate, def->is_estimate);
	assert_int_equal(inferred->unit == UNIT_NS, def->unit == UNIT_NS);
}

TEST(every_counter_is_described_and_found_by_its_name)
{
	struct names_pool *pool = names_pool_new();

	for (size_t i = 0; i < runtime_count; i++) {
		for (size_t j = 0; j < runtimes[i]->counters.count; j++) {
			const struct counter_def *def =
				runtimes[i]->counters.items[j];

			assert_true(def->label && def->help);
			assert_ptr_equal(names_counter(pool, runtimes[i]->name,
						       def->name),
					 def);
			assert_name_tells_type(pool, def);
		}
	}
	names_pool_free(pool);
}

TEST(an_unknown_counter_gets_one_definition)
{
	struct names_pool *pool = names_pool_new();
	const struct counter_def *def =
		names_counter(pool, "python", "thinking_ns");

	assert_string_equal(def->label, "thinking");
	assert_ptr_equal(names_counter(pool, "python", "thinking_ns"), def);
	def = names_counter(pool, "python", "thinking_ns_est");
	assert_string_equal(def->label, "thinking");
	assert_true(def->unit == UNIT_NS && def->is_estimate);
	assert_null(names_counter(pool, "python", "bell\a"));
	names_pool_free(pool);
}

TEST(a_ruby_that_has_gone_owes_no_last_counter)
{
	struct ruby_layout layout = { .total_time = 8, .bytes = 64 };
	struct ruby_process own = { .objspace = 0x1000 };
	counter_list sample = { 0 };
	struct plan plan = { 0 };

	PLAN_SET_LAYOUT(&plan, layout);
	runtime_named("ruby")->last_poll(
		&(struct poll){ .plan = &plan, .state = &own }, &sample);
	assert_int_equal(sample.count, 0);
}

RUN_TESTS(cmocka_unit_test(every_counter_is_described_and_found_by_its_name),
	  cmocka_unit_test(an_unknown_counter_gets_one_definition),
	  cmocka_unit_test(a_ruby_that_has_gone_owes_no_last_counter))
