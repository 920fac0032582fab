/* The questions of binary/, asked of shapes/x86_64.S on any host. */
#include "shapes.h"

#include "binary/arch/arch.h"
#include "binary/entry.h"

TEST(a_string_in_a_cold_part_leads_to_its_function)
{
	routine_list found = { 0 };

	assert_true(routines_using_address(binary, at("message"), &found));
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items[0]->entry, at("guarded"));
	assert_int_equal(found.items[0]->parts.count, 2);
	assert_null(routine("guarded_cold"));
	VECTOR_FREE(&found);
}

static void assert_cold_message_leads_to(const char *name, const char *message)
{
	const struct routine *user = only_user_of_string(binary, message);
	struct problem problem;
	struct plan plan = { 0 };

	assert_non_null(user);
	assert_int_equal(user->entry, at(name));
	assert_int_equal(user->parts.count, 2);
	assert_int_equal(plan_add_exits(&plan, user, 0, true, &problem), 0);
}

TEST(the_frame_at_the_first_address_tells_a_fragment)
{
	assert_null(routine("stepping_cold"));
	assert_cold_message_leads_to("stepping", "frame in the common entry");
	assert_non_null(routine("restating"));
	assert_null(routine("absurd_register"));
}

TEST(a_fragment_without_a_frame_is_told_by_its_jumps)
{
	assert_cold_message_leads_to("wrapped", "jumps back");
	assert_cold_message_leads_to("asserting", "never ends");
	assert_cold_message_leads_to("forking", "returns by itself");
}

TEST(an_entry_probe_needs_a_call_that_reaches_it)
{
	static const char *const reached[] = { "reaching",    "called",
					       "pointed_to",  "passed_on",
					       "branched_to", "neighbour" };
	struct problem problem;
	struct plan plan = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(reached); i++)
		assert_int_equal(
			plan_add_symbol(&plan, binary, reached[i], 0, &problem),
			0);
	assert_int_equal(plan_add_symbol(&plan, binary, "inlined_everywhere", 0,
					 &problem),
			 -1);
	assert_contains(problem.text, "nothing calls");
}

TEST(being_exported_is_not_being_used)
{
	assert_false(is_used_in_its_file(routine("reaching")));
	assert_true(is_used_in_its_file(routine("replaceable")));
}

TEST(short_and_conditional_tail_calls_have_callers)
{
	assert_ptr_equal(only_caller(routine("neighbour")),
			 routine("reaching"));
	assert_ptr_equal(only_caller(routine("branched_to")),
			 routine("reaching"));
}

TEST(probes_move_to_emulated_instructions_only_where_that_is_safe)
{
	assert_bracket("guarded", "want_guarded_entry", "want_guarded_exit");
	assert_bracket("rejoining", "rejoining", "want_rejoining_exit");
	assert_bracket("bypassed", "bypassed", "bypassed_return");
	assert_bracket("looping", "looping", "looping_return");
	assert_bracket("awkward", "awkward", "awkward_return");
}

TEST(a_tail_call_is_refused)
{
	struct problem problem;
	struct plan plan = { 0 };

	assert_int_equal(plan_add_bracket(&plan, routine("tail_calling"), 0, 1,
					  &problem),
			 -1);
	assert_contains(problem.text, "ends in a jump");
}

TEST(code_that_does_not_decode_cleanly_is_no_routine)
{
	assert_null(routine("jumps_inside"));
	assert_null(routine("misplaced"));
	assert_null(routine("undecodable"));
	assert_null(routine_at(binary, at("guarded") + 1));
}

TEST(a_branch_may_skip_a_lock_prefix_but_no_other)
{
	const struct routine *skipping = routine("skips_a_lock");

	assert_non_null(skipping);
	assert_ptr_equal(routine_target(skipping, &skipping->code.items[0]),
			 &skipping->code.items[1]);
	assert_null(routine("skips_another_prefix"));
}

static bool go_on(struct walk *walk, const struct routine *within,
		  const struct instruction *instruction)
{
	return walk && within && instruction;
}

static bool can_return(const char *name)
{
	struct walk walk = { NULL, go_on };

	return walk_after(&walk, routine(name),
			  routine_instruction(routine(name), at(name)));
}

TEST(a_walk_stops_at_fatal_calls_and_follows_tables)
{
	assert_true(can_return("guarded"));
	assert_false(can_return("dying"));
	assert_true(can_return("switching"));
}

TEST(a_switch_may_add_its_entry_with_lea)
{
	const struct routine *naming = routine("naming");
	struct switch_table table;

	assert_true(switch_at(
		naming, routine_instruction(naming, at("table_jump")), &table));
	assert_string_equal(switch_string(&table, 0), "zero");
	assert_string_equal(switch_string(&table, 1), "one");
	assert_null(switch_string(&table, 2));
}

TEST(a_getter_is_read_through_checks_and_calls)
{
	int64_t offset = 0;

	assert_true(returned_field(binary, at("roundabout_getter"), &offset));
	assert_int_equal(offset, 0x114);
	assert_false(returned_field(binary, at("dying"), &offset));
	assert_false(returned_field(binary, 0, &offset));
}

TEST(a_chain_of_loads_is_followed_from_a_global)
{
	struct load_chain chain;

	assert_true(returned_chain(binary, at("chained_getter"), &chain));
	assert_int_equal(chain.length, 4);
	assert_int_equal(binary_pointer(binary, chain.offsets[0]),
			 at("machine"));
	assert_int_equal(chain.offsets[1], 0);
	assert_int_equal(chain.offsets[2], 0x510);
	assert_int_equal(chain.offsets[3], 0x3f0);
	assert_false(returned_chain(binary, at("roundabout_getter"), &chain));
	assert_false(returned_chain(binary, at("masking_getter"), &chain));
	assert_false(returned_chain(binary, at("two_way_getter"), &chain));
	assert_false(returned_chain(binary, 0, &chain));
}

TEST(counters_and_parts_of_an_argument_are_told)
{
	struct access field;
	int64_t offset;

	assert_true(
		increments_field(IN("counting", "raises_in_memory"), &field));
	assert_int_equal(field.at, 0x244);
	assert_true(
		increments_field(IN("counting", "raises_in_an_array"), &field));
	assert_int_equal(field.at, 0x80);
	assert_false(argument_field_access(IN("counting", "raises_in_an_array"),
					   &field));
	assert_false(increments_field(IN("counting", "raises_by_two"), &field));
	assert_false(increments_field(IN("counting", "copies_to_another_field"),
				      &field));
	assert_true(call_argument_is_part(IN("counting", "passes_a_part"), 0,
					  &offset));
	assert_int_equal(offset, 0xd2c0);
	assert_false(call_argument_is_part(IN("counting", "passes_a_part"), 1,
					   &offset));
}

static enum bit_effect effect_of(const char *label)
{
	return effect_on_bit(IN("flag_changes", label), 0x10, 0x20);
}

TEST(only_stores_that_are_sure_to_change_a_flag_count)
{
	assert_int_equal(effect_of("sets_in_memory"), SETS_BIT);
	assert_int_equal(effect_of("sets_through_registers"), SETS_BIT);
	assert_int_equal(effect_of("stores_it_again"), LEAVES_BIT);
	assert_int_equal(effect_of("merges_another_flag"), LEAVES_BIT);
	assert_int_equal(effect_of("clears_through_a_register"), CLEARS_BIT);
	assert_int_equal(effect_of("clears_another_field"), LEAVES_BIT);
}

static bool finds_call(size_t size, size_t at, uint64_t wanted)
{
	uint8_t *bytes = xcalloc(size, 1);
	struct raw_code code = { bytes, size, 0x1000 };
	uint32_t displacement = 0x90000 - (uint32_t)(code.address + at + 5);
	bool found;

	bytes[at] = 0xe8;
	memcpy(bytes + at + 1, &displacement, sizeof(displacement));
	found = x86_64_arch.scan_references(&code, REFERENCE_CALL, wanted,
					    wanted + 1);
	free(bytes);
	return found;
}

TEST(a_call_is_found_at_any_offset_in_code_of_any_size)
{
	for (size_t size = 5; size < 70; size++)
		for (size_t at = 0; at + 5 <= size; at++) {
			assert_true(finds_call(size, at, 0x90000));
			assert_false(finds_call(size, at, 0x90001));
		}
}

TEST(usdt_arguments_parse)
{
	assert_operand("%r12d", OPERAND_REGISTER, 12, 0);
	assert_operand("-112(%rsp)", OPERAND_MEMORY, 7, -112);
	assert_operand("$2", OPERAND_CONSTANT, 0, 2);
	assert_operand("8(%rax,%rbx,4)", OPERAND_NONE, 0, 0);
	assert_operand("counter(%rip)", OPERAND_NONE, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_string_in_a_cold_part_leads_to_its_function),
		cmocka_unit_test(
			the_frame_at_the_first_address_tells_a_fragment),
		cmocka_unit_test(
			a_fragment_without_a_frame_is_told_by_its_jumps),
		cmocka_unit_test(an_entry_probe_needs_a_call_that_reaches_it),
		cmocka_unit_test(being_exported_is_not_being_used),
		cmocka_unit_test(short_and_conditional_tail_calls_have_callers),
		cmocka_unit_test(
			probes_move_to_emulated_instructions_only_where_that_is_safe),
		cmocka_unit_test(a_tail_call_is_refused),
		cmocka_unit_test(
			code_that_does_not_decode_cleanly_is_no_routine),
		cmocka_unit_test(a_branch_may_skip_a_lock_prefix_but_no_other),
		cmocka_unit_test(
			a_walk_stops_at_fatal_calls_and_follows_tables),
		cmocka_unit_test(a_switch_may_add_its_entry_with_lea),
		cmocka_unit_test(a_getter_is_read_through_checks_and_calls),
		cmocka_unit_test(a_chain_of_loads_is_followed_from_a_global),
		cmocka_unit_test(counters_and_parts_of_an_argument_are_told),
		cmocka_unit_test(
			only_stores_that_are_sure_to_change_a_flag_count),
		cmocka_unit_test(
			a_call_is_found_at_any_offset_in_code_of_any_size),
		cmocka_unit_test(usdt_arguments_parse),
	};

	return cmocka_run_group_tests_name(__FILE__, tests, open_shapes, NULL);
}
