/* One instruction, in a form that suits every architecture.
 *
 * Locators may read its address, flow, probe_cost, stores and is_target. What
 * it computes is for binary/ alone, since one x86-64 instruction can be four on
 * arm64. Locators ask the questions in query.h instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where control goes after the instruction. */
enum flow {
	FLOW_ON,
	FLOW_NOP, /* On, with no effect at all. */
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* How the kernel runs an instruction that a probe has replaced. */
enum probe_cost {
	PROBE_STEPPED,	 /* A second trap: about 5 us a hit. */
	PROBE_EMULATED,	 /* About 1.2 us a hit. */
	PROBE_FORBIDDEN, /* It refuses, or the target could hang. */
};

/* Registers go by their DWARF numbers. A set of them is a 64-bit mask. */
#define REGISTER_COUNT 33
#define REGISTER_NONE 62  /* As a base: the displacement is the address. */
#define REGISTER_OTHER 63 /* One that is not tracked. */
#define REGISTER_BIT(reg) (UINT64_C(1) << (reg))

enum operation {
	OP_OTHER,   /* It reads its sources. The result is not known. */
	OP_MOVE,    /* destination = left */
	OP_ADDRESS, /* destination = the address of left */
	OP_PAGE,    /* The same, but only the upper part of an address. */
	OP_ADD,	    /* destination = left + right, like the next three. */
	OP_AND,
	OP_OR,
	OP_SHIFT_RIGHT, /* It may also drop upper bits. */
	OP_INSERT,	/* left, with 16 bits at right's shift replaced. */
	OP_TEST,	/* Sets flags, or branches, by left & right. */
	OP_COMPARE,	/* The same by left - right. */
	OP_LOAD_PAIR,	/* destination and right = the halves of left */
	OP_STORE_PAIR,	/* The halves of destination = left and right */
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_CONSTANT,
	OPERAND_MEMORY
};

struct operand {
	int64_t value; /* The constant, or the displacement. */
	uint8_t kind;
	uint8_t size;  /* In bytes. */
	uint8_t reg;   /* The register, or the base. */
	uint8_t index; /* Of memory. REGISTER_NONE if it has none. */
	uint8_t shift; /* The register, or the index, is shifted left so far. */
	bool is_signed;
	bool on_stack;
};

struct instruction {
	uint64_t address;
	uint8_t size;
	uint8_t flow;
	uint8_t probe_cost;
	bool stores;	/* To memory other than the stack. */
	bool is_target; /* Of a jump within its routine. */

	uint8_t operation;
	uint64_t registers_written;
	/* Where the result goes. For a call, jump or branch: where control
	 * goes. */
	struct operand destination;
	struct operand left;
	struct operand right;
};

static inline bool transfers_control(const struct instruction *instruction)
{
	return instruction->flow >= FLOW_CALL;
}

/* The address that a call, jump or branch names itself. 0 for any other. */
static inline uint64_t direct_destination(const struct instruction *instruction)
{
	return transfers_control(instruction) &&
			       instruction->destination.kind ==
				       OPERAND_CONSTANT ?
		       (uint64_t)instruction->destination.value :
		       0;
}
