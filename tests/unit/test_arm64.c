/* The questions of binary/, asked of shapes/arm64.S on any host. */
#include "shapes.h"

TEST(the_halves_of_an_address_or_a_constant_are_joined)
{
	int64_t value;

	assert_ptr_equal(only_user_of_string(binary, "message of its"),
			 routine("collector"));
	assert_true(function_may_use(binary, at("collector"), 1000000));
	assert_false(function_may_use(binary, at("naming"), 1000000));
	assert_true(routine_mentions(routine("collector"), 1000000));
	assert_true(
		call_argument(IN("collector", "call_of_import"), 0, &value));
	assert_int_equal(value, at("message"));
	assert_true(
		call_argument(IN("collector", "call_of_import"), 1, &value));
	assert_int_equal(value, 1);
	assert_false(
		call_argument(IN("collector", "call_of_import"), 3, &value));
	assert_string_equal(
		destination_of(IN("collector", "call_of_import")).name, "puts");
}

TEST(the_frame_at_the_first_address_tells_a_fragment)
{
	assert_null(routine("stepping_cold"));
	assert_non_null(routine("stepping"));
	assert_ptr_equal(only_user_of_string(binary, "only a cold part"),
			 routine("stepping"));
}

TEST(a_variable_is_found_by_way_of_its_sections_anchor)
{
	struct access access;
	int64_t value = -1;

	assert_true(global_access(IN("collector", "stores_result"), &access));
	assert_int_equal(access.at, at("variable"));
	assert_true(access.writes && !access.reads);
	assert_false(field_access(IN("collector", "stores_result"), &access));
	assert_true(stores_call_result(IN("collector", "stores_result")));
	assert_true(global_access(IN("collector", "stores_pair"), &access));
	assert_true(access_covers(&access, (int64_t)at("variable"), 8));
	assert_false(access_covers(&access, (int64_t)at("variable") + 1, 8));
	assert_true(stores_constant(IN("collector", "stores_pair"), &value));
	assert_int_equal(value, 0);
}

TEST(flags_are_followed_through_registers_and_veneers)
{
	struct condition test;
	int64_t offset;

	assert_int_equal(
		effect_on_bit(IN("flag_changes", "sets_flag"), 16, 0x20),
		SETS_BIT);
	assert_int_equal(
		effect_on_bit(IN("flag_changes", "moved_to_veneer"), 16, 0x20),
		CLEARS_BIT);
	assert_true(branch_condition(IN("flag_changes", "tests_flag"), &test));
	assert_true(test.is_mask && test.is_field);
	assert_int_equal(test.offset, 23);
	assert_int_equal(test.size, 1);
	assert_int_equal(test.constant, 2);
	assert_true(returned_field(binary, at("bit_getter"), &offset));
	assert_int_equal(offset, 20);
}

TEST(a_far_counter_is_placed_from_the_argument)
{
	struct access field;

	assert_true(increments_field(IN("counting", "raises"), &field));
	assert_true(argument_field_access(IN("counting", "raises"), &field));
	assert_int_equal(field.at, 0x826c);
	assert_false(increments_field(IN("flag_changes", "sets_flag"), &field));
}

TEST(a_switch_gives_its_strings)
{
	struct switch_table table;

	assert_true(switch_at(IN("naming", "table_jump"), &table));
	assert_int_equal(table.field_offset, 12);
	assert_string_equal(switch_string(&table, 0), "zero");
	assert_string_equal(switch_string(&table, 1), "one");
	assert_string_equal(switch_string(&table, 2), "two");
	assert_int_equal(table.cases, 3);
}

static int add_site_at(const char *label)
{
	struct problem problem;
	struct plan plan = { 0 };

	return plan_add_site(&plan, binary,
			     routine_instruction(routine("atomics"), at(label)),
			     site_role(0), &problem);
}

TEST(no_probe_goes_where_it_could_hang_the_target_or_be_refused)
{
	struct problem problem;
	struct plan plan = { 0 };
	int64_t value;

	assert_bracket("collector", "want_entry", "want_exit");
	assert_int_equal(add_site_at("atomics"), -1);
	assert_int_equal(add_site_at("within_exclusive"), -1);
	assert_int_equal(add_site_at("after_exclusive"), 0);
	assert_int_equal(add_site_at("swap"), 0);
	assert_false(call_argument(IN("atomics", "after_swap"), 1, &value));
	assert_int_equal(
		plan_add_exits(&plan, routine("atomics"), 0, false, &problem),
		0);
	assert_int_equal(plan.sites[0].address, at("before_retaa"));
}

TEST(a_pointer_is_followed_through_the_stack)
{
	assert_string_equal(
		destination_of(IN("spilling", "calls_spilled")).name, "puts");
	assert_null(destination_of(IN("spilling", "calls_overwritten")).name);
}

TEST(usdt_arguments_parse)
{
	assert_operand("x23", OPERAND_REGISTER, 23, 0);
	assert_operand("[sp, 152]", OPERAND_MEMORY, 31, 152);
	assert_operand("[x29, -4]", OPERAND_MEMORY, 29, -4);
	assert_operand("[x0]", OPERAND_MEMORY, 0, 0);
	assert_operand("2", OPERAND_CONSTANT, 0, 2);
	assert_operand("[x0, x1]", OPERAND_NONE, 0, 0);
	assert_operand("v0", OPERAND_NONE, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_halves_of_an_address_or_a_constant_are_joined),
		cmocka_unit_test(
			the_frame_at_the_first_address_tells_a_fragment),
		cmocka_unit_test(
			a_variable_is_found_by_way_of_its_sections_anchor),
		cmocka_unit_test(
			flags_are_followed_through_registers_and_veneers),
		cmocka_unit_test(a_far_counter_is_placed_from_the_argument),
		cmocka_unit_test(a_switch_gives_its_strings),
		cmocka_unit_test(
			no_probe_goes_where_it_could_hang_the_target_or_be_refused),
		cmocka_unit_test(a_pointer_is_followed_through_the_stack),
		cmocka_unit_test(usdt_arguments_parse),
	};

	return cmocka_run_group_tests_name(__FILE__, tests, open_shapes, NULL);
}
