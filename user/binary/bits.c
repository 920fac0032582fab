#include "binary/bits.h"

#define LONGEST_LOOK_BACK 16

/* For a value, LEAVES_BIT stands for "not known". */
static enum bit_effect bit_in(const struct operand *operand,
			      const enum bit_effect *registers, uint8_t bit)
{
	if (operand->kind == OPERAND_CONSTANT)
		return operand->value & bit ? SETS_BIT : CLEARS_BIT;
	if (operand->kind == OPERAND_REGISTER && operand->reg < REGISTER_COUNT)
		return registers[operand->reg];
	return LEAVES_BIT;
}

/* A constant that is stored whole initialises; it does not change one flag. */
static enum bit_effect bit_in_result(const struct instruction *instruction,
				     const enum bit_effect *registers,
				     uint8_t bit)
{
	enum bit_effect old = bit_in(&instruction->first, registers, bit);
	enum bit_effect source = bit_in(&instruction->second, registers, bit);
	enum bit_effect winner =
		instruction->operation == OP_OR ? SETS_BIT : CLEARS_BIT;

	if (instruction->operation == OP_MOVE)
		return instruction->second.kind == OPERAND_REGISTER ?
			       source :
			       LEAVES_BIT;
	if (instruction->operation != OP_OR && instruction->operation != OP_AND)
		return LEAVES_BIT;
	if (old == winner || source == winner)
		return winner;
	return old == source ? old : LEAVES_BIT;
}

static bool stores_at(const struct instruction *instruction, int64_t offset)
{
	const struct operand *place = &instruction->first;

	return instruction->stores && place->kind == OPERAND_MEMORY &&
	       place->reg < REGISTER_COUNT && place->value == offset &&
	       place->size <= sizeof(uint32_t);
}

/* Where the straight run to the store begins. It stops at an earlier store of
 * the flags, since a bit that was stored then is no change now. */
static const struct instruction *start_of_run(const struct routine *routine,
					      const struct instruction *store,
					      int64_t offset)
{
	const struct instruction *start = store;

	for (int step = 0; step < LONGEST_LOOK_BACK && !start->is_target;
	     step++) {
		const struct instruction *earlier =
			routine_previous(routine, start);

		if (!earlier || earlier->operation >= OP_CALL ||
		    stores_at(earlier, offset))
			break;
		start = earlier;
	}
	return start;
}

enum bit_effect effect_on_bit(const struct routine *routine,
			      const struct instruction *instruction,
			      int64_t offset, uint8_t bit)
{
	enum bit_effect registers[REGISTER_COUNT] = { LEAVES_BIT };

	if (!stores_at(instruction, offset))
		return LEAVES_BIT;
	for (const struct instruction *step =
		     start_of_run(routine, instruction, offset);
	     step < instruction; step++) {
		enum bit_effect result = bit_in_result(step, registers, bit);

		for (int reg = 0; reg < REGISTER_COUNT; reg++)
			if (step->registers_written & REGISTER_BIT(reg))
				registers[reg] = step->first.reg == reg ?
							 result :
							 LEAVES_BIT;
	}
	return bit_in_result(instruction, registers, bit);
}
