/* Carries the registers' values along a routine's control flow, until nothing
 * changes any more. Where paths meet, only what they agree on is kept.
 *
 * A jump through a table is taken to reach the blocks that nothing else does.
 * A case that has another way in therefore gets the values of that way. */
#include "binary/values.h"

#include "binary/flow.h"

/* Instructions, for one file. Real ones need a quarter of this. Past it, only
 * what each instruction says by itself is known. */
#define MAX_ANALYSED 200000

/* A block starts at the entry, at a jump's target, or after a dead end. */
struct block {
	struct registers before;
	bool is_queued;
};

/* Both arrays go by an instruction's place in the routine. */
struct routine_values {
	size_t count;
	/* NULL where none starts, or none was reached. */
	struct block **blocks;
	struct facts facts[];
};

struct pass {
	const struct routine *routine;
	struct routine_values *values;
	instruction_list queue;
	instruction_list cases; /* The blocks that nothing visibly reaches. */
	/* What all jumps through a table agree on. */
	struct block *at_tables;
};

static size_t place_of(const struct routine *routine,
		       const struct instruction *instruction)
{
	return (size_t)(instruction - routine->code.items);
}

static bool agree(const struct value *one, const struct value *other)
{
	return one->kind == other->kind && one->offset == other->offset &&
	       one->source == other->source && one->size == other->size &&
	       one->shift == other->shift && one->is_signed == other->is_signed;
}

static bool merge_spills(struct spill *kept, const struct spill *other)
{
	bool changed = false;

	for (int i = 0; i < SPILL_COUNT; i++) {
		if (kept[i].global == other[i].global &&
		    kept[i].at == other[i].at &&
		    kept[i].base == other[i].base &&
		    kept[i].is_address == other[i].is_address)
			continue;
		changed |= kept[i].global != 0;
		kept[i].global = 0;
	}
	return changed;
}

/* Makes the block if need be. Returns whether its values have changed. */
static bool merge(struct block **block, const struct registers *arriving)
{
	bool changed = !*block;

	if (changed) {
		*block = xcalloc(1, sizeof(**block));
		(*block)->before = *arriving;
	}
	for (int reg = 0; reg < REGISTER_COUNT; reg++) {
		struct value *kept = &(*block)->before.values[reg];
		const struct value *other = &arriving->values[reg];
		const struct value was = *kept;

		if (!agree(kept, other))
			*kept = (struct value){ 0 };
		else if (kept->origin != other->origin)
			kept->origin = 0;
		kept->ones = kept->zeroes = 0;
		changed |= !agree(kept, &was) || kept->origin != was.origin;
	}
	return merge_spills((*block)->before.spills, arriving->spills) ||
	       changed;
}

static void reach(struct pass *pass, const struct instruction *start,
		  const struct registers *registers)
{
	struct block **block =
		&pass->values->blocks[place_of(pass->routine, start)];

	if (!merge(block, registers) || (*block)->is_queued)
		return;
	(*block)->is_queued = true;
	VECTOR_PUSH(&pass->queue, start);
}

static void follow_jump(struct pass *pass, const struct instruction *jump,
			const struct registers *registers)
{
	const struct instruction *target = routine_target(pass->routine, jump);

	if (target)
		reach(pass, target, registers);
	else if (jump->flow == FLOW_JUMP &&
		 !routine_leaves_by(pass->routine, jump) &&
		 merge(&pass->at_tables, registers))
		VECTOR_FOREACH(start, &pass->cases)
			reach(pass, *start, &pass->at_tables->before);
}

static struct facts step_in(const struct routine *routine,
			    struct registers *registers,
			    const struct instruction *instruction)
{
	return values_step(routine->binary->arch, registers, instruction,
			   (uint32_t)place_of(routine, instruction) + 1);
}

static void run_block(struct pass *pass, const struct instruction *at)
{
	const struct routine *routine = pass->routine;
	struct block *block = pass->values->blocks[place_of(routine, at)];
	struct registers registers = block->before;

	block->is_queued = false;
	for (;;) {
		step_in(routine, &registers, at);
		follow_jump(pass, at, &registers);
		at = ends_a_block(at) ? NULL : routine_next(routine, at);
		if (!at)
			return;
		if (at->is_target || at->address == routine->entry)
			break;
	}
	reach(pass, at, &registers);
}

static void find_fixed_point(const struct routine *routine,
			     struct routine_values *values)
{
	struct pass pass = { .routine = routine, .values = values };
	struct registers at_entry = { 0 };

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		at_entry.values[reg] =
			(struct value){ .kind = VALUE_ARGUMENT, .source = reg };
	add_table_cases(routine, &pass.cases);
	reach(&pass, routine_instruction(routine, routine->entry), &at_entry);
	while (pass.queue.count)
		run_block(&pass, pass.queue.items[--pass.queue.count]);
	VECTOR_FREE(&pass.queue);
	VECTOR_FREE(&pass.cases);
	free(pass.at_tables);
}

static bool starts_a_block(const struct routine *routine,
			   const struct instruction *instruction)
{
	const struct instruction *previous =
		routine_previous(routine, instruction);

	return !previous || ends_a_block(previous) || instruction->is_target ||
	       routine->values->blocks[place_of(routine, instruction)];
}

/* Nothing is known where no path leads, as in an exception's landing pad. */
static struct registers at_block(const struct routine *routine,
				 const struct instruction *start)
{
	const struct block *block =
		routine->values->blocks[place_of(routine, start)];

	return block ? block->before : (struct registers){ 0 };
}

/* Returns whether the routine has its values. They are a cache, so they are
 * added to a routine that is otherwise constant. */
static bool analyse(const struct routine *routine)
{
	size_t count = routine->code.count;
	struct routine_values *values;
	struct registers registers = { 0 };

	if (routine->values || routine->binary->analysed + count > MAX_ANALYSED)
		return routine->values;
	routine->binary->analysed += count;
	values = xcalloc(1, sizeof(*values) + count * sizeof(struct facts));
	values->count = count;
	values->blocks = xcalloc(count, sizeof(struct block *));
	((struct routine *)routine)->values = values;
	find_fixed_point(routine, values);
	VECTOR_FOREACH(at, &routine->code) {
		if (starts_a_block(routine, at))
			registers = at_block(routine, at);
		values->facts[place_of(routine, at)] =
			step_in(routine, &registers, at);
	}
	return true;
}

struct facts facts_at(const struct routine *routine,
		      const struct instruction *instruction)
{
	if (analyse(routine))
		return routine->values->facts[place_of(routine, instruction)];
	return step_in(routine, &(struct registers){ 0 }, instruction);
}

struct value register_before(const struct routine *routine,
			     const struct instruction *instruction, int reg)
{
	const struct instruction *at = instruction;
	struct registers registers;

	if (!analyse(routine))
		return (struct value){ 0 };
	while (!starts_a_block(routine, at))
		at--;
	for (registers = at_block(routine, at); at < instruction; at++)
		step_in(routine, &registers, at);
	return registers.values[reg];
}

void values_free(struct routine_values *values)
{
	if (!values)
		return;
	for (size_t i = 0; i < values->count; i++)
		free(values->blocks[i]);
	free(values->blocks);
	free(values);
}
