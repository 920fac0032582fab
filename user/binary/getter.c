#include "binary/getter.h"

#include "binary/routine.h"

#define MAX_STEPS 200
#define MAX_FORKS 4
#define DEEPEST_CALL 3

/* What is known of a register. */
struct value {
	bool is_field; /* It was loaded from a structure, at `offset`. */
	int64_t offset;
	uint64_t added; /* Since then, as when taking a member's address. */
};

/* One way through the code. */
struct path {
	uint64_t address;
	struct value registers[REGISTER_COUNT];
	uint64_t returns[DEEPEST_CALL];
	int depth;
};

struct evaluation {
	struct binary *binary;
	struct path untried[MAX_FORKS];
	int untried_count;
	int steps;
};

static bool is_tracked(const struct operand *operand, enum operand_kind kind)
{
	return operand->kind == kind && operand->reg < REGISTER_COUNT &&
	       operand->reg != REGISTER_STACK;
}

static struct value result_of(const struct path *path,
			      const struct instruction *instruction)
{
	const struct operand *source = &instruction->second;
	struct value old = path->registers[instruction->first.reg];
	uint64_t member = (uint64_t)source->value;

	if (is_tracked(source, OPERAND_MEMORY))
		member += path->registers[source->reg].added;
	switch (instruction->operation) {
	case OP_MOVE:
		if (is_tracked(source, OPERAND_REGISTER))
			return path->registers[source->reg];
		return (struct value){ is_tracked(source, OPERAND_MEMORY),
				       (int64_t)member, 0 };
	case OP_ADDRESS:
		return (struct value){ false, 0,
				       is_tracked(source, OPERAND_MEMORY) ?
					       member :
					       0 };
	case OP_ADD:
		return (struct value){ false, 0, old.added + member };
	case OP_AND:
	case OP_SHIFT:
		return source->kind == OPERAND_CONSTANT ? old :
							  (struct value){ 0 };
	default:
		return (struct value){ 0 };
	}
}

static void compute(struct path *path, const struct instruction *instruction)
{
	bool has_result = is_tracked(&instruction->first, OPERAND_REGISTER) &&
			  instruction->registers_written &
				  REGISTER_BIT(instruction->first.reg);
	struct value result =
		has_result ? result_of(path, instruction) : (struct value){ 0 };

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (instruction->registers_written & REGISTER_BIT(reg))
			path->registers[reg] = (struct value){ 0 };
	if (has_result)
		path->registers[instruction->first.reg] = result;
}

/* An import, such as __tls_get_addr, is stepped over. */
static void enter_call(struct evaluation *evaluation, struct path *path,
		       const struct instruction *call)
{
	uint64_t callee =
		instruction_destination(evaluation->binary, call).address;

	if (callee && path->depth < DEEPEST_CALL) {
		path->returns[path->depth++] = path->address;
		path->address = callee;
	} else {
		compute(path, call);
	}
}

/* Says whether the path reached the getter's return. */
static bool run(struct evaluation *evaluation, struct path *path)
{
	struct instruction instruction;

	while (evaluation->steps++ < MAX_STEPS &&
	       binary_decode(evaluation->binary, path->address, &instruction)) {
		path->address += instruction.size;
		switch (instruction.operation) {
		case OP_RETURN:
			if (!path->depth)
				return true;
			path->address = path->returns[--path->depth];
			break;
		case OP_CALL:
			enter_call(evaluation, path, &instruction);
			break;
		case OP_JUMP:
			path->address =
				instruction_destination(evaluation->binary,
							&instruction)
					.address;
			break;
		case OP_BRANCH:
			if (evaluation->untried_count < MAX_FORKS) {
				evaluation->untried[evaluation->untried_count] =
					*path;
				evaluation->untried[evaluation->untried_count++]
					.address =
					(uint64_t)instruction.first.value;
			}
			break;
		case OP_TRAP:
			return false;
		default:
			compute(path, &instruction);
		}
	}
	return false;
}

bool getter_field(struct binary *binary, uint64_t entry, int64_t *offset)
{
	struct evaluation evaluation = { .binary = binary,
					 .untried = { { .address = entry } },
					 .untried_count = 1 };

	/* A null check gives two paths, and one returns a constant. */
	while (evaluation.untried_count) {
		struct path path =
			evaluation.untried[--evaluation.untried_count];

		if (run(&evaluation, &path) &&
		    path.registers[REGISTER_RESULT].is_field) {
			*offset = path.registers[REGISTER_RESULT].offset;
			return true;
		}
	}
	return false;
}
