/* All that differs between architectures. A file's ELF header chooses one, and
 * all are compiled on every host, so x86-64 can inspect a file for arm64. */
#pragma once

#include "binary/binary.h"
#include "binary/instruction.h"

#define MAX_ARGUMENTS 8

/* The registers in which a language passes integers. */
struct convention {
	uint8_t arguments[MAX_ARGUMENTS];
	uint8_t argument_count;
	uint8_t result;
};

enum reference_kind {
	REFERENCE_JUMP,
	REFERENCE_CALL, /* Or a jump of any kind, which may be a tail call. */
	REFERENCE_DATA
};

/* Code that has not been decoded. */
struct raw_code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint32_t relative_relocation;
	uint8_t min_instruction_bytes;
	uint8_t pushed_by_call; /* Bytes. */
	uint8_t stack_register;
	uint8_t pc_register;
	struct convention c;
	struct convention go;

	/* Decodes the instruction that `code` starts with. It may keep state
	 * in binary->decoder, which free_decoder then releases. */
	bool (*decode)(struct binary *binary, const struct raw_code *code,
		       struct instruction *instruction);
	void (*free_decoder)(void *decoder);

	/* Quick looks, with false alarms, that choose what is worth decoding.
	 * They say whether the code may refer to an address in [low, high), and
	 * whether it may use the constant. For REFERENCE_DATA, give a range of
	 * one address. */
	bool (*scan_references)(const struct raw_code *code,
				enum reference_kind kind, uint64_t low,
				uint64_t high);
	bool (*scan_constant)(const struct raw_code *code, uint32_t constant);

	/* If a stub of the PLT starts there, returns the address of the slot
	 * through which it jumps. Otherwise 0. */
	uint64_t (*plt_slot)(struct binary *binary, uint64_t address);
	/* Parses an operand as a USDT note writes it, after the @. Returns one
	 * of kind OPERAND_NONE if a handler could not read it. */
	struct operand (*parse_usdt_argument)(const char *text);
};

extern const struct arch x86_64_arch, arm64_arch;

/* Whether it is memory at an address that the instruction itself holds. */
static inline bool is_fixed_place(const struct operand *operand)
{
	return operand->kind == OPERAND_MEMORY &&
	       operand->reg == REGISTER_NONE && operand->index == REGISTER_NONE;
}

/* Decodes one instruction, at an address that is known to start one. */
bool binary_decode(struct binary *binary, uint64_t address,
		   struct instruction *instruction);
