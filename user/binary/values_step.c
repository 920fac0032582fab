/* The effect of one instruction on what the registers are known to hold. A
 * write to part of a register is taken for a write to all of it: compilers do
 * not go on to use the other part. */
#include "binary/values.h"

struct step {
	struct registers *registers;
	uint32_t number;
	struct facts facts;
};

const struct operand *memory_operand(const struct instruction *instruction)
{
	const struct operand *operands[] = { &instruction->destination,
					     &instruction->left,
					     &instruction->right };

	if (instruction->flow == FLOW_NOP ||
	    instruction->operation == OP_ADDRESS ||
	    instruction->operation == OP_PAGE)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		if (operands[i]->kind == OPERAND_MEMORY)
			return operands[i];
	return NULL;
}

static struct value unknown(const struct step *step)
{
	return (struct value){ .origin = step->number };
}

static struct value constant(int64_t number)
{
	return (struct value){ .kind = VALUE_CONSTANT, .offset = number };
}

static struct value plus(struct value value, int64_t amount)
{
	value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)amount);
	value.ones = value.zeroes = 0;
	return value;
}

static struct value in_register(const struct step *step, int reg)
{
	return reg < REGISTER_COUNT ? step->registers->values[reg] :
				      unknown(step);
}

static int64_t shifted(int64_t number, int shift)
{
	return (int64_t)((uint64_t)number << shift);
}

/* Fills in the place and the index. Returns whether that is all the address. */
static bool locate(struct step *step, const struct operand *memory)
{
	struct facts *facts = &step->facts;
	struct value base = memory->reg == REGISTER_NONE ?
				    (struct value){ .kind = VALUE_ADDRESS } :
				    in_register(step, memory->reg);

	facts->place = plus(base, memory->value);
	if (memory->index == REGISTER_NONE)
		return true;
	facts->index = in_register(step, memory->index);
	if (facts->index.kind != VALUE_CONSTANT)
		return false;
	facts->place =
		plus(facts->place, shifted(facts->index.offset, memory->shift));
	return true;
}

static bool is_word_on_stack(const struct operand *memory)
{
	return memory->on_stack && memory->index == REGISTER_NONE &&
	       memory->size == sizeof(uint64_t);
}

static struct spill *spill_for(const struct step *step,
			       const struct operand *memory)
{
	return &step->registers->spills[(uint64_t)memory->value /
					sizeof(uint64_t) % SPILL_COUNT];
}

static struct value load(struct step *step, const struct operand *memory)
{
	bool is_whole = locate(step, memory);
	const struct value *place = &step->facts.place;
	struct value value = { .source = place->offset,
			       .origin = step->number,
			       .size = memory->size,
			       .is_signed = memory->is_signed };
	const struct spill *spill = spill_for(step, memory);

	if (is_word_on_stack(memory) && spill->global &&
	    spill->base == memory->reg && spill->at == memory->value) {
		if (spill->is_address)
			return (struct value){ .kind = VALUE_ADDRESS,
					       .offset = spill->global };
		value.kind = VALUE_GLOBAL;
		value.source = spill->global;
	} else if (is_known(place)) {
		value.kind = is_whole ? VALUE_GLOBAL : VALUE_TABLE_ENTRY;
	} else if (is_whole && !memory->on_stack &&
		   memory->reg < REGISTER_COUNT) {
		value.kind = VALUE_FIELD;
	}
	return value.kind ? value : unknown(step);
}

static struct value read_register(const struct step *step,
				  const struct operand *operand)
{
	struct value value = in_register(step, operand->reg);

	if (value.kind == VALUE_TABLE_ENTRY && !value.offset && !value.shift) {
		value.is_signed |= operand->is_signed;
		value.shift = operand->shift;
	} else if (operand->shift) {
		return value.kind == VALUE_CONSTANT ?
			       constant(shifted(value.offset, operand->shift)) :
			       unknown(step);
	}
	return value;
}

static struct value read_operand(struct step *step,
				 const struct operand *operand)
{
	switch (operand->kind) {
	case OPERAND_CONSTANT:
		return constant(operand->value);
	case OPERAND_REGISTER:
		return read_register(step, operand);
	case OPERAND_MEMORY:
		return load(step, operand);
	default:
		return (struct value){ 0 };
	}
}

static bool is_plain_load(const struct value *value)
{
	return (value->kind == VALUE_FIELD || value->kind == VALUE_GLOBAL) &&
	       !value->offset;
}

static struct value sum(const struct step *step)
{
	struct value left = step->facts.left, right = step->facts.right;

	if (right.kind == VALUE_CONSTANT ||
	    (right.kind == VALUE_ADDRESS && left.kind == VALUE_TABLE_ENTRY))
		return plus(left, right.offset);
	if (left.kind == VALUE_CONSTANT ||
	    (left.kind == VALUE_ADDRESS && right.kind == VALUE_TABLE_ENTRY))
		return plus(right, left.offset);
	return unknown(step);
}

/* GCC 4 adds a table's entry to its base with an address's arithmetic. */
static struct value address_of(struct step *step, const struct operand *memory)
{
	const struct value *place = &step->facts.place;
	const struct value *index = &step->facts.index;

	if (locate(step, memory))
		return *place;
	if (!memory->shift && place->kind == VALUE_TABLE_ENTRY &&
	    index->kind == VALUE_ADDRESS)
		return plus(*place, index->offset);
	return unknown(step);
}

static uint32_t ones_in(const struct value *value)
{
	return value->kind == VALUE_CONSTANT ? (uint32_t)value->offset :
					       value->ones;
}

static uint32_t zeroes_in(const struct value *value)
{
	return value->kind == VALUE_CONSTANT ? ~(uint32_t)value->offset :
					       value->zeroes;
}

/* A load stays that load under a mask, as when a bit field is read. */
static struct value logic(const struct step *step, bool is_or)
{
	const struct value *left = &step->facts.left;
	const struct value *right = &step->facts.right;
	bool is_mask = right->kind == VALUE_CONSTANT;
	struct value result =
		is_mask && is_plain_load(left) ? *left : unknown(step);

	if (is_mask && left->kind == VALUE_CONSTANT)
		return constant(is_or ? left->offset | right->offset :
					left->offset & right->offset);
	result.origin = left->origin;
	result.ones = is_or ? ones_in(left) | ones_in(right) :
			      ones_in(left) & ones_in(right);
	result.zeroes = is_or ? zeroes_in(left) & zeroes_in(right) :
				zeroes_in(left) | zeroes_in(right);
	return result;
}

static struct value shift_right(const struct step *step)
{
	struct value value = step->facts.left;
	const struct value *count = &step->facts.right;

	if (count->kind != VALUE_CONSTANT)
		return unknown(step);
	if (!count->offset)
		return plus(value, 0);
	if (!is_plain_load(&value) || count->offset < 0 ||
	    count->offset >= 64 - value.shift)
		return unknown(step);
	value.shift += (uint8_t)count->offset;
	return plus(value, 0);
}

static struct value result_of(struct step *step,
			      const struct instruction *instruction)
{
	const struct facts *facts = &step->facts;

	switch (instruction->operation) {
	case OP_MOVE:
	case OP_STORE_PAIR:
	case OP_LOAD_PAIR:
		return facts->left;
	case OP_ADDRESS:
	case OP_PAGE:
		return address_of(step, &instruction->left);
	case OP_ADD:
		return sum(step);
	case OP_AND:
	case OP_OR:
		return logic(step, instruction->operation == OP_OR);
	case OP_SHIFT_RIGHT:
		return shift_right(step);
	case OP_INSERT:
		if (facts->left.kind != VALUE_CONSTANT)
			return unknown(step);
		return constant((facts->left.offset &
				 ~shifted(0xffff, instruction->right.shift)) |
				facts->right.offset);
	default:
		return unknown(step);
	}
}

static void assign(const struct step *step, const struct operand *operand,
		   struct value value)
{
	if (operand->kind != OPERAND_REGISTER || operand->reg >= REGISTER_COUNT)
		return;
	if (value.kind == VALUE_CONSTANT && operand->size < sizeof(uint64_t))
		value.offset = (uint32_t)value.offset;
	step->registers->values[operand->reg] = value;
}

static void load_pair(struct step *step, const struct instruction *instruction)
{
	struct value first = step->facts.left, second;

	first.size /= 2;
	second = first;
	second.source = (int64_t)((uint64_t)first.source + first.size);
	assign(step, &instruction->destination, first);
	assign(step, &instruction->right, second);
}

/* Forced bits change a flag only the first time that they are stored. After a
 * call, it is not known whether they still would. */
static void forget_forced_bits(struct step *step, bool of_all)
{
	for (int reg = 0; reg < REGISTER_COUNT; reg++) {
		struct value *value = &step->registers->values[reg];

		if (of_all || value->origin == step->facts.result.origin)
			value->ones = value->zeroes = 0;
	}
}

/* The stack and the frame pointer can name the same place. */
static bool may_overwrite(const struct operand *place,
			  const struct spill *spill)
{
	return place->kind == OPERAND_MEMORY && place->on_stack &&
	       (place->reg != spill->base || place->index != REGISTER_NONE ||
		(place->value < spill->at + (int64_t)sizeof(uint64_t) &&
		 spill->at < place->value + place->size));
}

/* The global whose address or whole word the value is, or 0. */
static int64_t global_in(const struct value *value)
{
	if (value->kind == VALUE_ADDRESS)
		return value->offset;
	return value->kind == VALUE_GLOBAL && value->size == sizeof(uint64_t) &&
			       !value->offset && !value->shift &&
			       !value->ones && !value->zeroes ?
		       value->source :
		       0;
}

static void update_spills(const struct step *step,
			  const struct instruction *instruction)
{
	const struct operand *place = &instruction->destination;
	const struct value *stored = &step->facts.result;
	struct spill *spills = step->registers->spills;

	for (int i = 0; i < SPILL_COUNT; i++)
		if (may_overwrite(place, &spills[i]))
			spills[i].global = 0;
	if (instruction->operation == OP_MOVE && is_word_on_stack(place) &&
	    global_in(stored))
		*spill_for(step, place) =
			(struct spill){ global_in(stored), place->value,
					place->reg,
					stored->kind == VALUE_ADDRESS };
	for (int i = 0; i < SPILL_COUNT; i++)
		if (instruction->registers_written &
		    REGISTER_BIT(spills[i].base))
			spills[i].global = 0;
}

struct facts values_step(const struct arch *arch, struct registers *registers,
			 const struct instruction *instruction, uint32_t number)
{
	const struct operand *destination = &instruction->destination;
	struct step step = { .registers = registers, .number = number };
	struct facts *facts = &step.facts;

	facts->left = read_operand(&step, &instruction->left);
	facts->right = read_operand(&step, &instruction->right);
	if (destination->kind == OPERAND_MEMORY)
		locate(&step, destination);
	facts->result = transfers_control(instruction) ?
				read_operand(&step, destination) :
				result_of(&step, instruction);
	for (uint64_t left = instruction->registers_written &
			     (REGISTER_BIT(REGISTER_COUNT) - 1);
	     left; left &= left - 1)
		registers->values[__builtin_ctzll(left)] = unknown(&step);
	if (instruction->flow == FLOW_CALL)
		registers->values[arch->c.result].kind = VALUE_RESULT;
	else if (instruction->operation == OP_LOAD_PAIR)
		load_pair(&step, instruction);
	else if (!transfers_control(instruction))
		assign(&step, destination, facts->result);
	update_spills(&step, instruction);
	if (instruction->stores || instruction->flow == FLOW_CALL)
		forget_forced_bits(&step, !instruction->stores);
	return *facts;
}
