/* Who keeps CPython's objects alive. A breadth-first search from the modules
 * gives each object a shortest path. Objects whose paths read the same share
 * one, so the path with the most objects of a type is the one that matters. */
#include "runtimes/python/census.h"

#include <sys/param.h>

#define MAX_PATHS 1000000
#define SPARE_WORDS 1000000
/* A linked list, or a tree, repeats its last few steps without end. */
#define LONGEST_REPEAT 4
#define MOST_STEPS_SHOWN 12

#define UNREACHED 0
/* In an object's path: it is the dict of the attributes of that path's own. */
#define HOLDS_ATTRIBUTES (1U << 31)

/* The last step of a path. A module is the first, and is named by `name`. */
struct step {
	uint64_t name;
	uint32_t before;
	uint32_t type;
	uint32_t objects;
	uint32_t attribute_dicts;
};

typedef VECTOR(uint32_t) object_queue;

struct search {
	struct reference_walk walk;
	struct python_census *census;
	/* From a block's address to one more than its first object's place. */
	struct number_map blocks;
	VECTOR(struct step) steps;
	struct number_map step_numbers;
	object_queue next;
	uint32_t path; /* Of the object whose references are being visited. */
	uint32_t dict_type;
};

static int compare_addresses(const void *one, const void *other)
{
	const struct tracked_object *a = one, *b = other;

	return (a->address > b->address) - (a->address < b->address);
}

static void index_objects(struct search *search)
{
	__typeof__(search->census->objects) *objects = &search->census->objects;
	bool is_sorted = true;

	for (size_t i = 1; i < objects->count; i++)
		is_sorted &= objects->items[i - 1].address <
			     objects->items[i].address;
	if (!is_sorted)
		VECTOR_SORT(objects, compare_addresses);
	for (size_t i = 0; i < objects->count; i++) {
		uint64_t block = objects->items[i].address / BLOCK_BYTES;

		if (!i || block != objects->items[i - 1].address / BLOCK_BYTES)
			number_map_set(&search->blocks, block, (uint32_t)i + 1);
	}
}

static struct tracked_object *object_at(const struct search *search,
					uint64_t address)
{
	size_t number = number_map_get(&search->blocks, address / BLOCK_BYTES);
	struct tracked_object *objects = search->census->objects.items;

	for (; number && number <= search->census->objects.count; number++)
		if (objects[number - 1].address >= address)
			return objects[number - 1].address == address ?
				       &objects[number - 1] :
				       NULL;
	return NULL;
}

static uint32_t add_step(struct search *search, struct step step)
{
	VECTOR_PUSH(&search->steps, step);
	return (uint32_t)search->steps.count - 1;
}

static bool ends_in(const struct search *search, uint32_t path, uint64_t name,
		    uint32_t type)
{
	return search->steps.items[path].name == name &&
	       search->steps.items[path].type == type;
}

/* Containers hold each other all the time, so only a named step repeats. */
static uint32_t find_repeat(const struct search *search, uint64_t name,
			    uint32_t type)
{
	uint32_t path = search->path;

	for (int i = 0; name && path && i < LONGEST_REPEAT; i++) {
		if (ends_in(search, path, name, type))
			return path;
		path = search->steps.items[path].before;
	}
	return UNREACHED;
}

/* Returns UNREACHED once there are too many paths. */
static uint32_t extend_path(struct search *search, uint64_t name, uint32_t type)
{
	uint64_t key = name * 0x9e3779b97f4a7c15 ^
		       ((uint64_t)search->path << 32 | type);
	uint32_t path = number_map_get(&search->step_numbers, key);

	if (path || search->steps.count >= MAX_PATHS)
		return path;
	path = find_repeat(search, name, type) ?:
		       add_step(search, (struct step){ name, search->path, type,
						       0, 0 });
	if (search->step_numbers.count < 2 * MAX_PATHS)
		number_map_set(&search->step_numbers, key, path);
	return path;
}

static void reach(struct search *search, struct tracked_object *object,
		  uint32_t path)
{
	object->path = path;
	VECTOR_PUSH(&search->next,
		    (uint32_t)(object - search->census->objects.items));
}

static void visit(struct reference_walk *walk, uint64_t target, uint64_t name,
		  enum reference_kind kind)
{
	struct search *search = CONTAINER_OF(walk, struct search, walk);
	struct tracked_object *object = object_at(search, target);
	uint32_t path;

	if (!object || object->path)
		return;
	if (kind == REFERS_TO_ATTRIBUTES &&
	    search->census->types.items[object->type].type.kind == KIND_DICT) {
		/* It is no step of its own, so it is walked at once. */
		object->path = search->path | HOLDS_ATTRIBUTES;
		search->steps.items[search->path].attribute_dicts++;
		search->dict_type = object->type;
		python_walk_attributes(walk, target);
	} else if ((path = extend_path(search, name, object->type))) {
		search->steps.items[path].objects++;
		reach(search, object, path);
	}
}

static void start_at_modules(struct search *search)
{
	const struct python_census *census = search->census;

	VECTOR_FOREACH(object, &census->objects) {
		uint64_t dict, name;

		if (census->types.items[object->type].type.kind !=
			    KIND_MODULE ||
		    search->steps.count >= MAX_PATHS)
			continue;
		dict = python_field(&census->memory, object->address,
				    MODULE_DICT);
		name = python_dict_get(&census->memory, dict, "__name__");
		reach(search, object,
		      add_step(search,
			       (struct step){ name & ~NAME_IS_C_STRING,
					      UNREACHED, object->type, 1, 0 }));
	}
}

static int compare_places(const void *one, const void *other)
{
	uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;

	return (a > b) - (a < b);
}

static void sort_places(object_queue *queue)
{
	for (size_t i = 1; i < queue->count; i++) {
		if (queue->items[i - 1] > queue->items[i]) {
			VECTOR_SORT(queue, compare_places);
			return;
		}
	}
}

/* Each level is read in the order of memory, which the cache needs. */
static void search_levels(struct search *search)
{
	const struct python_census *census = search->census;

	while (search->next.count) {
		object_queue level = search->next;

		search->next = (object_queue){ 0 };
		sort_places(&level);
		VECTOR_FOREACH(place, &level) {
			const struct tracked_object *object =
				&census->objects.items[*place];

			search->path = object->path;
			python_walk_references(
				&search->walk, object->address,
				&census->types.items[object->type].type);
		}
		VECTOR_FREE(&level);
	}
}

static void add_name(const struct search *search, uint64_t name,
		     struct text *text)
{
	const struct python_memory *memory = &search->census->memory;

	if (name & NAME_IS_C_STRING ?
		    !python_add_c_string(memory, name & ~NAME_IS_C_STRING,
					 text) :
		    !python_add_str(memory, name, text))
		text_add_char(text, '?');
}

static void add_step_text(const struct search *search, const struct step *step,
			  struct text *text)
{
	const struct python_census *census = search->census;

	if (step->before && step->name)
		text_add_char(text, '.');
	if (!step->before || step->name)
		add_name(search, step->name, text);
	if (!step->before)
		return;
	text_add(text, " > ");
	python_add_type_name(&census->memory,
			     census->types.items[step->type].type.address,
			     false, text);
}

/* Of a long path, the start and the end say the most. */
static char *path_text(const struct search *search, uint32_t path)
{
	const struct step *steps = search->steps.items;
	object_queue backwards = { 0 };
	struct text text = { 0 };

	for (uint32_t at = path & ~HOLDS_ATTRIBUTES; at; at = steps[at].before)
		VECTOR_PUSH(&backwards, at);
	for (size_t left = backwards.count; left--;) {
		size_t shown = backwards.count - 1 - left;

		if (shown < MOST_STEPS_SHOWN / 2 || left < MOST_STEPS_SHOWN / 2)
			add_step_text(search, &steps[backwards.items[left]],
				      &text);
		else if (left == MOST_STEPS_SHOWN / 2)
			text_add(&text, " > (more)");
	}
	text_add(&text, path & HOLDS_ATTRIBUTES ? ".__dict__ > dict" : "");
	VECTOR_FREE(&backwards);
	return text.data;
}

struct candidate {
	uint32_t path;
	uint32_t objects;
	struct census_row *row;
};

static int compare_candidates(const void *one, const void *other)
{
	const struct candidate *a = one, *b = other;

	if (a->objects != b->objects)
		return a->objects > b->objects ? -1 : 1;
	return compare_places(&a->path, &b->path);
}

static void offer(const struct search *search, const struct candidate *offered)
{
	struct census_row *row = offered->row;

	row->unreached -= offered->objects;
	for (size_t i = 0; offered->objects && i < HOLDERS_KEPT; i++) {
		if (row->holders[i].path)
			continue;
		row->holders[i] =
			(struct holder){ path_text(search, offered->path),
					 offered->objects };
		return;
	}
}

static void keep_the_largest_paths(const struct search *search)
{
	const struct python_census *census = search->census;
	VECTOR(struct candidate) candidates = { 0 };

	for (uint32_t i = 1; i < search->steps.count; i++) {
		const struct step *step = &search->steps.items[i];
		struct candidate own = { i, step->objects,
					 census->types.items[step->type].row };
		struct candidate dicts = {
			i | HOLDS_ATTRIBUTES, step->attribute_dicts,
			census->types.items[search->dict_type].row
		};

		VECTOR_PUSH(&candidates, own);
		if (dicts.objects)
			VECTOR_PUSH(&candidates, dicts);
	}
	VECTOR_SORT(&candidates, compare_candidates);
	VECTOR_FOREACH(row, &census->result->rows)
		(*row)->unreached = (*row)->objects;
	VECTOR_FOREACH(candidate, &candidates)
		offer(search, candidate);
	VECTOR_FREE(&candidates);
}

void python_find_holders(struct python_census *census)
{
	struct search search = {
		.walk = { .memory = &census->memory,
			  .heap = census->heap,
			  .visit = visit,
			  .budget = (uint64_t)census->heap->scanned_bytes +
				    SPARE_WORDS },
		.census = census,
	};

	heap_forget(census->heap);
	index_objects(&search);
	add_step(&search, (struct step){ 0 }); /* Stands for UNREACHED. */
	start_at_modules(&search);
	search_levels(&search);
	keep_the_largest_paths(&search);
	census->result->has_holders = true;
	python_walk_free(&search.walk);
	number_map_free(&search.step_numbers);
	number_map_free(&search.blocks);
	VECTOR_FREE(&search.steps);
}
