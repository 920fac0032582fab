#include "binary/query.h"

#include "binary/values.h"

struct reference destination_of(const struct routine *routine,
				const struct instruction *instruction)
{
	struct reference linked;
	struct value target;

	if (!goes_through_a_register(instruction))
		return linked_destination(routine->binary, instruction);
	/* A slot without a name is a variable, which may point anywhere. */
	target = facts_at(routine, instruction).result;
	if (target.kind != VALUE_GLOBAL || target.offset)
		return (struct reference){ 0 };
	linked = binary_slot(routine->binary, (uint64_t)target.source);
	return linked.name ? linked : (struct reference){ 0 };
}

uint64_t callee_of(const struct routine *routine,
		   const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL ?
		       destination_of(routine, instruction).address :
		       0;
}

bool is_call_to(const struct routine *routine,
		const struct instruction *instruction, uint64_t callee)
{
	return callee && callee_of(routine, instruction) == callee;
}

bool goes_through_a_register(const struct instruction *instruction)
{
	return transfers_control(instruction) &&
	       instruction->destination.kind == OPERAND_REGISTER;
}

bool call_argument(const struct routine *routine,
		   const struct instruction *call, int position, int64_t *value)
{
	const struct convention *c = &routine->binary->arch->c;
	struct value argument;

	if (position >= c->argument_count)
		return false;
	argument = register_before(routine, call, c->arguments[position]);
	*value = argument.offset;
	return is_known(&argument);
}

uint64_t address_taken(const struct routine *routine,
		       const struct instruction *instruction)
{
	struct value result;

	if (instruction->operation == OP_MOVE)
		return routine->binary->fixed_address &&
				       instruction->left.kind ==
					       OPERAND_CONSTANT ?
			       (uint64_t)instruction->left.value :
			       0;
	if (instruction->operation != OP_ADDRESS &&
	    instruction->operation != OP_ADD)
		return 0;
	result = facts_at(routine, instruction).result;
	return result.kind == VALUE_ADDRESS ? (uint64_t)result.offset : 0;
}

const char *string_taken(const struct routine *routine,
			 const struct instruction *instruction)
{
	return binary_string(routine->binary,
			     address_taken(routine, instruction));
}

static bool is_constant(const struct operand *operand, uint64_t value)
{
	return operand->kind == OPERAND_CONSTANT &&
	       (uint64_t)operand->value == value;
}

bool instruction_mentions(const struct routine *routine,
			  const struct instruction *instruction, uint64_t value)
{
	struct access access;
	struct value result;

	if (is_constant(&instruction->left, value) ||
	    is_constant(&instruction->right, value))
		return true;
	if (global_access(routine, instruction, &access))
		return (uint64_t)access.at == value;
	if (instruction->operation != OP_INSERT)
		return value && address_taken(routine, instruction) == value;
	result = facts_at(routine, instruction).result;
	return is_known(&result) && (uint64_t)result.offset == value;
}

bool routine_mentions(const struct routine *routine, uint64_t value)
{
	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction_mentions(routine, instruction, value))
			return true;
	return false;
}

static bool is_move(const struct instruction *instruction)
{
	return instruction->operation == OP_MOVE ||
	       instruction->operation == OP_LOAD_PAIR ||
	       instruction->operation == OP_STORE_PAIR;
}

static bool is_argument(const struct routine *routine,
			const struct value *value, int position)
{
	return value->kind == VALUE_ARGUMENT &&
	       value->source == routine->binary->arch->c.arguments[position];
}

bool call_argument_is_part(const struct routine *routine,
			   const struct instruction *call, int position,
			   int64_t *offset)
{
	const struct convention *c = &routine->binary->arch->c;
	struct value argument;

	if (position >= c->argument_count)
		return false;
	argument = register_before(routine, call, c->arguments[position]);
	*offset = argument.offset;
	return is_argument(routine, &argument, 0);
}

static struct access describe(const struct instruction *instruction,
			      const struct operand *memory, int64_t at)
{
	const struct operand *destination = &instruction->destination;
	bool writes = memory == destination && !transfers_control(instruction);

	return (struct access){
		.at = at,
		.size = memory->size,
		.reads = !writes || instruction->left.kind == OPERAND_MEMORY,
		.writes = writes,
		.is_move = is_move(instruction),
		.base = memory->reg,
		.loaded = destination->kind == OPERAND_REGISTER ?
				  destination->reg :
				  REGISTER_OTHER,
	};
}

bool global_access(const struct routine *routine,
		   const struct instruction *instruction, struct access *access)
{
	const struct operand *memory = memory_operand(instruction);
	struct facts facts;

	if (!memory || memory->on_stack)
		return false;
	facts = facts_at(routine, instruction);
	if (facts.place.kind != VALUE_ADDRESS ||
	    (memory->index != REGISTER_NONE &&
	     facts.index.kind != VALUE_CONSTANT))
		return false;
	*access = describe(instruction, memory, facts.place.offset);
	return true;
}

static bool is_field(const struct operand *memory)
{
	return memory && memory->reg < REGISTER_COUNT && !memory->on_stack &&
	       memory->index == REGISTER_NONE;
}

bool field_access(const struct routine *routine,
		  const struct instruction *instruction, struct access *access)
{
	const struct operand *memory = memory_operand(instruction);
	struct value place;

	if (!is_field(memory))
		return false;
	place = facts_at(routine, instruction).place;
	if (place.kind == VALUE_ADDRESS)
		return false;
	*access = describe(instruction, memory, memory->value);
	access->base_is_first_argument = is_argument(routine, &place, 0) &&
					 place.offset == memory->value;
	return true;
}

bool argument_field_access(const struct routine *routine,
			   const struct instruction *instruction,
			   struct access *access)
{
	const struct operand *memory = memory_operand(instruction);
	struct facts facts;

	if (!memory)
		return false;
	facts = facts_at(routine, instruction);
	if (!is_argument(routine, &facts.place, 0) ||
	    (memory->index != REGISTER_NONE &&
	     facts.index.kind != VALUE_CONSTANT))
		return false;
	*access = describe(instruction, memory, facts.place.offset);
	return true;
}

bool access_covers(const struct access *access, int64_t at, int size)
{
	return access->size >= size && (uint64_t)at - (uint64_t)access->at <=
					       (uint64_t)(access->size - size);
}

/* Of a pair, it is the first. Unknown unless it is a plain store. */
static struct value value_stored(const struct routine *routine,
				 const struct instruction *instruction)
{
	return instruction->stores && is_move(instruction) ?
		       facts_at(routine, instruction).left :
		       (struct value){ 0 };
}

bool stores_constant(const struct routine *routine,
		     const struct instruction *instruction, int64_t *constant)
{
	struct value value = value_stored(routine, instruction);

	*constant = value.offset;
	return value.kind == VALUE_CONSTANT;
}

bool stores_argument(const struct routine *routine,
		     const struct instruction *instruction, int position)
{
	struct value value = value_stored(routine, instruction);

	return is_argument(routine, &value, position) && !value.offset;
}

bool stores_call_result(const struct routine *routine,
			const struct instruction *instruction)
{
	struct value value = value_stored(routine, instruction);

	return value.kind == VALUE_RESULT && !value.offset;
}

bool increments_field(const struct routine *routine,
		      const struct instruction *instruction,
		      struct access *access)
{
	const struct operand *place = &instruction->destination;
	struct facts facts;

	if (!instruction->stores || place->kind != OPERAND_MEMORY ||
	    place->reg >= REGISTER_COUNT)
		return false;
	*access = describe(instruction, place, place->value);
	if (instruction->operation == OP_ADD)
		return is_constant(&instruction->right, 1);
	facts = facts_at(routine, instruction);
	return instruction->operation == OP_MOVE &&
	       facts.left.kind == VALUE_FIELD && facts.left.offset == 1 &&
	       facts.left.source == facts.place.offset && !facts.left.shift;
}

/* A constant that is stored whole has no forced bits: it initialises the flags,
 * and does not change one of them. */
enum bit_effect effect_on_bit(const struct routine *routine,
			      const struct instruction *instruction,
			      int64_t offset, uint8_t bit)
{
	const struct operand *place = &instruction->destination;
	struct value stored;

	if (!instruction->stores || place->kind != OPERAND_MEMORY ||
	    !is_field(place) || place->value != offset ||
	    place->size > sizeof(uint32_t))
		return LEAVES_BIT;
	stored = facts_at(routine, instruction).result;
	if (stored.ones & bit)
		return SETS_BIT;
	return stored.zeroes & bit ? CLEARS_BIT : LEAVES_BIT;
}

bool branch_condition(const struct routine *routine,
		      const struct instruction *instruction,
		      struct condition *condition)
{
	bool is_mask = instruction->operation == OP_TEST;
	uint8_t size = instruction->left.size;
	struct facts facts;
	uint64_t constant;

	if (!is_mask && instruction->operation != OP_COMPARE)
		return false;
	facts = facts_at(routine, instruction);
	if (facts.right.kind != VALUE_CONSTANT)
		return false;
	constant = (uint64_t)facts.right.offset;
	if (is_mask && size && size < sizeof(constant))
		constant &= (UINT64_C(1) << 8 * size) - 1;
	*condition = (struct condition){ is_mask, (int64_t)constant, size,
					 false, 0 };
	if (facts.left.kind != VALUE_FIELD || facts.left.offset ||
	    (facts.left.shift && !is_mask))
		return true;
	condition->is_field = true;
	condition->offset = facts.left.source;
	condition->constant = (int64_t)(constant << facts.left.shift);
	if (facts.left.size < size || facts.left.shift)
		condition->size = facts.left.size;
	return true;
}
