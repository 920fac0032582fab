/* The audit of a process that loads a second copy of its collector. */
#include "unit.h"

#include "model/audit.h"

/* Returns the collections that this reading states as untimed. */
static int64_t add(struct audit *audit, int64_t own, int64_t probed,
		   uint64_t files)
{
	counter_list sample = { 0 };
	int64_t untimed;

	audit_add(audit,
		  &(struct audit_reading){ own, probed, probed, .slack = 1,
					   .at_rest = true, .sources = files },
		  &sample);
	untimed = counter_value(&sample, &counter_untimed);
	VECTOR_FREE(&sample);
	return untimed < 0 ? 0 : untimed;
}

TEST(what_a_plugin_collects_before_it_has_probes_is_untimed)
{
	struct audit audit = audit_new(0);

	assert_int_equal(add(&audit, 5, 5, 1), 0);
	for (int64_t own = 15; own <= 35; own += 10) {
		audit_await_file(&audit);
		assert_int_equal(add(&audit, own, 5, 1), 10);
	}
	assert_int_equal(add(&audit, 40, 7, 2), 3);
	assert_int_equal(audit.gap, 0);

	add(&audit, 50, 7, 2);
	add(&audit, 60, 7, 2);
	assert_int_equal(audit.gap, 20);
}

TEST(a_process_may_exit_before_its_plugin_has_probes)
{
	struct audit audit = audit_new(0);
	counter_list sample = { 0 };

	add(&audit, 0, 0, 1);
	audit_await_file(&audit);
	audit_end(&audit, 13, 7, 1, &sample);
	assert_int_equal(counter_value(&sample, &counter_untimed), 6);
	assert_int_equal(audit.gap, 0);
	VECTOR_FREE(&sample);
}

TEST(what_a_library_collected_before_tracing_is_not_untimed)
{
	struct audit audit = audit_new(UNKNOWN);

	audit_await_file(&audit);
	assert_int_equal(add(&audit, 100, 0, 1), 0);
	assert_int_equal(add(&audit, 300, 0, 2), 0);
	assert_int_equal(audit.gap, 0);
}

RUN_TESTS(cmocka_unit_test(
		  what_a_plugin_collects_before_it_has_probes_is_untimed),
	  cmocka_unit_test(a_process_may_exit_before_its_plugin_has_probes),
	  cmocka_unit_test(
		  what_a_library_collected_before_tracing_is_not_untimed))
