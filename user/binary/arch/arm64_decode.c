/* Decodes arm64's branches, loads, stores and integer arithmetic by their bits.
 * Capstone 4, which Debian 12 has, fails on atomics and pointer authentication,
 * and says that cmp writes a register. */
#include "binary/arch/arm64.h"

/* x0 to x18, and the link register. */
#define CALL_CLOBBERS (UINT64_C(0x7ffff) | REGISTER_BIT(X_LINK))
/* In most places the stack pointer's number stands for the constant 0. */
#define X_ZERO 31

#define RD(word) bits(word, 0, 5)
#define RN(word) bits(word, 5, 5)
#define RT2(word) bits(word, 10, 5)
#define RM(word) bits(word, 16, 5)
#define WIDTH(word) (bits(word, 31, 1) ? 8 : 4)
#define IS_VECTOR(word) bits(word, 26, 1)

uint64_t arm64_destination(uint32_t word, uint64_t address)
{
	int64_t words;

	if (IS_B_OR_BL(word))
		words = signed_bits(word, 0, 26);
	else if (matches(word, 0xff000000, 0x54000000) || /* b.cond */
		 matches(word, 0x7e000000, 0x34000000))	  /* cbz */
		words = signed_bits(word, 5, 19);
	else if (matches(word, 0x7e000000, 0x36000000)) /* tbz */
		words = signed_bits(word, 5, 14);
	else
		return 0;
	return address + (uint64_t)(words * WORD_BYTES);
}

uint64_t arm64_address_made(uint32_t word, uint64_t address)
{
	uint64_t distance =
		(uint64_t)(signed_bits(word, 5, 19) * 4 + bits(word, 29, 2));

	return IS_ADRP(word) ? (address & ~UINT64_C(0xfff)) + (distance << 12) :
			       address + distance;
}

/* A run of ones, rotated within an element, which repeats to fill 64 bits. */
uint64_t arm64_bit_pattern(uint32_t word)
{
	uint32_t length = bits(word, 10, 6), turn = bits(word, 16, 6);
	uint32_t selector = bits(word, 22, 1) << 6 | (~length & 0x3f);
	uint32_t element =
		selector > 1 ? 1U << (31 - __builtin_clz(selector)) : 0;
	uint64_t pattern;

	if (!element || length % element == element - 1)
		return 0;
	pattern = (UINT64_C(2) << length % element) - 1;
	for (uint32_t filled = element; filled < 64; filled *= 2)
		pattern |= pattern << filled;
	if (turn)
		pattern = pattern >> turn | pattern << (64 - turn);
	return WIDTH(word) == 8 ? pattern : (uint32_t)pattern;
}

uint64_t arm64_wide_constant(uint32_t word)
{
	uint64_t constant = (uint64_t)bits(word, 5, 16)
			    << 16 * bits(word, 21, 2);

	if (bits(word, 29, 2) == 0) /* movn */
		constant = ~constant;
	return WIDTH(word) == 8 ? constant : (uint32_t)constant;
}

uint32_t arm64_access_scale(uint32_t word)
{
	return IS_VECTOR(word) && bits(word, 23, 1) ? 4 : bits(word, 30, 2);
}

static struct operand constant(uint64_t value)
{
	return (struct operand){ .kind = OPERAND_CONSTANT,
				 .value = (int64_t)value };
}

static struct operand register_or_sp(uint32_t number, uint8_t size)
{
	return (struct operand){ .kind = OPERAND_REGISTER,
				 .reg = (uint8_t)number,
				 .size = size };
}

static struct operand register_or_zero(uint32_t number, uint8_t size)
{
	return number == X_ZERO ? constant(0) : register_or_sp(number, size);
}

static struct operand memory(uint32_t base, int64_t offset, uint32_t size)
{
	return (struct operand){ .kind = OPERAND_MEMORY,
				 .value = offset,
				 .size = (uint8_t)size,
				 .reg = (uint8_t)base,
				 .index = REGISTER_NONE,
				 .on_stack =
					 base == X_STACK || base == X_FRAME };
}

static void writes(struct instruction *out, struct operand place)
{
	if (place.kind == OPERAND_REGISTER)
		out->registers_written |= REGISTER_BIT(place.reg);
	out->stores |= place.kind == OPERAND_MEMORY && !place.on_stack;
}

static void computes(struct instruction *out, enum operation operation,
		     struct operand destination, struct operand left,
		     struct operand right)
{
	out->operation = (uint8_t)operation;
	out->left = left;
	out->right = right;
	if (destination.kind != OPERAND_CONSTANT)
		out->destination = destination;
	writes(out, destination);
}

static const struct operand none;

static void clobbers(struct instruction *out, uint32_t word)
{
	computes(out, OP_OTHER, register_or_zero(RD(word), 8), none, none);
}

static void decode_direct_branch(uint32_t word, struct instruction *out)
{
	struct operand tested = register_or_zero(RD(word), WIDTH(word));
	uint32_t bit = bits(word, 31, 1) << 5 | bits(word, 19, 5);

	out->flow = FLOW_BRANCH;
	if (IS_B_OR_BL(word))
		out->flow = IS_B(word) ? FLOW_JUMP : FLOW_CALL;
	else if (bits(word, 25, 6) == 0x1a) /* cbz */
		computes(out, OP_COMPARE, none, tested, constant(0));
	else if (bits(word, 25, 6) == 0x1b) /* tbz */
		computes(out, OP_TEST, none, tested,
			 constant(UINT64_C(1) << bit));
	out->destination = constant(arm64_destination(word, out->address));
	out->probe_cost = PROBE_EMULATED;
}

/* br, blr and ret. The kernel refuses the forms that authenticate. */
static void decode_indirect_branch(uint32_t word, struct instruction *out)
{
	static const uint8_t flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN,
					 FLOW_TRAP };

	out->flow = flows[bits(word, 21, 2)];
	if (out->flow != FLOW_RETURN)
		out->destination = register_or_sp(RN(word), 8);
	out->probe_cost = matches(word, 0xff9ffc1f, 0xd61f0000) ?
				  PROBE_EMULATED :
				  PROBE_FORBIDDEN;
}

static void decode_system(uint32_t word, struct instruction *out)
{
	bool is_nop_or_bti =
		word == 0xd503201f || matches(word, 0xffffff3f, 0xd503241f);
	bool signs_link = matches(word, 0xffffff9f, 0xd503231f);

	if (is_nop_or_bti)
		out->flow = FLOW_NOP;
	else if (!signs_link)
		out->probe_cost = PROBE_FORBIDDEN;
	if (matches(word, 0xff800000, 0xd4000000) && !bits(word, 0, 2))
		out->flow = FLOW_TRAP;			/* brk, hlt */
	else if (matches(word, 0xffe0001f, 0xd4000001)) /* svc */
		out->registers_written = REGISTER_BIT(0);
	else if (matches(word, 0xffe00000, 0xd5200000)) /* mrs */
		clobbers(out, word);
	if (matches(word, 0xffffffe0, 0xd53bd040)) /* mrs of tpidr_el0 */
		out->probe_cost = PROBE_STEPPED;
}

/* The register that a load or store moves. Vector ones are not tracked. */
static struct operand moved(uint32_t word, uint32_t number)
{
	return IS_VECTOR(word) ? register_or_sp(REGISTER_OTHER, 8) :
				 register_or_zero(number, 8);
}

static void transfers(struct instruction *out, uint32_t word,
		      struct operand place, bool loads)
{
	if (loads)
		computes(out, OP_MOVE, moved(word, RD(word)), place, none);
	else
		computes(out, OP_MOVE, place, moved(word, RD(word)), none);
}

static void decode_pair(uint32_t word, struct instruction *out)
{
	uint32_t mode = bits(word, 23, 2);
	uint32_t size = IS_VECTOR(word) ? 4U << bits(word, 30, 2) : WIDTH(word);
	bool adds_afterwards = mode == 1;
	struct operand place = memory(
		RN(word), adds_afterwards ? 0 : signed_bits(word, 15, 7) * size,
		2 * size);
	struct operand first = moved(word, RD(word));
	struct operand second = moved(word, RT2(word));

	if (bits(word, 22, 1)) {
		computes(out, OP_LOAD_PAIR, first, place, second);
		writes(out, second);
	} else {
		computes(out, OP_STORE_PAIR, place, first, second);
	}
	if (mode & 1)
		out->registers_written |= REGISTER_BIT(RN(word));
}

static void decode_single(uint32_t word, struct instruction *out)
{
	uint32_t scale = arm64_access_scale(word), mode = bits(word, 10, 2);
	uint32_t kind = IS_VECTOR(word) ? bits(word, 22, 1) : bits(word, 22, 2);
	struct operand place = memory(RN(word), 0, 1U << scale);

	place.is_signed = kind > 1;
	if (IS_ACCESS_WITH_OFFSET(word)) {
		place.value = bits(word, 10, 12) << scale;
	} else if (!bits(word, 21, 1)) {
		place.value = mode == 1 ? 0 : signed_bits(word, 12, 9);
		if (mode & 1)
			out->registers_written |= REGISTER_BIT(RN(word));
	} else if (mode == 2) {
		place.index = RM(word) == X_ZERO ? REGISTER_NONE : RM(word);
		place.shift = (uint8_t)(bits(word, 12, 1) * scale);
	} else { /* An atomic operation. */
		computes(out, OP_OTHER, place, place, none);
		writes(out, moved(word, RD(word)));
		return;
	}
	if (scale != 3 || kind != 2) /* That is a prefetch. */
		transfers(out, word, place, kind);
}

/* ldar and stlr are plain accesses. The rest are exclusive, or swap. */
static void decode_ordered(uint32_t word, struct instruction *out)
{
	struct operand place = memory(RN(word), 0, 1U << bits(word, 30, 2));
	bool loads = bits(word, 22, 1);

	if (matches(word, 0x00a00000, 0x00800000)) {
		transfers(out, word, place, loads);
		return;
	}
	computes(out, OP_OTHER, place, place, none);
	out->registers_written =
		(REGISTER_BIT(RD(word)) | REGISTER_BIT(RT2(word)) |
		 REGISTER_BIT(RM(word))) &
		~REGISTER_BIT(X_ZERO);
	out->probe_cost = PROBE_FORBIDDEN;
}

static void decode_access(uint32_t word, struct instruction *out)
{
	if (matches(word, 0x38000000, 0x38000000)) {
		decode_single(word, out);
	} else if (matches(word, 0x38000000, 0x28000000)) {
		decode_pair(word, out);
	} else if (matches(word, 0x3f000000, 0x08000000)) {
		decode_ordered(word, out);
	} else if (matches(word, 0x3b000000, 0x18000000)) { /* A literal. */
		transfers(out, word,
			  memory(REGISTER_NONE,
				 (int64_t)out->address +
					 signed_bits(word, 5, 19) * WORD_BYTES,
				 bits(word, 30, 1) ? 8 : 4),
			  true);
		out->probe_cost = PROBE_FORBIDDEN;
	} else { /* Structures of vectors, memory tags and the like. */
		clobbers(out, word);
		out->registers_written |= REGISTER_BIT(RN(word));
		out->stores = true;
		out->probe_cost = PROBE_FORBIDDEN;
	}
}

/* add and sub. Where they set flags and keep no result, they are cmn and cmp.
 */
static void decode_sum(uint32_t word, struct operand left, struct operand right,
		       struct instruction *out)
{
	bool subtracts = bits(word, 30, 1), sets_flags = bits(word, 29, 1);
	bool compares = sets_flags && RD(word) == X_ZERO;
	enum operation operation = compares ? OP_COMPARE : OP_ADD;

	if (subtracts != compares && right.kind == OPERAND_CONSTANT)
		right.value = -right.value;
	else if (subtracts != compares)
		operation = OP_OTHER;
	computes(out, operation,
		 compares ? none : register_or_sp(RD(word), WIDTH(word)), left,
		 right);
}

/* and, orr, eor and ands, with their aliases mov and tst. */
static void decode_logic(uint32_t word, struct operand right,
			 struct instruction *out)
{
	static const uint8_t operations[] = { OP_AND, OP_OR, OP_OTHER, OP_AND };
	struct operand destination = register_or_zero(RD(word), WIDTH(word));
	struct operand left = register_or_zero(RN(word), WIDTH(word));
	uint32_t kind = bits(word, 29, 2);

	if (kind == 3 && RD(word) == X_ZERO)
		computes(out, OP_TEST, none, left, right);
	else if (operations[kind] == OP_OR && RN(word) == X_ZERO)
		computes(out, OP_MOVE, destination, right, none);
	else
		computes(out, operations[kind], destination, left, right);
}

static void decode_immediate(uint32_t word, struct instruction *out)
{
	struct operand result = register_or_zero(RD(word), WIDTH(word));
	struct operand wide = constant(arm64_wide_constant(word));

	wide.shift = (uint8_t)(16 * bits(word, 21, 2));
	if (IS_ADR_OR_ADRP(word)) {
		uint64_t address = arm64_address_made(word, out->address);

		computes(out, IS_ADRP(word) ? OP_PAGE : OP_ADDRESS,
			 register_or_zero(RD(word), 8),
			 memory(REGISTER_NONE, (int64_t)address, 0), none);
		out->probe_cost = PROBE_EMULATED;
	} else if (matches(word, 0x1f800000, 0x11000000)) {
		decode_sum(
			word, register_or_sp(RN(word), WIDTH(word)),
			constant(bits(word, 10, 12) << 12 * bits(word, 22, 1)),
			out);
	} else if (IS_LOGICAL_IMMEDIATE(word)) {
		decode_logic(word, constant(arm64_bit_pattern(word)), out);
	} else if (IS_MOVE_WIDE(word) && bits(word, 29, 2) == 3) { /* movk */
		computes(out, OP_INSERT, result, result, wide);
	} else if (IS_MOVE_WIDE(word)) {
		computes(out, OP_MOVE, result, wide, none);
	} else if (matches(word, 0x3f800000,
			   0x13000000) && /* ubfx, lsr, sxtw */
		   bits(word, 10, 6) >= bits(word, 16, 6)) {
		computes(out, OP_SHIFT_RIGHT, result,
			 register_or_zero(RN(word), WIDTH(word)),
			 constant(bits(word, 16, 6)));
	} else {
		clobbers(out, word);
	}
}

/* A source that is shifted right, rotated or inverted is not tracked. */
static struct operand shifted_source(uint32_t word)
{
	struct operand source = register_or_zero(RM(word), WIDTH(word));

	if (bits(word, 21, 3))
		return register_or_sp(REGISTER_OTHER, WIDTH(word));
	source.shift = (uint8_t)bits(word, 10, 6);
	return source;
}

static void decode_with_registers(uint32_t word, struct instruction *out)
{
	struct operand extended = register_or_zero(RM(word), WIDTH(word));

	extended.is_signed = bits(word, 15, 1);
	extended.shift = (uint8_t)bits(word, 10, 3);
	if (matches(word, 0x1f000000, 0x0a000000))
		decode_logic(word, shifted_source(word), out);
	else if (matches(word, 0x1f200000, 0x0b000000))
		decode_sum(word, register_or_zero(RN(word), WIDTH(word)),
			   shifted_source(word), out);
	else if (matches(word, 0x1f200000, 0x0b200000))
		decode_sum(word, register_or_sp(RN(word), WIDTH(word)),
			   extended, out);
	else if (!matches(word, 0x1fe00000, 0x1a400000)) /* ccmp writes none. */
		clobbers(out, word);
}

/* Of floating point and vectors, only a conversion and umov write a general
 * register. */
static void decode_vector(uint32_t word, struct instruction *out)
{
	bool converts = matches(word, 0x7f20fc00, 0x1e200000) ||
			matches(word, 0x7f200000, 0x1e000000);
	bool from_general = bits(word, 17, 2) == 1 || bits(word, 16, 3) == 7;

	if ((converts && !from_general) ||
	    matches(word, 0xbfe0ec00, 0x0e002c00))
		clobbers(out, word);
}

void arm64_decode_word(uint32_t word, uint64_t address, struct instruction *out)
{
	*out = (struct instruction){ .address = address, .size = WORD_BYTES };
	if (arm64_destination(word, address)) {
		decode_direct_branch(word, out);
	} else if (matches(word, 0xfe000000, 0xd6000000)) {
		decode_indirect_branch(word, out);
	} else if (matches(word, 0xfe000000, 0xd4000000)) {
		decode_system(word, out);
	} else if (IS_LOAD_OR_STORE(word)) {
		decode_access(word, out);
	} else if (matches(word, 0x1c000000, 0x10000000)) {
		decode_immediate(word, out);
	} else if (matches(word, 0x0e000000, 0x0a000000)) {
		decode_with_registers(word, out);
	} else if (matches(word, 0x0e000000, 0x0e000000)) {
		decode_vector(word, out);
	} else { /* Every word is whole, so an unknown one spoils no other. */
		clobbers(out, word);
		out->flow = bits(word, 16, 16) ? FLOW_ON : FLOW_TRAP; /* udf */
		out->probe_cost = PROBE_FORBIDDEN;
	}
	if (out->flow == FLOW_CALL)
		out->registers_written |= CALL_CLOBBERS;
}
