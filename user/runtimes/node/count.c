/* V8's own count of collections, Heap::gc_count_, for the isolate that the
 * process's first thread runs.
 *
 * The thread keeps a pointer to its isolate close to its thread pointer. Just
 * where depends on V8's version, the linker and the C library, so the words
 * there are tried in turn until one leads to an isolate. */
#include "binary/search.h"
#include "runtimes/node/node.h"

#define PROLOGUE "_ZN2v88internal4Heap36GarbageCollectionPrologueInSafepointE"
#define PROLOGUE_TEXT "V8.GC_HEAP_PROLOGUE_SAFEPOINT"
/* Each source file that times anything may have a copy of that text. */
#define MAX_COPIES_OF_TEXT 16
/* These two are in V8's API, so stripping leaves them. */
#define LOW_MEMORY "_ZN2v87Isolate21LowMemoryNotificationEv"
#define IS_IN_USE "_ZN2v87Isolate7IsInUseEv"

/* A block never crosses the edge of a page, so it is read whole or not at all.
 */
#define BLOCK_WORDS 64
#define BLOCK_BYTES (BLOCK_WORDS * sizeof(uint64_t))
#define BLOCKS_ON_EACH_SIDE 8
#define LOWEST_POINTER 0x10000
#define MAX_NESTED_ENTRIES 0x10000

/* V8's record that a thread has entered an isolate. */
struct entry {
	uint32_t times;
	uint64_t previous_thread_data;
	uint64_t previous_isolate;
};

uint64_t node_only_offset(const struct routine *routine, offset_fn *reveal)
{
	int64_t found = 0;

	if (!routine)
		return 0;
	VECTOR_FOREACH(instruction, &routine->code) {
		int64_t offset = reveal(routine, instruction);

		if (offset && found && offset != found)
			return 0;
		found = offset ?: found;
	}
	return found > 0 ? (uint64_t)found : 0;
}

static int64_t counter_raised(const struct routine *routine,
			      const struct instruction *instruction)
{
	struct access field;

	return increments_field(routine, instruction, &field) &&
			       argument_field_access(routine, instruction,
						     &field) &&
			       field.size == sizeof(uint32_t) ?
		       field.at :
		       0;
}

/* The heap is asked to collect, for a reason that is a constant. */
static int64_t part_asked_to_collect(const struct routine *routine,
				     const struct instruction *instruction)
{
	int64_t offset, reason;

	return instruction->flow == FLOW_CALL &&
			       call_argument_is_part(routine, instruction, 0,
						     &offset) &&
			       call_argument(routine, instruction, 1, &reason) ?
		       offset :
		       0;
}

static int64_t pointer_read(const struct routine *routine,
			    const struct instruction *instruction)
{
	struct access field;

	return argument_field_access(routine, instruction, &field) &&
			       field.size == sizeof(uint64_t) ?
		       field.at :
		       0;
}

static const struct routine *only_user_that_counts(struct binary *binary,
						   uint64_t text)
{
	routine_list users = { 0 }, counting = { 0 };
	bool complete = routines_using_address(binary, text, &users);

	VECTOR_FOREACH(user, &users)
		if (node_only_offset(*user, counter_raised))
			routine_list_add(&counting, *user);
	VECTOR_FREE(&users);
	return only_one(&counting, complete);
}

/* Without its symbol the prologue is known by its name in V8's traces. */
static const struct routine *find_prologue(struct binary *binary)
{
	const struct routine *prologue = node_named(binary, PROLOGUE);
	uint64_t text = 0;

	for (int copy = 0; !prologue && copy < MAX_COPIES_OF_TEXT; copy++) {
		text = binary_find_text(binary, PROLOGUE_TEXT, false, text);
		if (!text)
			break;
		prologue = only_user_that_counts(binary, text);
	}
	return prologue;
}

bool node_plan_count(struct binary *binary, struct plan *plan)
{
	struct node_count_layout layout = {
		.heap = node_only_offset(routine_named(binary, LOW_MEMORY),
					 part_asked_to_collect),
		.entries = node_only_offset(routine_named(binary, IS_IN_USE),
					    pointer_read),
		.count =
			node_only_offset(find_prologue(binary), counter_raised),
	};

	node_find_states(binary, &layout);
	PLAN_SET_COUNT_LAYOUT(plan, layout);
	return layout.heap && layout.entries && layout.count;
}

static bool may_be_a_pointer(uint64_t word)
{
	return word >= LOWEST_POINTER && !(word % sizeof(uint64_t));
}

/* Among its first fields, a heap points back to the isolate that holds it. */
static bool holds_a_heap(const struct count_query *query, uint64_t isolate)
{
	const struct node_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t fields[BLOCK_WORDS];

	if (!query->memory->read(query->memory, isolate + layout->heap, fields,
				 sizeof(fields)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i] == isolate)
			return true;
	return false;
}

/* An addon may enter an isolate of its own from within the thread's. That has
 * another count. */
static bool is_the_outermost(const struct count_query *query, uint64_t isolate)
{
	const struct node_count_layout *layout =
		(const void *)query->plan->count_layout;
	struct entry entry;
	uint64_t address;

	return count_read_pointer(query, isolate + layout->entries, &address) &&
	       query->memory->read(query->memory, address, &entry,
				   sizeof(entry)) &&
	       entry.times && entry.times < MAX_NESTED_ENTRIES &&
	       !entry.previous_isolate;
}

/* The isolate that one of the block's words points to, or 0. */
static uint64_t isolate_in_block(const struct count_query *query,
				 uint64_t address)
{
	uint64_t words[BLOCK_WORDS];

	if (!query->memory->read(query->memory, address, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (may_be_a_pointer(words[i]) &&
		    holds_a_heap(query, words[i]) &&
		    is_the_outermost(query, words[i]))
			return words[i];
	return 0;
}

static uint64_t find_isolate(const struct count_query *query)
{
	uint64_t middle = query->thread_pointer & -BLOCK_BYTES, isolate = 0;

	for (size_t i = 0; middle && !isolate && i < BLOCKS_ON_EACH_SIDE; i++)
		isolate =
			isolate_in_block(query, middle + i * BLOCK_BYTES) ?:
				isolate_in_block(
					query, middle - (i + 1) * BLOCK_BYTES);
	return isolate;
}

enum count_result node_read_count(const struct count_query *query,
				  struct own_count *count)
{
	const struct node_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t isolate = find_isolate(query);
	uint64_t all = isolate + layout->heap + layout->count;
	/* Heap::ms_count_ is the field before. */
	struct count_word mark_compacts = { all - sizeof(uint32_t), false,
					    WORD_IS_PART, NODE_MARK_COMPACT };

	if (!isolate ||
	    !own_count_add(count, query, all, sizeof(uint32_t),
			   NODE_SCAVENGE) ||
	    !own_count_add_word(count, query, mark_compacts))
		return COUNT_UNREADABLE;
	count->first_thread_only = true;
	/* The probes also see the collections of an addon's isolates. */
	count->is_partial = true;
	return COUNT_READ;
}
