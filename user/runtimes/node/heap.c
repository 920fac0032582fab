/* Where V8 keeps the size of a heap, and its limits. The way in is
 * Isolate::GetHeapStatistics, which is in V8's API, so stripping leaves it. */
#include <sys/param.h>

#include "binary/search.h"
#include "runtimes/node/node.h"

#define STATISTICS "_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE"
#define START "_ZN2v88internal8GCTracer16StartInSafepointE"
#define STOP "_ZN2v88internal8GCTracer15StopInSafepointE"

/* In v8::HeapStatistics, which addons are compiled against. */
#define USED_HEAP_SIZE 0x20
#define HEAP_SIZE_LIMIT 0x28

#define WORD sizeof(uint64_t)
/* GCTracer's current event lies within so many words of its start. */
#define EVENT_WORDS 32
#define MOST_LOADS 3

/* The function whose result is stored at that offset, or 0. */
static uint64_t source_of_field(const struct routine *statistics,
				int64_t offset)
{
	struct access field;
	uint64_t callee = 0;

	VECTOR_FOREACH(at, &statistics->code) {
		if (at->flow == FLOW_CALL)
			callee = callee_of(statistics, at);
		else if (stores_call_result(statistics, at) &&
			 field_access(statistics, at, &field) &&
			 field.at == offset)
			return callee;
	}
	return 0;
}

/* A bit for each word of its own object in which the routine, which may be
 * NULL, keeps that function's result. */
static uint32_t words_that_keep(const struct routine *routine, uint64_t source)
{
	struct access field;
	uint64_t callee = 0;
	uint32_t words = 0;

	if (!routine)
		return 0;
	VECTOR_FOREACH(at, &routine->code) {
		if (at->flow == FLOW_CALL)
			callee = callee_of(routine, at);
		else if (callee == source && stores_call_result(routine, at) &&
			 argument_field_access(routine, at, &field) &&
			 (uint64_t)field.at < EVENT_WORDS * WORD)
			words |= 1U << (uint64_t)field.at / WORD;
	}
	return words;
}

/* GCTracer keeps Heap::SizeOfObjects at each end of a collection, in two words
 * that follow each other. Returns the offset of the first, or 0. */
static uint32_t find_sizes(struct binary *binary, uint64_t size_of_objects)
{
	routine_list callers = { 0 };
	uint32_t words = 0, pairs;

	routine_list_add(&callers, node_named(binary, START));
	routine_list_add(&callers, node_named(binary, STOP));
	if (!callers.count)
		routines_calling(binary, size_of_objects, &callers);
	VECTOR_FOREACH(caller, &callers)
		words |= words_that_keep(*caller, size_of_objects);
	VECTOR_FREE(&callers);
	pairs = words & words >> 1;
	return __builtin_popcount(pairs) == 1 ? __builtin_ctz(pairs) * WORD : 0;
}

/* arm64 adds an atomic field's offset to `this` before it loads the field. */
static bool any_field_access(const struct routine *routine,
			     const struct instruction *at, struct access *field)
{
	if (!argument_field_access(routine, at, field))
		return field_access(routine, at, field);
	field->base_is_first_argument = true;
	return true;
}

/* Returns how many words of structures it reads, which may exceed the room. */
static size_t list_loads(const struct routine *routine, struct access *loads)
{
	struct access field;
	size_t count = 0;

	VECTOR_FOREACH(at, &routine->code)
		if (any_field_access(routine, at, &field) && field.reads &&
		    field.size == WORD && count++ < MOST_LOADS)
			loads[count - 1] = field;
	return count;
}

/* The old space's limit is behind a pointer. The third load is the other's. */
static void follow_pointer(const struct access *loads, size_t pointer,
			   size_t behind, struct node_heap_layout *layout)
{
	const struct access *other = &loads[MOST_LOADS - pointer - behind];

	if (!loads[pointer].base_is_first_argument ||
	    !other->base_is_first_argument ||
	    loads[behind].base_is_first_argument ||
	    loads[behind].base != loads[pointer].loaded)
		return;
	layout->semi_space_limit = other->at;
	layout->limits = loads[pointer].at;
	layout->old_space_limit = loads[behind].at;
}

/* Heap::MaxReserved adds a multiple of the semi-space's limit to the old
 * space's. Where the heap holds both, the semi-space's comes first. */
static void find_limits(const struct routine *max_reserved,
			struct node_heap_layout *layout)
{
	struct access loads[MOST_LOADS];
	size_t count = max_reserved ? list_loads(max_reserved, loads) : 0;

	if (count == 2 && loads[0].base_is_first_argument &&
	    loads[1].base_is_first_argument) {
		layout->semi_space_limit = MIN(loads[0].at, loads[1].at);
		layout->old_space_limit = MAX(loads[0].at, loads[1].at);
	}
	for (size_t behind = 1; count == MOST_LOADS && behind < count; behind++)
		for (size_t pointer = 0; pointer < behind; pointer++)
			follow_pointer(loads, pointer, behind, layout);
}

struct node_heap_layout node_find_heap(struct binary *binary)
{
	const struct routine *statistics = routine_named(binary, STATISTICS);
	struct node_heap_layout layout = { 0 };
	uint64_t size_of_objects, max_reserved;

	if (!statistics)
		return layout;
	size_of_objects = source_of_field(statistics, USED_HEAP_SIZE);
	max_reserved = source_of_field(statistics, HEAP_SIZE_LIMIT);
	if (size_of_objects)
		layout.sizes = find_sizes(binary, size_of_objects);
	if (max_reserved)
		find_limits(routine_at(binary, max_reserved), &layout);
	return layout;
}
