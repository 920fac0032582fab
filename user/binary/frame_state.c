#include "binary/frame_state.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <malloc.h>

#include "binary/arch/arch.h"

/* A record may name any register, and libdw makes room for all those below it.
 * A few such records end the use of the table, to keep a hostile file quick. */
#define LARGEST_FRAME_BYTES 16384
#define MAX_BAD_RECORDS 4

struct frame_states {
	Dwarf_CFI *table; /* NULL if libdw cannot open it. */
	int bad_records;
	uint8_t of_function[]; /* 0 until it is known. */
};

static struct frame_states *states_of(struct binary *binary)
{
	if (!binary->frame_states) {
		binary->frame_states =
			xcalloc(1, sizeof(struct frame_states) +
					   binary->functions.count);
		binary->frame_states->table = dwarf_getcfi_elf(binary->elf);
	}
	return binary->frame_states;
}

/* libdw looks records up by itself, and in a damaged file may find another. */
static bool is_believable(Dwarf_Frame *frame, const struct function *function)
{
	Dwarf_Addr start = 0;

	return malloc_usable_size(frame) <= LARGEST_FRAME_BYTES &&
	       dwarf_frame_info(frame, &start, NULL, NULL) >= 0 &&
	       start == function->start;
}

/* The rule says what the stack pointer was before the call. */
static enum frame_state state_by_rule(const struct arch *arch,
				      Dwarf_Frame *frame)
{
	Dwarf_Op *rule;
	size_t length;

	if (dwarf_frame_cfa(frame, &rule, &length) || !length)
		return FRAME_UNKNOWN;
	return length == 1 && rule->atom == DW_OP_bregx &&
			       rule->number == arch->stack_register &&
			       rule->number2 == arch->pushed_by_call ?
		       FRAME_EMPTY :
		       FRAME_SET_UP;
}

static enum frame_state work_out(const struct arch *arch,
				 struct frame_states *states,
				 const struct function *function)
{
	enum frame_state state = FRAME_UNKNOWN;
	Dwarf_Frame *frame = NULL;

	if (!arch || states->bad_records == MAX_BAD_RECORDS)
		return state;
	if (!dwarf_cfi_addrframe(states->table, function->start, &frame) &&
	    is_believable(frame, function))
		state = state_by_rule(arch, frame);
	free(frame);
	states->bad_records += state == FRAME_UNKNOWN;
	return state;
}

enum frame_state frame_at_start(struct binary *binary,
				const struct function *function)
{
	struct frame_states *states = states_of(binary);
	uint8_t *state =
		&states->of_function[function - binary->functions.items];

	if (!*state)
		*state = (uint8_t)work_out(binary->arch, states, function);
	return *state;
}

void frame_states_free(struct frame_states *states)
{
	if (states)
		dwarf_cfi_end(states->table);
	free(states);
}
