/* What a CPython object refers to. Any word of its fixed part may be a
 * reference; only the containers' items and instances' values need code. */
#include "runtimes/python/census.h"

#include <string.h>
#include <sys/param.h>

#define WORD sizeof(uint64_t)
#define LONGEST_FIXED_PART 2048
#define MAX_MEMBERS 256
#define MAX_FIELD_NAMES 1000000

/* A class's name, its slots, its qualified name and then the keys that its
 * instances share lie somewhere in this part of it. */
#define CLASS_NAME_FROM 512
#define CLASS_NAME_TO 1280
#define SHARED_KEYS_AFTER_NAME 24
#define VALUES_ARE_VALID 3

/* Checking that a container has not moved its items takes system calls. So that
 * is for large ones, and for the first, which are the nearest to a module. */
#define CHECKED_FROM_ITEMS 256
#define FIRST_CONTAINERS_CHECKED 10000
#define MAX_VISITS 4

/* In an entry of functools.lru_cache, which the collector does not track. */
#define CACHED_KEY 24
#define CACHED_RESULT 32

static bool spend(struct reference_walk *walk)
{
	return walk->budget && walk->budget--;
}

static void visit_words(struct reference_walk *walk, uint64_t start,
			uint64_t count, uint64_t step)
{
	const struct memory_reader *reader = walk->memory->reader;
	uint64_t word;

	for (uint64_t i = 0;
	     i < count && spend(walk) &&
	     reader->read(reader, start + i * step, &word, sizeof(word));
	     i++)
		walk->visit(walk, word, 0, REFERS_TO_OBJECT);
}

static void visit_named(struct reference_walk *walk, struct python_table table)
{
	struct python_entry entry;

	for (uint64_t i = 0;
	     spend(walk) && python_read_entry(walk->memory, &table, i, &entry);
	     i++)
		walk->visit(walk, entry.value, entry.key & ~NAME_IS_C_STRING,
			    REFERS_TO_OBJECT);
}

void python_walk_attributes(struct reference_walk *walk, uint64_t dict)
{
	visit_named(walk, python_read_dict(walk->memory, dict));
}

static void visit_dict(struct reference_walk *walk, uint64_t dict)
{
	struct python_table table = python_read_dict(walk->memory, dict);
	struct python_entry entry;

	for (uint64_t i = 0;
	     spend(walk) && python_read_entry(walk->memory, &table, i, &entry);
	     i++) {
		walk->visit(walk, entry.key, 0, REFERS_TO_OBJECT);
		walk->visit(walk, entry.value, 0, REFERS_TO_OBJECT);
	}
}

/* A block has a link before its items, and the link to the next after them. */
static void visit_deque(struct reference_walk *walk, uint64_t deque)
{
	const struct python_memory *memory = walk->memory;
	uint64_t left = python_field(memory, deque, FIELD_SIZE);
	uint64_t block = python_field(memory, deque, DEQUE_FIRST_BLOCK);
	uint64_t first = python_field(memory, deque, DEQUE_FIRST_INDEX) %
			 DEQUE_BLOCK_ITEMS;

	for (; left && block && spend(walk); first = 0) {
		uint64_t count = MIN(left, DEQUE_BLOCK_ITEMS - first);

		visit_words(walk, block + (1 + first) * WORD, count, WORD);
		left -= count;
		block = word_at(memory->reader,
				block + (1 + DEQUE_BLOCK_ITEMS) * WORD);
	}
}

static bool has_type_named(const struct python_memory *memory, uint64_t object,
			   const char *wanted)
{
	struct text name = { 0 };
	bool same;

	python_add_type_name(memory, python_type_of(memory, object), false,
			     &name);
	same = !strcmp(text_string(&name), wanted);
	text_free(&name);
	return same;
}

/* A cache with a limit has its results in entries that no census counts. Which
 * field holds the dict of those varies by version. */
static void visit_cached(struct reference_walk *walk, uint64_t cache,
			 const struct python_type *type)
{
	const struct python_memory *memory = walk->memory;

	for (uint64_t at = memory->layout.header;
	     at < MIN(type->basic_size, LONGEST_FIXED_PART); at += WORD) {
		uint64_t dict = word_at(memory->reader, cache + at);
		struct python_table table = python_read_dict(memory, dict);
		struct python_entry entry;

		if (!has_type_named(memory, dict, "dict"))
			continue;
		for (uint64_t i = 0;
		     spend(walk) &&
		     python_read_entry(memory, &table, i, &entry);
		     i++)
			if (has_type_named(memory, entry.value,
					   "_lru_list_elem"))
				visit_words(walk,
					    entry.value +
						    memory->layout.header +
						    CACHED_KEY,
					    2, CACHED_RESULT - CACHED_KEY);
	}
}

static void visit_items(struct reference_walk *walk, uint64_t object,
			const struct python_type *type)
{
	const struct python_memory *memory = walk->memory;
	uint64_t size = python_field(memory, object, FIELD_SIZE);
	/* From 3.14 a tuple keeps its hash before its items. */
	uint64_t tuple_items = memory->layout.header +
			       (memory->layout.minor >= 14 ? 2 : 1) * WORD;

	if (type->kind == KIND_LIST)
		visit_words(walk, python_field(memory, object, LIST_ITEMS),
			    size, WORD);
	else if (type->kind == KIND_TUPLE)
		visit_words(walk, object + tuple_items, size, WORD);
	else if (type->kind == KIND_FRAME && memory->layout.minor < 11)
		visit_words(walk, object + type->basic_size, size, WORD);
	else if (type->kind == KIND_DICT)
		visit_dict(walk, object);
	else if (type->kind == KIND_SET)
		visit_words(walk, python_field(memory, object, SET_TABLE),
			    python_field(memory, object, SET_MASK) + 1,
			    SET_ENTRY_BYTES);
	else if (type->kind == KIND_DEQUE)
		visit_deque(walk, object);
	else if (type->kind == KIND_LRU_CACHE)
		visit_cached(walk, object, type);
}

/* The field that points to its items. 0 if they never move. */
static uint64_t storage_field_of(const struct python_type *type)
{
	if (type->kind == KIND_LIST)
		return LIST_ITEMS;
	if (type->kind == KIND_DICT)
		return DICT_KEYS;
	return type->kind == KIND_SET ? SET_TABLE : 0;
}

static bool is_worth_checking(struct reference_walk *walk, uint64_t object)
{
	uint64_t size = python_field(walk->memory, object, FIELD_SIZE);

	return size && (walk->containers_met++ < FIRST_CONTAINERS_CHECKED ||
			size >= CHECKED_FROM_ITEMS);
}

/* A container moves its items as it grows, and one that grows is the very one
 * that the user is looking for. */
static void visit_moving_items(struct reference_walk *walk, uint64_t object,
			       const struct python_type *type)
{
	uint64_t field = storage_field_of(type);

	heap_forget_contents(walk->heap);
	for (int i = 0; i < MAX_VISITS; i++) {
		uint64_t items = python_field(walk->memory, object, field);

		visit_items(walk, object, type);
		heap_forget_contents(walk->heap);
		if (!heap_knows_region_of(walk->heap, items) && !i)
			heap_forget(walk->heap);
		else if (items == python_field(walk->memory, object, field))
			return;
	}
}

/* A class's name in C is the text of its name in Python, if that is ASCII. The
 * place is then the same for all classes. */
static uint64_t shared_keys_of(struct reference_walk *walk, uint64_t class)
{
	const struct python_memory *memory = walk->memory;

	for (uint64_t at = CLASS_NAME_FROM;
	     !walk->shared_keys_offset && at < CLASS_NAME_TO && spend(walk);
	     at += WORD)
		if (word_at(memory->reader, class + at) +
			    memory->layout.ascii_text ==
		    python_field(memory, class, TYPE_NAME))
			walk->shared_keys_offset = at + SHARED_KEYS_AFTER_NAME;
	return walk->shared_keys_offset ?
		       word_at(memory->reader,
			       class + walk->shared_keys_offset) :
		       0;
}

/* From 3.11 an instance has only an array of values until somebody asks for
 * its dict. Each version keeps the two in other places. */
static void visit_managed(struct reference_walk *walk, uint64_t object,
			  const struct python_type *type)
{
	const struct python_memory *memory = walk->memory;
	uint64_t before =
		object - (memory->layout.free_threaded ? 0 : GC_HEAD_BYTES);
	uint64_t dict = word_at(memory->reader, before - WORD), values = 0;

	if (memory->layout.minor == 11) {
		values = word_at(memory->reader, before - 2 * WORD);
	} else if (memory->layout.minor == 12 && dict & 1) {
		values = dict + 1;
		dict = 0;
	} else if (memory->layout.minor > 12 &&
		   type->flags & HAS_INLINE_VALUES &&
		   byte_at(memory->reader,
			   object + type->basic_size + VALUES_ARE_VALID)) {
		values = object + type->basic_size;
	}
	if (values)
		visit_named(walk,
			    python_read_keys(
				    memory, shared_keys_of(walk, type->address),
				    values));
	if (dict)
		walk->visit(walk, dict, 0, REFERS_TO_ATTRIBUTES);
}

static uint64_t field_key(uint64_t type, uint64_t offset)
{
	return type * LONGEST_FIXED_PART + offset;
}

/* Notes the names of __slots__, and of the fields of types written in C. */
static void learn_field_names(struct reference_walk *walk, uint64_t type)
{
	const struct python_memory *memory = walk->memory;
	struct {
		uint64_t name, kind, offset, flags, doc;
	} member;
	uint64_t base = type;

	/* No field lies at 0, so that marks the type as done. */
	number_map_set(&walk->field_numbers, field_key(type, 0), 1);
	for (int i = 0; base && i < MAX_ANCESTORS; i++) {
		uint64_t at = python_field(memory, base, TYPE_MEMBERS);

		for (int j = 0; j < MAX_MEMBERS && spend(walk) &&
				walk->field_names.count < MAX_FIELD_NAMES &&
				memory->reader->read(memory->reader,
						     at + j * sizeof(member),
						     &member, sizeof(member)) &&
				member.name;
		     j++) {
			if (member.offset >= LONGEST_FIXED_PART)
				continue;
			VECTOR_PUSH(&walk->field_names,
				    member.name | NAME_IS_C_STRING);
			number_map_set(&walk->field_numbers,
				       field_key(type, member.offset),
				       (uint32_t)walk->field_names.count);
		}
		base = python_field(memory, base, TYPE_BASE);
	}
}

static uint64_t field_name(struct reference_walk *walk, uint64_t type,
			   uint64_t offset)
{
	uint32_t number;

	if (!number_map_get(&walk->field_numbers, field_key(type, 0)))
		learn_field_names(walk, type);
	number = number_map_get(&walk->field_numbers, field_key(type, offset));
	return number && number <= walk->field_names.count ?
		       walk->field_names.items[number - 1] :
		       0;
}

static void visit_fields(struct reference_walk *walk, uint64_t object,
			 const struct python_type *type)
{
	const struct python_memory *memory = walk->memory;

	for (uint64_t at = memory->layout.header;
	     at < MIN(type->basic_size, LONGEST_FIXED_PART) && spend(walk);
	     at += WORD) {
		uint64_t word = word_at(memory->reader, object + at);

		if (!is_pointer(word) || (int64_t)at == type->weak_list_offset)
			continue;
		if ((int64_t)at == type->dict_offset)
			walk->visit(walk, word, 0, REFERS_TO_ATTRIBUTES);
		else
			walk->visit(walk, word,
				    field_name(walk, type->address, at),
				    REFERS_TO_OBJECT);
	}
}

/* These have no fields but their items, and a set's own small table. */
static bool is_bare_container(const struct python_type *type)
{
	return !(type->flags & IS_HEAP_TYPE) && !type->dict_offset &&
	       (type->kind == KIND_LIST || type->kind == KIND_TUPLE ||
		type->kind == KIND_SET);
}

void python_walk_references(struct reference_walk *walk, uint64_t object,
			    const struct python_type *type)
{
	if (type->kind == KIND_WEAK)
		return;
	if (storage_field_of(type) && is_worth_checking(walk, object))
		visit_moving_items(walk, object, type);
	else
		visit_items(walk, object, type);
	if (!is_bare_container(type))
		visit_fields(walk, object, type);
	if (type->flags & HAS_MANAGED_DICT)
		visit_managed(walk, object, type);
}

void python_walk_free(struct reference_walk *walk)
{
	number_map_free(&walk->field_numbers);
	VECTOR_FREE(&walk->field_names);
}
