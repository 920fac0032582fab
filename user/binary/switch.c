/* Reads the tables that compilers make of switches. An entry leads to a case's
 * code or straight to its result, and is an address or a distance. */
#include <string.h>

#include "binary/query.h"
#include "binary/values.h"

/* In instructions: from the check of the range to the load of the entry, and
 * from the start of a case to its string. */
#define FARTHEST_CHECK 16
#define FARTHEST_STRING 3

static size_t count_cases(const struct routine *routine,
			  const struct instruction *at,
			  const struct value *index)
{
	for (int step = 0; at && step < FARTHEST_CHECK; step++) {
		struct facts facts = facts_at(routine, at);

		if (at->operation == OP_COMPARE && facts.left.kind &&
		    facts.left.kind == index->kind &&
		    facts.left.source == index->source &&
		    facts.left.offset == index->offset &&
		    facts.right.kind == VALUE_CONSTANT)
			return (size_t)facts.right.offset + 1;
		at = routine_previous(routine, at);
	}
	return SIZE_MAX;
}

bool switch_at(const struct routine *routine,
	       const struct instruction *instruction,
	       struct switch_table *table)
{
	struct value entry = facts_at(routine, instruction).result, index;
	const struct instruction *load;

	if (entry.kind != VALUE_TABLE_ENTRY || !entry.origin ||
	    entry.size > sizeof(uint64_t) || !entry.size)
		return false;
	load = &routine->code.items[entry.origin - 1];
	index = facts_at(routine, load).index;
	*table = (struct switch_table){
		.routine = routine,
		.use = instruction,
		.cases = count_cases(routine, load, &index),
		.field_offset = index.source,
		.field_size = index.kind == VALUE_FIELD ? index.size : 0,
	};
	return true;
}

/* Where the case's entry leads, or 0. */
static uint64_t case_address(const struct switch_table *table, size_t number)
{
	struct binary *binary = table->routine->binary;
	struct value entry = facts_at(table->routine, table->use).result;
	uint64_t address = (uint64_t)entry.source + number * entry.size;
	const uint8_t *bytes = binary_bytes(binary, address, entry.size);
	uint64_t raw = 0, sign = UINT64_C(1) << (8 * entry.size - 1);

	if (!bytes)
		return 0;
	if (entry.size == sizeof(raw))
		return binary_pointer(binary, address);
	memcpy(&raw, bytes, entry.size);
	if (entry.is_signed)
		raw = (raw ^ sign) - sign;
	return (uint64_t)entry.offset + (raw << entry.shift);
}

const char *switch_string(const struct switch_table *table, size_t number)
{
	const struct routine *routine = table->routine;
	uint64_t address =
		number < table->cases ? case_address(table, number) : 0;
	const struct instruction *at = routine_instruction(routine, address);

	if (!at)
		return binary_string(routine->binary, address);
	for (int step = 0; at && step < FARTHEST_STRING; step++) {
		const char *text = string_taken(routine, at);

		if (text || transfers_control(at))
			return text;
		at = routine_next(routine, at);
	}
	return NULL;
}
