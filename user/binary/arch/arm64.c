/* arch.h for arm64: all that takes more than one instruction to tell. */
#include "binary/arch/arm64.h"

#include <stdlib.h>

#include "binary/unwind.h"

/* Arm promises progress only if the store is within 128 bytes of the load. */
#define LONGEST_EXCLUSIVE_WORDS 32
#define PAGE(address) ((address) & ~UINT64_C(0xfff))

static uint32_t word_in(const struct binary *binary, uint64_t address)
{
	const uint8_t *bytes = binary_bytes(binary, address, WORD_BYTES);

	return bytes ? word_at(bytes) : 0;
}

/* A trap between an exclusive load and its store makes the store fail, so the
 * target would retry for ever. The kernel checks that only for kprobes. */
static bool is_in_exclusive_sequence(const struct binary *binary,
				     uint64_t address)
{
	for (int back = 1; back <= LONGEST_EXCLUSIVE_WORDS; back++) {
		uint32_t word =
			word_in(binary, address - (uint64_t)back * WORD_BYTES);

		if (matches(word, 0x3f800000, 0x08000000))
			return bits(word, 22, 1);
	}
	return false;
}

/* To avoid erratum 843419, linkers move a load or store to a veneer outside
 * every function, and jump there and back. Returns the moved word, or 0. */
static uint32_t word_in_veneer(struct binary *binary, uint32_t jump,
			       uint64_t address)
{
	uint64_t veneer = arm64_destination(jump, address);
	uint32_t moved = word_in(binary, veneer);
	uint32_t back = word_in(binary, veneer + WORD_BYTES);

	if (!IS_LOAD_OR_STORE(moved) || !IS_B(back) ||
	    arm64_destination(back, veneer + WORD_BYTES) !=
		    address + WORD_BYTES ||
	    !binary_has_unwind_table(binary) ||
	    binary_function_at(binary, veneer))
		return 0;
	return moved;
}

static bool decode(struct binary *binary, const struct raw_code *code,
		   struct instruction *instruction)
{
	uint32_t word, moved;

	if (code->size < WORD_BYTES || code->address % WORD_BYTES)
		return false;
	word = word_at(code->bytes);
	moved = IS_B(word) ? word_in_veneer(binary, word, code->address) : 0;
	arm64_decode_word(moved ?: word, code->address, instruction);
	if (is_in_exclusive_sequence(binary, code->address))
		instruction->probe_cost = PROBE_FORBIDDEN;
	return true;
}

/* The low 12 bits of an address that the word may add to a page, or -1. */
static int64_t offset_in_page(uint32_t word)
{
	if (IS_ADD_IMMEDIATE(word))
		return bits(word, 10, 12);
	if (IS_ACCESS_WITH_OFFSET(word))
		return bits(word, 10, 12) << arm64_access_scale(word);
	return -1;
}

/* The two halves of an address may lie far apart, and in either order. */
static bool may_use_address(const struct raw_code *code, uint64_t address)
{
	bool has_page = false, has_offset = false;

	for (size_t at = 0; at + WORD_BYTES <= code->size; at += WORD_BYTES) {
		uint32_t word = word_at(code->bytes + at);
		uint64_t made =
			IS_ADR_OR_ADRP(word) ?
				arm64_address_made(word, code->address + at) :
				0;

		if (made == address)
			return true;
		has_page |= made == PAGE(address);
		has_offset |= offset_in_page(word) ==
			      (int64_t)(address - PAGE(address));
	}
	return has_page && has_offset;
}

static bool scan_references(const struct raw_code *code,
			    enum reference_kind kind, uint64_t low,
			    uint64_t high)
{
	if (kind == REFERENCE_DATA)
		return may_use_address(code, low);
	for (size_t at = 0; at + WORD_BYTES <= code->size; at += WORD_BYTES)
		if (arm64_destination(word_at(code->bytes + at),
				      code->address + at) -
			    low <
		    high - low)
			return true;
	return false;
}

/* A constant comes whole, or as two halves of which movk brings the upper. */
static bool scan_constant(const struct raw_code *code, uint32_t constant)
{
	bool has_lower = false, has_upper = false;

	for (size_t at = 0; at + WORD_BYTES <= code->size; at += WORD_BYTES) {
		uint32_t word = word_at(code->bytes + at), found;

		if (IS_MOVE_WIDE(word))
			found = (uint32_t)arm64_wide_constant(word);
		else if (IS_LOGICAL_IMMEDIATE(word))
			found = (uint32_t)arm64_bit_pattern(word);
		else
			continue;
		if (found == constant)
			return true;
		has_lower |= found == (constant & 0xffff);
		has_upper |= found == (constant & 0xffff0000);
	}
	return has_lower && has_upper;
}

/* An optional bti, then: adrp x16; ldr x17, [x16, N]; add x16, x16, N. */
static uint64_t plt_slot(struct binary *binary, uint64_t address)
{
	uint32_t page, load;

	if (word_in(binary, address) == 0xd503245f)
		address += WORD_BYTES;
	page = word_in(binary, address);
	load = word_in(binary, address + WORD_BYTES);
	if (!matches(page, 0x9f00001f, 0x90000010) ||
	    !matches(load, 0xffc003ff, 0xf9400211))
		return 0;
	return arm64_address_made(page, address) +
	       (uint64_t)offset_in_page(load);
}

/* Parses "x23", "w23" or "sp", and moves past it. */
static uint8_t parse_register(const char **text)
{
	unsigned long number;
	char *rest;

	if (!strncmp(*text, "sp", 2)) {
		*text += 2;
		return X_STACK;
	}
	if (**text != 'x' && **text != 'w')
		return REGISTER_OTHER;
	number = strtoul(*text + 1, &rest, 10);
	if (rest == *text + 1 || number > X_LINK)
		return REGISTER_OTHER;
	*text = rest;
	return (uint8_t)number;
}

/* "x23", "[sp, 152]", "[x0]" or "2". */
static struct operand parse_usdt_argument(const char *text)
{
	struct operand operand = { .kind = OPERAND_REGISTER };
	const char *ending = *text == '[' ? "]" : "";
	char *rest;

	if (*ending) {
		operand.kind = OPERAND_MEMORY;
		text++;
	}
	operand.reg = parse_register(&text);
	if (operand.reg == REGISTER_OTHER && (*ending || !*text))
		return (struct operand){ 0 };
	if (operand.reg == REGISTER_OTHER)
		operand = (struct operand){ .kind = OPERAND_CONSTANT };
	else if (*ending && *text == ',')
		text += strspn(text, ", #");
	operand.value = strtoll(text, &rest, 0);
	return strcmp(rest, ending) ? (struct operand){ 0 } : operand;
}

const struct arch arm64_arch = {
	.name = "arm64",
	.elf_machine = EM_AARCH64,
	.relative_relocation = R_AARCH64_RELATIVE,
	.min_instruction_bytes = WORD_BYTES,
	.stack_register = X_STACK,
	.pc_register = X_PC,
	.c = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 0 },
	.go = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 0 },
	.decode = decode,
	.scan_references = scan_references,
	.scan_constant = scan_constant,
	.plt_slot = plt_slot,
	.parse_usdt_argument = parse_usdt_argument,
};
