/* arch.h for x86-64, through Capstone. */
#include "binary/arch/arch.h"

#include <capstone/capstone.h>
#include <string.h>
#include <sys/param.h>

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

#define STACK_REGISTER 7
/* rax, rdx, rcx, rsi, rdi, and r8 to r11. */
#define CALL_CLOBBERS UINT64_C(0xf37)

static struct decoder *decoder_new(void)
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

static void free_decoder(void *argument)
{
	struct decoder *decoder = argument;

	cs_free(decoder->scratch, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static enum flow flow_of(const struct decoder *decoder, const cs_insn *insn)
{
	switch (insn->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return FLOW_NOP;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return FLOW_JUMP;
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_UD2:
	case X86_INS_INT3:
	case X86_INS_HLT:
		return FLOW_TRAP;
	default:
		return cs_insn_group(decoder->handle, insn, X86_GRP_JUMP) ?
			       FLOW_BRANCH :
			       FLOW_ON;
	}
}

static enum operation operation_of(const cs_insn *insn)
{
	switch (insn->id) {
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
		return OP_SHIFT_RIGHT;
	case X86_INS_TEST:
		return OP_TEST;
	case X86_INS_CMP:
		return OP_COMPARE;
	default:
		return OP_OTHER;
	}
}

static void describe_memory(const struct decoder *decoder, const cs_insn *insn,
			    const x86_op_mem *memory, struct operand *operand)
{
	operand->kind = OPERAND_MEMORY;
	operand->value = memory->disp;
	operand->index = decoder->dwarf_numbers[memory->index];
	operand->shift = (uint8_t)__builtin_ctz((unsigned)memory->scale | 8);
	operand->on_stack = memory->base == X86_REG_RSP;
	if (memory->base == X86_REG_RIP) {
		operand->reg = REGISTER_NONE;
		operand->value = (int64_t)(insn->address + insn->size +
					   (uint64_t)memory->disp);
	} else if (memory->segment != X86_REG_FS &&
		   memory->segment != X86_REG_GS) {
		operand->reg = decoder->dwarf_numbers[memory->base];
	}
}

static struct operand operand_of(const struct decoder *decoder,
				 const cs_insn *insn, int position)
{
	const cs_x86_op *op = &insn->detail->x86.operands[position];
	struct operand operand = { .size = op->size,
				   .reg = REGISTER_OTHER,
				   .is_signed = insn->id == X86_INS_MOVSX ||
						insn->id == X86_INS_MOVSXD };

	if (position >= insn->detail->x86.op_count)
		return (struct operand){ 0 };
	if (op->type == X86_OP_REG) {
		operand.kind = OPERAND_REGISTER;
		operand.reg = decoder->dwarf_numbers[op->reg];
	} else if (op->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.value = op->imm;
	} else {
		describe_memory(decoder, insn, &op->mem, &operand);
	}
	return operand;
}

static uint64_t bit_of(const struct decoder *decoder, unsigned int id)
{
	static const x86_reg high_bytes[] = { X86_REG_AH, X86_REG_DH,
					      X86_REG_CH, X86_REG_BH };

	for (size_t number = 0; number < ARRAY_SIZE(high_bytes); number++)
		if (id == high_bytes[number])
			return REGISTER_BIT(number);
	return REGISTER_BIT(decoder->dwarf_numbers[id]);
}

static bool only_reads(const cs_insn *insn, const struct instruction *result)
{
	return result->flow != FLOW_ON || result->operation == OP_TEST ||
	       result->operation == OP_COMPARE || insn->id == X86_INS_PUSH;
}

/* Capstone 4 is unsure which operands are written, so this errs towards yes. */
static void note_writes(const struct decoder *decoder, const cs_insn *insn,
			struct instruction *result)
{
	const cs_detail *detail = insn->detail;

	for (int i = 0; i < detail->regs_write_count; i++)
		result->registers_written |=
			bit_of(decoder, detail->regs_write[i]);
	if (result->flow == FLOW_CALL)
		result->registers_written |= CALL_CLOBBERS;
	if (only_reads(insn, result))
		return;
	for (int i = 0; i < detail->x86.op_count; i++) {
		const cs_x86_op *op = &detail->x86.operands[i];

		if (i && !(op->access & CS_AC_WRITE))
			continue;
		if (op->type == X86_OP_REG)
			result->registers_written |= bit_of(decoder, op->reg);
		else if (op->type == X86_OP_MEM && op->mem.base != X86_REG_RSP)
			result->stores = true;
	}
}

/* x86 names its destination first, and arithmetic also reads it. */
static void note_operands(const struct decoder *decoder, const cs_insn *insn,
			  struct instruction *result)
{
	struct operand first = operand_of(decoder, insn, 0);
	struct operand second = operand_of(decoder, insn, 1);
	enum operation operation = result->operation;
	const struct operand zero = { .kind = OPERAND_CONSTANT };
	const struct operand one = { .kind = OPERAND_CONSTANT, .value = 1 };

	if (transfers_control(result) || !only_reads(insn, result))
		result->destination = first;
	if (transfers_control(result))
		return;
	if (insn->id == X86_INS_XOR && first.kind == OPERAND_REGISTER &&
	    second.kind == OPERAND_REGISTER && first.reg == second.reg) {
		result->operation = OP_MOVE;
		result->left = zero;
	} else if (operation == OP_MOVE || operation == OP_ADDRESS ||
		   (operation == OP_OTHER && !only_reads(insn, result))) {
		result->left = second;
		result->right = operand_of(decoder, insn, 2);
	} else {
		result->left = first;
		result->right = insn->id == X86_INS_INC ? one : second;
	}
}

/* What every kernel from 6.1 on emulates: see arch/x86/kernel/uprobes.c. */
static bool is_emulated(const cs_insn *insn, const struct instruction *result)
{
	if (insn->id == X86_INS_PUSH)
		return result->left.kind == OPERAND_REGISTER &&
		       result->left.size == 8;
	if (insn->id == X86_INS_NOP)
		return insn->size == 1;
	return result->flow != FLOW_RETURN && insn->id != X86_INS_JRCXZ &&
	       result->destination.kind == OPERAND_CONSTANT &&
	       transfers_control(result);
}

/* Older HotSpot and glibc skip a lock prefix on a machine with one CPU. Both
 * ways run the same instruction, so the branch is taken to lead to its start.
 */
static void ignore_skipped_lock(const struct raw_code *rest,
				struct instruction *branch)
{
	if (branch->flow == FLOW_BRANCH && rest->size &&
	    rest->bytes[0] == X86_PREFIX_LOCK &&
	    direct_destination(branch) == rest->address + 1)
		branch->destination.value--;
}

static bool decode(struct binary *binary, const struct raw_code *code,
		   struct instruction *instruction)
{
	struct raw_code rest = *code;
	struct decoder *decoder;
	const cs_insn *insn;

	if (!binary->decoder)
		binary->decoder = decoder_new();
	decoder = binary->decoder;
	insn = decoder->scratch;
	if (!cs_disasm_iter(decoder->handle, &rest.bytes, &rest.size,
			    &rest.address, decoder->scratch))
		return false;
	*instruction = (struct instruction){
		.address = insn->address,
		.size = (uint8_t)insn->size,
		.flow = (uint8_t)flow_of(decoder, insn),
		.operation = (uint8_t)operation_of(insn),
	};
	if (instruction->flow != FLOW_RETURN)
		note_operands(decoder, insn, instruction);
	ignore_skipped_lock(&rest, instruction);
	note_writes(decoder, insn, instruction);
	if (is_emulated(insn, instruction))
		instruction->probe_cost = PROBE_EMULATED;
	return true;
}

/* Whether the bytes before the 32-bit displacement at `at` suit that kind. */
static bool opcode_fits(const uint8_t *bytes, size_t at,
			enum reference_kind kind)
{
	uint8_t last = bytes[at - 1];

	if (kind == REFERENCE_DATA)
		return (last & 0xc7) == 0x05;
	return last == 0xe9 || (kind == REFERENCE_CALL && last == 0xe8) ||
	       (at > 1 && bytes[at - 2] == 0x0f && (last & 0xf0) == 0x80);
}

/* A tail call to a neighbour can be a jump of two bytes. A jump to a fragment
 * never is, since fragments have a section of their own. */
static bool may_jump_short(const struct raw_code *code, uint64_t target)
{
	for (int distance = INT8_MIN; distance <= INT8_MAX; distance++) {
		uint64_t end = target - (uint64_t)distance - code->address;

		if (end >= 2 && end <= code->size &&
		    code->bytes[end - 1] == (uint8_t)distance &&
		    (code->bytes[end - 2] == 0xeb ||
		     (code->bytes[end - 2] & 0xf0) == 0x70))
			return true;
	}
	return false;
}

static bool is_within_short_jump(const struct raw_code *code, uint64_t target)
{
	return target - (code->address + INT8_MIN) <= code->size + UINT8_MAX;
}

/* The displacement at offset `at` is wanted if displacement + bias + at is
 * below the span. */
struct wanted_span {
	uint32_t bias;
	uint32_t span;
};

typedef uint32_t four_words __attribute__((vector_size(16)));
#define BLOCK_BYTES sizeof(four_words)

/* Tries all the offsets of a block at once, since this search is the largest
 * part of an analysis. It reads three bytes past the block. */
static bool block_may_refer(const uint8_t *bytes, size_t at,
			    struct wanted_span wanted)
{
	four_words biases =
		(four_words){ 0, 4, 8, 12 } + wanted.bias + (uint32_t)at;
	four_words found = { 0 }, displacements;

	for (uint32_t shift = 0; shift < sizeof(uint32_t); shift++) {
		memcpy(&displacements, bytes + at + shift, BLOCK_BYTES);
		found |= (four_words)(displacements + biases + shift <
				      wanted.span);
	}
	return found[0] | found[1] | found[2] | found[3];
}

static bool block_refers(const struct raw_code *code, size_t start,
			 enum reference_kind kind, struct wanted_span wanted)
{
	size_t end = MIN(start + BLOCK_BYTES, code->size - 3);

	if (end == start + BLOCK_BYTES &&
	    !block_may_refer(code->bytes, start, wanted))
		return false;
	for (size_t at = start; at < end; at++) {
		uint32_t displacement;

		memcpy(&displacement, code->bytes + at, sizeof(displacement));
		if (displacement + wanted.bias + (uint32_t)at < wanted.span &&
		    opcode_fits(code->bytes, at, kind))
			return true;
	}
	return false;
}

static bool scan_references(const struct raw_code *code,
			    enum reference_kind kind, uint64_t low,
			    uint64_t high)
{
	struct wanted_span wanted = {
		.bias = (uint32_t)(code->address + sizeof(uint32_t) - low),
		.span = (uint32_t)(high - low),
	};

	for (size_t at = 1; at + sizeof(uint32_t) <= code->size;
	     at += BLOCK_BYTES)
		if (block_refers(code, at, kind, wanted))
			return true;
	return kind == REFERENCE_CALL && is_within_short_jump(code, low) &&
	       may_jump_short(code, low);
}

static bool scan_constant(const struct raw_code *code, uint32_t constant)
{
	return memmem(code->bytes, code->size, &constant, sizeof(constant));
}

/* An optional endbr64, then a jump through the slot. */
static uint64_t plt_slot(struct binary *binary, uint64_t address)
{
	struct instruction stub;

	if (!binary_decode(binary, address, &stub) ||
	    (stub.flow == FLOW_NOP &&
	     !binary_decode(binary, address + stub.size, &stub)) ||
	    stub.flow != FLOW_JUMP || !is_fixed_place(&stub.destination))
		return 0;
	return (uint64_t)stub.destination.value;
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

/* "%r12", "112(%rsp)" or "$2". */
static struct operand parse_usdt_argument(const char *text)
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

const struct arch x86_64_arch = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.relative_relocation = R_X86_64_RELATIVE,
	.min_instruction_bytes = 1,
	.pushed_by_call = sizeof(uint64_t),
	.stack_register = STACK_REGISTER,
	.pc_register = 16,
	/* rdi, rsi, rdx, rcx, r8, r9; Go: rax, rbx, rcx, rdi, rsi, r8 to r10 */
	.c = { { 5, 4, 1, 2, 8, 9 }, 6, 0 },
	.go = { { 0, 3, 2, 5, 4, 8, 9, 10 }, 8, 0 },
	.decode = decode,
	.free_decoder = free_decoder,
	.scan_references = scan_references,
	.scan_constant = scan_constant,
	.plt_slot = plt_slot,
	.parse_usdt_argument = parse_usdt_argument,
};
