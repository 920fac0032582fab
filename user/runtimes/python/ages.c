/* Which of CPython's objects are young or frozen. Only the collector's lists
 * tell, so these walks are believed only if every link checks out. */
#include "runtimes/python/census.h"

#include <stddef.h>

#define MAX_TRIES 200
/* With the number of objects, this bounds the steps of all tries together. */
#define SPARE_STEPS 1000000

struct walk {
	struct python_census *census;
	uint64_t state;
	uint64_t steps_left;
	size_t figure; /* The offset of what is counted, in a census_row. */
};

static int64_t *figure_of(const struct walk *walk, struct census_row *row)
{
	return (int64_t *)((char *)row + walk->figure);
}

static bool walk_list(struct walk *walk, uint64_t head)
{
	const struct memory_reader *reader = walk->census->memory.reader;
	uint64_t previous = head, at = word_at(reader, head) & ~LINK_FLAGS;

	for (; at != head && walk->steps_left; walk->steps_left--) {
		struct {
			uint64_t next, previous, references, type;
		} object;
		struct counted_type *type;

		if (!reader->read(reader, at, &object, sizeof(object)) ||
		    (object.previous & ~LINK_FLAGS) != previous ||
		    !(type = python_counted_type(walk->census, object.type)))
			return false;
		++*figure_of(walk, type->row);
		previous = at;
		at = object.next & ~LINK_FLAGS;
	}
	return at == head;
}

static bool is_collecting(const struct walk *walk)
{
	const struct python_memory *memory = &walk->census->memory;

	heap_forget(walk->census->heap);
	return byte_at(memory->reader, walk->state + memory->layout.collecting);
}

static void clear(const struct walk *walk)
{
	VECTOR_FOREACH(row, &walk->census->result->rows)
		*figure_of(walk, *row) = 0;
}

static bool walk_young(struct walk *walk)
{
	const struct python_objects_layout *layout =
		&walk->census->memory.layout;
	bool whole = !is_collecting(walk);

	for (uint64_t i = 0; whole && i < layout->young_lists % GENERATIONS;
	     i++)
		whole = walk_list(walk, walk->state + layout->generations +
						i * GENERATION_BYTES);
	return whole && !is_collecting(walk);
}

/* Collections leave this list alone. */
static bool walk_frozen(struct walk *walk)
{
	heap_forget(walk->census->heap);
	return walk_list(walk,
			 walk->state + walk->census->memory.layout.frozen);
}

static bool count(struct python_census *census, uint64_t state, size_t figure,
		  bool (*try)(struct walk *walk))
{
	struct walk walk = { census, state,
			     2 * census->object_count + SPARE_STEPS, figure };

	for (int i = 0; i < MAX_TRIES && walk.steps_left; i++) {
		if (try(&walk))
			return true;
		clear(&walk);
	}
	return false;
}

void python_find_ages(struct python_census *census, uint64_t state)
{
	struct census *result = census->result;

	result->has_frozen =
		count(census, state, offsetof(struct census_row, frozen),
		      walk_frozen);
	result->has_ages =
		result->has_frozen &&
		count(census, state, offsetof(struct census_row, young),
		      walk_young);
	result->ages_kept_changing = !result->has_ages;
}
