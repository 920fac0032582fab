#include "binary/routine.h"

#include <sys/param.h>

#include "binary/frame_state.h"
#include "binary/references.h"
#include "binary/unwind.h"
#include "binary/values.h"

#define MAX_PARTS 16
#define WIDEST_GAP 256
#define LONGEST_INSTRUCTION 15
/* For one file. Real ones need a twentieth of this. */
#define MAX_DECODED 1000000

bool binary_decode(struct binary *binary, uint64_t address,
		   struct instruction *instruction)
{
	const struct segment *segment = binary_segment_at(binary, address);
	struct raw_code code = { .address = address };

	if (!address || !segment || !segment->executable || !binary->arch ||
	    binary->decoded >= MAX_DECODED)
		return false;
	binary->decoded++;
	code.size = MIN(LONGEST_INSTRUCTION,
			segment->address + segment->size - address);
	code.bytes = binary_bytes(binary, address, code.size);
	return binary->arch->decode(binary, &code, instruction);
}

static bool is_jump(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP ||
	       instruction->flow == FLOW_BRANCH;
}

/* 0 unless it is a direct jump or branch. */
static uint64_t jump_address(const struct instruction *instruction)
{
	return is_jump(instruction) ? direct_destination(instruction) : 0;
}

static bool covers(const struct routine *routine, uint64_t address)
{
	VECTOR_FOREACH(part, &routine->parts)
		if (address >= (*part)->start && address < (*part)->end)
			return true;
	return false;
}

/* A fragment that is entered before the prologue has no frame yet. Only a jump
 * back tells it from a function. */
static bool is_fragment_of(const struct routine *routine,
			   const struct function *function)
{
	if (frame_at_start(routine->binary, function) == FRAME_SET_UP)
		return true;
	VECTOR_FOREACH(part, &routine->parts)
		if (function_jumps_inside(routine->binary, function, *part))
			return true;
	return false;
}

/* A jump to the start of a whole function is a tail call. So is one into the
 * PLT, which has a single record for all of its stubs. */
static void follow(struct binary *binary, struct routine *routine,
		   const struct instruction *jump)
{
	uint64_t target = jump_address(jump);
	const struct function *function;

	if (!target || covers(routine, target) ||
	    linked_destination(binary, jump).name)
		return;
	function = binary_function_at(binary, target);
	if (function &&
	    (target != function->start || is_fragment_of(routine, function)))
		VECTOR_PUSH(&routine->parts, function);
}

/* An unwind record could be wrong. Decoding on from the function before must
 * arrive at its start, unless what lies between is filler or no code at all. */
static bool starts_inside_an_instruction(struct binary *binary,
					 const struct function *part)
{
	const uint8_t *last = binary_bytes(binary, part->start - 1, 1);
	uint64_t address = part > binary->functions.items ? part[-1].end : 0;
	struct instruction instruction;

	if (!last || !*last || part->start - address > WIDEST_GAP)
		return false;
	while (address < part->start &&
	       binary_decode(binary, address, &instruction))
		address += instruction.size;
	return address > part->start;
}

static bool decode_part(struct binary *binary, struct routine *routine,
			const struct function *part)
{
	bool has_record = part != &routine->given;
	uint64_t address = part->start;

	if (has_record && starts_inside_an_instruction(binary, part))
		return false;
	while (address < part->end) {
		struct instruction instruction;

		if (!binary_decode(binary, address, &instruction))
			return false;
		VECTOR_PUSH(&routine->code, instruction);
		if (has_record)
			follow(binary, routine, &instruction);
		address += instruction.size;
	}
	return address == part->end;
}

/* Also for routines and instructions, which start with their address. */
static int compare_addresses(const void *one, const void *other)
{
	uint64_t first = *(const uint64_t *)one;
	uint64_t second = *(const uint64_t *)other;

	return (first > second) - (first < second);
}

static struct instruction *find_instruction(const struct routine *routine,
					    uint64_t address)
{
	return bsearch(&address, routine->code.items, routine->code.count,
		       sizeof(struct instruction), compare_addresses);
}

static bool mark_targets(struct routine *routine)
{
	VECTOR_FOREACH(instruction, &routine->code) {
		uint64_t address = jump_address(instruction);
		struct instruction *target =
			address ? find_instruction(routine, address) : NULL;

		if (target)
			target->is_target = true;
		else if (covers(routine, address))
			return false;
	}
	return true;
}

static bool decode_routine(struct binary *binary, struct routine *routine)
{
	for (size_t i = 0; i < routine->parts.count; i++)
		if (i == MAX_PARTS ||
		    !decode_part(binary, routine, routine->parts.items[i]))
			return false;
	if (!routine->code.count)
		return false;
	if (routine->parts.count > 1)
		qsort(routine->code.items, routine->code.count,
		      sizeof(struct instruction), compare_addresses);
	return mark_targets(routine);
}

/* Without a record, the routine has one part, which goes up to `end`. */
static const struct routine *decode_once(struct binary *binary, uint64_t entry,
					 const struct function *record,
					 uint64_t end)
{
	struct routine *routine;

	binary->routines.compare = compare_addresses;
	routine = index_find(&binary->routines, &entry);
	if (!routine) {
		routine = xcalloc(1, sizeof(*routine));
		routine->entry = entry;
		routine->binary = binary;
		routine->given = (struct function){ entry, end };
		VECTOR_PUSH(&routine->parts, record ? record : &routine->given);
		routine->sound = decode_routine(binary, routine);
		index_add(&binary->routines, routine);
	}
	return routine->sound ? routine : NULL;
}

const struct routine *routine_at(struct binary *binary, uint64_t entry)
{
	const struct function *function = binary_function_at(binary, entry);

	if (!function || function->start != entry ||
	    frame_at_start(binary, function) != FRAME_EMPTY)
		return NULL;
	return decode_once(binary, entry, function, function->end);
}

const struct routine *routine_between(struct binary *binary, uint64_t entry,
				      uint64_t end)
{
	return decode_once(binary, entry, NULL, end);
}

void routine_free(void *argument)
{
	struct routine *routine = argument;

	values_free(routine->values);
	VECTOR_FREE(&routine->parts);
	VECTOR_FREE(&routine->code);
	free(routine);
}

const struct routine *routine_named(struct binary *binary, const char *name)
{
	uint64_t entry = binary_symbol(binary, name);

	return entry ? routine_at(binary, entry) : NULL;
}

bool routine_has_part(const struct routine *routine,
		      const struct function *function)
{
	VECTOR_FOREACH(part, &routine->parts)
		if (*part == function)
			return true;
	return false;
}

void routine_list_add(routine_list *list, const struct routine *routine)
{
	VECTOR_FOREACH(known, list)
		if (*known == routine)
			return;
	if (routine)
		VECTOR_PUSH(list, routine);
}

const struct instruction *routine_instruction(const struct routine *routine,
					      uint64_t address)
{
	return find_instruction(routine, address);
}

const struct instruction *routine_next(const struct routine *routine,
				       const struct instruction *instruction)
{
	const struct instruction *next = instruction + 1;

	if (next == routine->code.items + routine->code.count ||
	    next->address != instruction->address + instruction->size)
		return NULL;
	return next;
}

const struct instruction *routine_previous(
	const struct routine *routine, const struct instruction *instruction)
{
	if (instruction == routine->code.items ||
	    !routine_next(routine, instruction - 1))
		return NULL;
	return instruction - 1;
}

const struct instruction *routine_target(const struct routine *routine,
					 const struct instruction *instruction)
{
	uint64_t address = jump_address(instruction);

	return address ? find_instruction(routine, address) : NULL;
}

bool routine_leaves_by(const struct routine *routine,
		       const struct instruction *instruction)
{
	const struct operand *destination = &instruction->destination;

	if (!is_jump(instruction))
		return false;
	if (destination->kind == OPERAND_CONSTANT)
		return !covers(routine, (uint64_t)destination->value);
	return is_fixed_place(destination);
}

struct reference linked_destination(struct binary *binary,
				    const struct instruction *instruction)
{
	const struct operand *destination = &instruction->destination;
	struct reference direct = { direct_destination(instruction), NULL };
	struct reference linked = { 0 };
	uint64_t slot;

	if (transfers_control(instruction) && is_fixed_place(destination))
		return binary_slot(binary, (uint64_t)destination->value);
	slot = binary->arch->plt_slot(binary, direct.address);
	if (slot)
		linked = binary_slot(binary, slot);
	return linked.name ? linked : direct;
}
