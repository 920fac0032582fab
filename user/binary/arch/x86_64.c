/* instruction.h for x86-64, through Capstone. */
#include "binary/instruction.h"

#include <capstone/capstone.h>
#include <string.h>

#include "base/memory.h"

struct decoder {
	csh handle;
	cs_insn *scratch;
	uint8_t dwarf_numbers[X86_REG_ENDING];
};

/* In DWARF's order. ah to dh are left out: they hold other bits than these. */
static const struct {
	x86_reg ids[4];
	const char *names[4];
} registers[] = {
#define NAMED(q, d, w, b, names...)                                     \
	{                                                               \
		{ X86_REG_##q, X86_REG_##d, X86_REG_##w, X86_REG_##b }, \
		{                                                       \
			names                                           \
		}                                                       \
	}
#define NUMBERED(n)                                                            \
	NAMED(R##n, R##n##D, R##n##W, R##n##B, "r" #n, "r" #n "d", "r" #n "w", \
	      "r" #n "b")
	NAMED(RAX, EAX, AX, AL, "rax", "eax", "ax", "al"),
	NAMED(RDX, EDX, DX, DL, "rdx", "edx", "dx", "dl"),
	NAMED(RCX, ECX, CX, CL, "rcx", "ecx", "cx", "cl"),
	NAMED(RBX, EBX, BX, BL, "rbx", "ebx", "bx", "bl"),
	NAMED(RSI, ESI, SI, SIL, "rsi", "esi", "si", "sil"),
	NAMED(RDI, EDI, DI, DIL, "rdi", "edi", "di", "dil"),
	NAMED(RBP, EBP, BP, BPL, "rbp", "ebp", "bp", "bpl"),
	NAMED(RSP, ESP, SP, SPL, "rsp", "esp", "sp", "spl"),
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

#define CALL_CLOBBERS UINT32_C(0xf37)

struct decoder *decoder_new(void)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) ||
	    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON))
		abort();
	decoder->scratch = cs_malloc(decoder->handle);
	memset(decoder->dwarf_numbers, REGISTER_OTHER,
	       sizeof(decoder->dwarf_numbers));
	for (size_t number = 0; number < ARRAY_SIZE(registers); number++)
		for (size_t width = 0; width < 4; width++)
			decoder->dwarf_numbers[registers[number].ids[width]] =
				(uint8_t)number;
	decoder->dwarf_numbers[X86_REG_INVALID] = REGISTER_NONE;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	cs_free(decoder->scratch, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static enum operation operation_of(const struct decoder *decoder,
				   const cs_insn *insn)
{
	switch (insn->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return OP_NOP;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
		return OP_MOVE;
	case X86_INS_LEA:
		return OP_ADDRESS;
	case X86_INS_ADD:
	case X86_INS_INC:
		return OP_ADD;
	case X86_INS_AND:
		return OP_AND;
	case X86_INS_OR:
		return OP_OR;
	case X86_INS_SHR:
	case X86_INS_SAR:
		return OP_SHIFT;
	case X86_INS_TEST:
		return OP_TEST;
	case X86_INS_CMP:
		return OP_COMPARE;
	case X86_INS_CALL:
		return OP_CALL;
	case X86_INS_JMP:
		return OP_JUMP;
	case X86_INS_RET:
		return OP_RETURN;
	case X86_INS_UD2:
	case X86_INS_INT3:
	case X86_INS_HLT:
		return OP_TRAP;
	default:
		return cs_insn_group(decoder->handle, insn, X86_GRP_JUMP) ?
			       OP_BRANCH :
			       OP_OTHER;
	}
}

static struct operand operand_of(const struct decoder *decoder,
				 const cs_insn *insn, int position)
{
	const cs_x86_op *op = &insn->detail->x86.operands[position];
	struct operand operand = { .size = op->size, .reg = REGISTER_OTHER };

	if (position >= insn->detail->x86.op_count)
		return (struct operand){ 0 };
	if (op->type == X86_OP_REG) {
		operand.kind = OPERAND_REGISTER;
		operand.reg = decoder->dwarf_numbers[op->reg];
	} else if (op->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.value = op->imm;
	} else if (op->mem.base == X86_REG_RIP) {
		operand.kind = OPERAND_MEMORY;
		operand.reg = REGISTER_NONE;
		operand.value = (int64_t)(insn->address + insn->size +
					  (uint64_t)op->mem.disp);
	} else {
		operand.kind = OPERAND_MEMORY;
		operand.value = op->mem.disp;
		if (op->mem.index == X86_REG_INVALID &&
		    op->mem.segment == X86_REG_INVALID)
			operand.reg = decoder->dwarf_numbers[op->mem.base];
	}
	return operand;
}

static uint32_t bit_of(const struct decoder *decoder, unsigned int id)
{
	static const x86_reg high_bytes[] = { X86_REG_AH, X86_REG_DH,
					      X86_REG_CH, X86_REG_BH };

	for (size_t number = 0; number < ARRAY_SIZE(high_bytes); number++)
		if (id == high_bytes[number])
			return REGISTER_BIT(number);
	return REGISTER_BIT(decoder->dwarf_numbers[id]);
}

/* Capstone 4 is unsure which operands are written, so this errs towards yes. */
static void note_writes(const struct decoder *decoder, const cs_insn *insn,
			struct instruction *result)
{
	const cs_detail *detail = insn->detail;
	enum operation operation = result->operation;
	bool only_reads = operation == OP_NOP || operation >= OP_TEST ||
			  insn->id == X86_INS_PUSH;

	for (int i = 0; i < detail->regs_write_count; i++)
		result->registers_written |=
			bit_of(decoder, detail->regs_write[i]);
	if (operation == OP_CALL)
		result->registers_written |= CALL_CLOBBERS;
	for (int i = 0; i < detail->x86.op_count && !only_reads; i++) {
		const cs_x86_op *op = &detail->x86.operands[i];

		if (i && !(op->access & CS_AC_WRITE))
			continue;
		if (op->type == X86_OP_REG)
			result->registers_written |= bit_of(decoder, op->reg);
		else if (op->type == X86_OP_MEM && op->mem.base != X86_REG_RSP)
			result->stores = true;
	}
}

/* What every kernel from 6.1 on emulates: see arch/x86/kernel/uprobes.c. */
static bool is_emulated(const cs_insn *insn, const struct instruction *result)
{
	if (insn->id == X86_INS_PUSH)
		return result->first.kind == OPERAND_REGISTER &&
		       result->first.size == 8;
	if (insn->id == X86_INS_NOP)
		return insn->size == 1;
	return (result->operation == OP_CALL || result->operation == OP_JUMP ||
		result->operation == OP_BRANCH) &&
	       result->first.kind == OPERAND_CONSTANT &&
	       insn->id != X86_INS_JRCXZ;
}

bool decoder_decode(struct decoder *decoder, const uint8_t *bytes,
		    size_t available, uint64_t address,
		    struct instruction *instruction)
{
	const cs_insn *insn = decoder->scratch;

	if (!cs_disasm_iter(decoder->handle, &bytes, &available, &address,
			    decoder->scratch))
		return false;
	*instruction = (struct instruction){
		.address = insn->address,
		.size = (uint8_t)insn->size,
		.operation = (uint8_t)operation_of(decoder, insn),
		.first = operand_of(decoder, insn, 0),
		.second = operand_of(decoder, insn, 1),
	};
	if (insn->id == X86_INS_INC)
		instruction->second = (struct operand){ 1, OPERAND_CONSTANT, 1,
							REGISTER_OTHER };
	instruction->emulated = is_emulated(insn, instruction);
	note_writes(decoder, insn, instruction);
	return true;
}

/* Whether the two bytes before a 32-bit displacement suit that reference. */
static bool opcode_fits(const uint8_t *displacement, enum reference_kind kind)
{
	uint8_t last = displacement[-1];

	if (kind == REFERENCE_CALL)
		return last == 0xe8 || last == 0xe9;
	if (kind == REFERENCE_JUMP)
		return last == 0xe9 ||
		       (displacement[-2] == 0x0f && (last & 0xf0) == 0x80);
	return (last & 0xc7) == 0x05;
}

size_t code_next_reference(const uint8_t *code, size_t size, size_t from,
			   uint64_t code_address, enum reference_kind kind,
			   uint64_t low, uint64_t high)
{
	uint32_t bias = (uint32_t)(code_address + sizeof(uint32_t) - low);
	uint32_t span = (uint32_t)(high - low);

	for (size_t at = from < 2 ? 2 : from; at + sizeof(uint32_t) <= size;
	     at++) {
		uint32_t displacement;

		memcpy(&displacement, code + at, sizeof(displacement));
		if (displacement + bias + (uint32_t)at < span &&
		    opcode_fits(code + at, kind))
			return at;
	}
	return size;
}

size_t code_next_constant(const uint8_t *code, size_t size, size_t from,
			  uint32_t constant)
{
	for (size_t at = from; at + sizeof(constant) <= size; at++)
		if (!memcmp(code + at, &constant, sizeof(constant)))
			return at;
	return size;
}

static uint8_t register_named(const char *name, size_t length)
{
	for (size_t number = 0; number < ARRAY_SIZE(registers); number++)
		for (size_t width = 0; width < 4; width++)
			if (strlen(registers[number].names[width]) == length &&
			    !strncmp(name, registers[number].names[width],
				     length))
				return (uint8_t)number;
	return REGISTER_OTHER;
}

struct operand operand_parse(const char *text)
{
	struct operand operand = { .reg = REGISTER_OTHER };
	char *rest;

	if (*text == '$') {
		operand.value = strtoll(text + 1, &rest, 0);
		operand.kind = *rest ? OPERAND_NONE : OPERAND_CONSTANT;
		return operand;
	}
	if (*text == '%') {
		operand.kind = OPERAND_REGISTER;
		operand.reg = register_named(text + 1, strlen(text + 1));
	} else {
		operand.kind = OPERAND_MEMORY;
		operand.value = strtoll(text, &rest, 0);
		if (!strncmp(rest, "(%", 2))
			operand.reg = register_named(rest + 2,
						     strcspn(rest + 2, ")"));
	}
	return operand.reg == REGISTER_OTHER ? (struct operand){ 0 } : operand;
}
