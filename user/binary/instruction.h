/* Instructions, in as much detail as the locators need. This is all that they
 * see of the architecture; x86_64.c provides it. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCHITECTURE "x86-64"
#define ARCHITECTURE_MACHINE EM_X86_64
#define ARCHITECTURE_RELATIVE R_X86_64_RELATIVE

/* Registers go by their DWARF numbers. */
#define REGISTER_COUNT 17
#define REGISTER_RESULT 0
#define REGISTER_SECOND_ARGUMENT 4
#define REGISTER_FIRST_ARGUMENT 5
#define REGISTER_STACK 7
#define REGISTER_PROGRAM_COUNTER 16
#define REGISTER_OTHER 31 /* One that is not tracked. */
#define REGISTER_NONE 30  /* As a base: the displacement is the address. */
#define REGISTER_BIT(reg) (UINT32_C(1) << (reg))
#define ARGUMENT_REGISTERS UINT32_C(0x336)

enum operation {
	OP_OTHER,
	OP_NOP,
	OP_MOVE,
	OP_ADDRESS, /* Takes the address of its memory operand. */
	OP_ADD,
	OP_AND,
	OP_OR,
	OP_SHIFT,
	OP_TEST,
	OP_COMPARE,
	OP_CALL,
	OP_JUMP,
	OP_BRANCH,
	OP_RETURN,
	OP_TRAP,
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
	uint8_t size;
	uint8_t reg; /* The register, or the base. */
};

struct instruction {
	uint64_t address;
	struct operand first; /* The destination, if there is one. */
	struct operand second;
	uint32_t registers_written;
	uint8_t size;
	uint8_t operation;
	bool stores; /* To memory other than the stack. */
	/* The kernel emulates it under a probe: 1.2 us a hit, against 5 us for
	 * one that it must single-step. */
	bool emulated;
	bool is_target; /* Of a jump within its routine. */
};

struct decoder;

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
bool decoder_decode(struct decoder *decoder, const uint8_t *bytes,
		    size_t available, uint64_t address,
		    struct instruction *instruction);

enum reference_kind {
	REFERENCE_JUMP,
	REFERENCE_CALL,
	REFERENCE_DATA
};

/* A quick look at raw code, with false alarms, to choose what to decode: the
 * offset of the first place from `from` on that may refer to an address in
 * [low, high), or `size`. */
size_t code_next_reference(const uint8_t *code, size_t size, size_t from,
			   uint64_t code_address, enum reference_kind kind,
			   uint64_t low, uint64_t high);
/* The same for an instruction that may hold the constant. */
size_t code_next_constant(const uint8_t *code, size_t size, size_t from,
			  uint32_t constant);

/* An operand as a USDT note writes it: "%r12", "112(%rsp)", "$2". */
struct operand operand_parse(const char *text);
