/* Counts CPython's tracked objects by scanning memory for their headers. The
 * collector's lists would be quicker to follow, but in a busy process they
 * change under the reader, and a collection takes them apart. */
#include "runtimes/python/census.h"

#include <string.h>
#include <sys/param.h>

#define OBJECT_ALIGNMENT 16
#define PREHEADER_BYTES 16
#define MAX_TYPES 200000
#define MAX_OBJECTS_FOR_HOLDERS 100000000
/* Even an interpreter that has only just started has thousands. */
#define FEWEST_OBJECTS 500

/* In the link back: a collection is using the rest of it for a count. */
#define LINK_IS_A_COUNT 2

/* Without the GIL, byte 11 of an object holds the collector's flags. */
#define GC_BITS_SHIFT 24
#define IS_TRACKED 1
#define IS_FROZEN 8

int python_plan_census(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	struct python_objects_layout layout;

	if (!python_plan_objects(binary, &layout, problem))
		return -1;
	COPY_INTO_PLAN(plan->census_layout, layout);
	return 0;
}

struct counted_type *python_counted_type(struct python_census *census,
					 uint64_t address)
{
	uint32_t number = number_map_get(&census->type_numbers, address);
	struct counted_type counted;
	struct text name = { 0 };

	if (number)
		return &census->types.items[number - 1];
	if (census->types.count == MAX_TYPES ||
	    !python_read_type(&census->memory, address, &counted.type))
		return NULL;
	python_add_type_name(&census->memory, address, true, &name);
	counted.row = census_row_for(census->result, text_string(&name));
	text_free(&name);
	VECTOR_PUSH(&census->types, counted);
	number_map_set(&census->type_numbers, address,
		       (uint32_t)census->types.count);
	return &census->types.items[census->types.count - 1];
}

static uint64_t bounded(uint64_t items)
{
	return items <= MAX_ITEMS ? items : 0;
}

static uint64_t dict_table_bytes(const struct python_memory *memory,
				 const uint64_t *fields)
{
	uint64_t values = fields[DICT_VALUES / sizeof(uint64_t)];
	struct python_table table = python_read_keys(
		memory, fields[DICT_KEYS / sizeof(uint64_t)], 0);

	return table.bytes + (values ? table.capacity * sizeof(uint64_t) : 0);
}

/* What an object has allocated for its items. `fields` follow its header. */
static uint64_t item_bytes(const struct python_memory *memory,
			   const struct python_type *type,
			   const uint64_t *fields)
{
	uint64_t size = bounded(fields[FIELD_SIZE]);
	uint64_t slots = bounded(fields[SET_MASK / sizeof(uint64_t)] + 1);

	switch (type->kind) {
	case KIND_LIST:
		return bounded(fields[LIST_ALLOCATED / sizeof(uint64_t)]) *
		       sizeof(uint64_t);
	case KIND_TUPLE:
		return size * type->item_size;
	case KIND_FRAME:
		return memory->layout.minor < 11 ? size * type->item_size : 0;
	case KIND_DICT:
		return dict_table_bytes(memory, fields);
	case KIND_SET:
		return slots > SET_SMALL_SLOTS ? slots * SET_ENTRY_BYTES : 0;
	case KIND_DEQUE:
		return (size / DEQUE_BLOCK_ITEMS + 1) *
		       (DEQUE_BLOCK_ITEMS + 2) * sizeof(uint64_t);
	default:
		return 0;
	}
}

static uint64_t fixed_bytes(const struct python_memory *memory,
			    const struct python_type *type)
{
	return type->basic_size +
	       (memory->layout.free_threaded ? 0 : GC_HEAD_BYTES) +
	       (type->flags & (HAS_MANAGED_DICT | HAS_MANAGED_WEAKREFS) ?
			PREHEADER_BYTES :
			0);
}

/* `fields` follow the word that holds the type. */
static struct census_row *count_object(struct python_census *census,
				       uint64_t address, const uint64_t *fields)
{
	const struct counted_type *counted =
		python_counted_type(census, fields[-1]);
	const struct python_memory *memory = &census->memory;

	if (!counted)
		return NULL;
	counted->row->objects++;
	counted->row->bytes =
		(int64_t)MIN((uint64_t)counted->row->bytes +
				     fixed_bytes(memory, &counted->type) +
				     item_bytes(memory, &counted->type, fields),
			     (uint64_t)INT64_MAX / (MAX_CENSUS_ROWS + 2));
	if (census->object_count++ < MAX_OBJECTS_FOR_HOLDERS &&
	    census->keeps_objects)
		VECTOR_PUSH(&census->objects,
			    ((struct tracked_object){
				    address,
				    (uint32_t)(counted - census->types.items),
				    0 }));
	return counted->row;
}

/* From 3.14 the top 16 bits of the count's word are flags. */
static bool is_a_reference_count(uint64_t word)
{
	return (uint32_t)word && !(uint16_t)(word >> 32);
}

/* Whether a neighbour in its list leads back to it. */
static bool is_linked(const struct python_census *census, uint64_t address,
		      const uint64_t *head)
{
	const struct memory_reader *reader = census->memory.reader;
	uint64_t back =
		word_at(reader, (head[0] & ~LINK_FLAGS) + sizeof(uint64_t));

	return (back & ~LINK_FLAGS) == address ||
	       (head[1] & LINK_IS_A_COUNT && back & LINK_IS_A_COUNT) ||
	       (word_at(reader, head[1] & ~LINK_FLAGS) & ~LINK_FLAGS) ==
		       address;
}

/* A table of addresses or hashes can look like an object with a huge count of
 * references. Real ones with such a count are few, and their links are steady.
 */
static bool is_an_object(const struct python_census *census, uint64_t address,
			 const uint64_t *head)
{
	return is_a_reference_count(head[2]) && is_pointer(head[3]) &&
	       is_pointer(head[0] & ~LINK_FLAGS) &&
	       (head[1] & LINK_IS_A_COUNT ||
		is_pointer(head[1] & ~LINK_FLAGS)) &&
	       ((uint32_t)head[2] < BLOCK_BYTES ||
		is_linked(census, address, head));
}

/* A tracked object follows the two links of its list. */
static void scan_with_gil(void *context, uint64_t address,
			  const uint64_t *words)
{
	for (uint64_t at = 0; at < CHUNK_BYTES; at += OBJECT_ALIGNMENT) {
		const uint64_t *head = words + at / sizeof(*words);

		if (is_an_object(context, address + at, head))
			count_object(context, address + at + GC_HEAD_BYTES,
				     head + 4);
	}
}

/* The header: the owning thread, flags with its count, the other threads'
 * count above two flags, and the type. A collection borrows the first word, so
 * that tells nothing. */
static void scan_free_threaded(void *context, uint64_t address,
			       const uint64_t *words)
{
	for (uint64_t at = 0; at < CHUNK_BYTES; at += OBJECT_ALIGNMENT) {
		const uint64_t *head = words + at / sizeof(*words);
		uint8_t gc_bits = (uint8_t)(head[1] >> GC_BITS_SHIFT);
		struct census_row *row;

		if (!(gc_bits & IS_TRACKED) || !is_pointer(head[3]) ||
		    (!(head[1] >> 32) && !(head[2] >> 2)) ||
		    /* Those are flags and a lock, unless this is a pointer. */
		    (uint8_t)(head[1] >> 16) > 3 || (uint16_t)head[1] > 0xff)
			continue;
		row = count_object(context, address + at, head + 4);
		if (row && gc_bits & IS_FROZEN)
			row->frozen++;
	}
}

static int count_objects(struct python_census *census, uint64_t state,
			 struct problem *problem)
{
	bool free_threaded = census->memory.layout.free_threaded;

	heap_scan(census->heap,
		  free_threaded ? scan_free_threaded : scan_with_gil, census);
	if (census->object_count < FEWEST_OBJECTS)
		return FAIL(problem,
			    "its objects are not laid out as usual for its "
			    "version, or are swapped out; a debug build cannot "
			    "be read");
	if (free_threaded)
		census->result->has_frozen = true;
	else
		python_find_ages(census, state);
	if (!census->keeps_objects)
		return 0;
	if (census->object_count > MAX_OBJECTS_FOR_HOLDERS)
		return FAIL(problem,
			    "it has over %d objects; leave out --holders",
			    MAX_OBJECTS_FOR_HOLDERS);
	python_find_holders(census);
	return 0;
}

int python_take_census(const struct census_query *query, struct census *result,
		       struct problem *problem)
{
	struct python_census census = { .memory.reader = query->target.memory,
					.heap = query->heap,
					.result = result,
					.keeps_objects = query->wants_holders };
	uint64_t state = python_main_state(&query->target);
	int failed;

	if (!state)
		return FAIL(problem,
			    "its interpreter is not running; try again "
			    "once the program has started");
	memcpy(&census.memory.layout, query->target.plan->census_layout,
	       sizeof(census.memory.layout));
	result->scope = "These are the objects that the collector tracks, "
			"without the strings and numbers that they refer to.";
	failed = count_objects(&census, state, problem);
	VECTOR_FREE(&census.objects);
	VECTOR_FREE(&census.types);
	number_map_free(&census.type_numbers);
	return failed;
}
