/* What the two files for arm64 share. Every instruction is one 32-bit word. */
#pragma once

#include <string.h>

#include "binary/arch/arch.h"

#define WORD_BYTES 4
#define X_FRAME 29
#define X_LINK 30
#define X_STACK 31
#define X_PC 32

/* `count` bits of the word, from bit `lowest` up. */
static inline uint32_t bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (bits(word, lowest, count) ^ sign) - sign;
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

static inline uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

#define IS_B(word) matches(word, 0xfc000000, 0x14000000)
#define IS_B_OR_BL(word) matches(word, 0x7c000000, 0x14000000)
#define IS_ADR_OR_ADRP(word) matches(word, 0x1f000000, 0x10000000)
#define IS_ADRP(word) matches(word, 0x9f000000, 0x90000000)
#define IS_ADD_IMMEDIATE(word) matches(word, 0xffc00000, 0x91000000)
#define IS_LOGICAL_IMMEDIATE(word) matches(word, 0x1f800000, 0x12000000)
#define IS_MOVE_WIDE(word) matches(word, 0x1f800000, 0x12800000)
#define IS_LOAD_OR_STORE(word) matches(word, 0x0a000000, 0x08000000)
#define IS_ACCESS_WITH_OFFSET(word) matches(word, 0x3b000000, 0x39000000)

/* Where a direct call, jump or branch goes. 0 for any other word. */
uint64_t arm64_destination(uint32_t word, uint64_t address);
/* The address that adr or adrp makes. */
uint64_t arm64_address_made(uint32_t word, uint64_t address);
/* The constant of and, orr, eor or tst. 0 if its encoding is reserved. */
uint64_t arm64_bit_pattern(uint32_t word);
/* The constant of movz or movn. For movk, its 16 bits in their place. */
uint64_t arm64_wide_constant(uint32_t word);
/* The log2 of the bytes that a load or store of one register covers. */
uint32_t arm64_access_scale(uint32_t word);

/* Fills in all that the word itself tells. */
void arm64_decode_word(uint32_t word, uint64_t address,
		       struct instruction *out);
