/* Works out what the registers hold at each instruction of a routine. This is
 * what joins arm64's adrp and add, or a load and the test of its result. */
#pragma once

#include "binary/arch/arch.h"
#include "binary/routine.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,
	VALUE_ADDRESS,	   /* A constant that moves with the file. */
	VALUE_ARGUMENT,	   /* What register `source` held at the entry. */
	VALUE_RESULT,	   /* What a call returned. */
	VALUE_GLOBAL,	   /* Loaded from the address `source`. */
	VALUE_FIELD,	   /* Loaded from offset `source` in a structure. */
	VALUE_TABLE_ENTRY, /* Loaded from the array at `source`. */
};

struct value {
	/* The constant or address. For other kinds, what was added since. */
	int64_t offset;
	int64_t source;
	/* Numbers the step that made it, from 1. 0 if no single one did. */
	uint32_t origin;
	/* The low bits that `or` and `and` have lately forced on and off. */
	uint32_t ones;
	uint32_t zeroes;
	uint8_t kind;
	uint8_t size; /* Of a load. */
	/* A table's entry has been shifted left so far, any other load right.
	 */
	uint8_t shift;
	bool is_signed;
};

/* A global's word, or its address, that the routine has put on its stack.
 * Compilers do so with one that they use several times. */
struct spill {
	int64_t global; /* 0 for none. */
	int64_t at;
	uint8_t base;
	bool is_address;
};

#define SPILL_COUNT 16

struct registers {
	struct value values[REGISTER_COUNT];
	struct spill spills[SPILL_COUNT];
};

/* What one instruction works on. */
struct facts {
	struct value place; /* The address of its memory operand, less index. */
	struct value index;
	struct value left;
	struct value right;
	/* For a call or jump through a register or memory, where it goes. */
	struct value result;
};

static inline bool is_known(const struct value *value)
{
	return value->kind == VALUE_CONSTANT || value->kind == VALUE_ADDRESS;
}

/* Returns the operand by which it reads or writes memory, or NULL. */
const struct operand *memory_operand(const struct instruction *instruction);

/* Applies one instruction to the registers. `number` becomes the origin of the
 * values that it makes. */
struct facts values_step(const struct arch *arch, struct registers *registers,
			 const struct instruction *instruction,
			 uint32_t number);

/* These two tell what holds on every path to the instruction. The first use
 * analyses the whole routine. An origin is then a place in its code, plus 1. */
struct facts facts_at(const struct routine *routine,
		      const struct instruction *instruction);
struct value register_before(const struct routine *routine,
			     const struct instruction *instruction, int reg);

void values_free(struct routine_values *values);
