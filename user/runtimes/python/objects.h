/* Reads CPython's strings, dicts and types from a running process. Any address
 * may be wrong, and any object may be freed while it is read. */
#pragma once

#include "runtimes/census/heap.h"
#include "runtimes/python/python.h"

/* With the GIL, a tracked object follows two links, whose low bits are flags.
 */
#define GC_HEAD_BYTES 16
#define LINK_FLAGS UINT64_C(3)
#define GENERATION_BYTES 24

/* Fields of objects, from the end of the header that all of them have. */
#define FIELD_SIZE 0 /* Of a list, a tuple, a deque or a string. */
#define LIST_ITEMS 8
#define LIST_ALLOCATED 16
#define DICT_KEYS 16
#define DICT_VALUES 24
#define SET_MASK 16
#define SET_TABLE 24
#define SET_SMALL_SLOTS 8
#define SET_ENTRY_BYTES 16
#define DEQUE_FIRST_BLOCK 8
#define DEQUE_FIRST_INDEX 24
#define DEQUE_BLOCK_ITEMS 64
#define MODULE_DICT 0
#define TYPE_NAME 8
#define TYPE_MEMBERS 224
#define TYPE_BASE 240
#define TYPE_DICT 248

/* A type's flags. The first three came with 3.13, 3.12 and 3.11. */
#define HAS_INLINE_VALUES (1U << 2)
#define HAS_MANAGED_WEAKREFS (1U << 3)
#define HAS_MANAGED_DICT (1U << 4)
#define IS_HEAP_TYPE (1U << 9)

/* No list, tuple or table is believed to be longer. */
#define MAX_ITEMS (UINT64_C(1) << 31)
#define MAX_ANCESTORS 64

/* What a census needs to know of a build. */
struct python_objects_layout {
	uint16_t minor;
	uint16_t header; /* The bytes that every object starts with. */
	uint16_t ascii_text;
	uint16_t wide_text;
	uint16_t width_bit;
	uint16_t free_threaded;
	/* In the collector's state. There are no lists without the GIL. */
	uint16_t young_lists;
	uint16_t generations;
	uint16_t frozen;
	uint16_t collecting;
};

struct python_memory {
	const struct memory_reader *reader;
	struct python_objects_layout layout;
};

/* The built-in type that a type derives from, where its items need code. */
enum python_kind {
	KIND_OTHER,
	KIND_LIST,
	KIND_TUPLE,
	KIND_DICT,
	KIND_SET,
	KIND_DEQUE,
	KIND_MODULE,
	KIND_FRAME,
	KIND_WEAK,
	KIND_LRU_CACHE,
};

struct python_type {
	uint64_t address;
	uint32_t flags;
	enum python_kind kind;
	uint32_t basic_size;
	uint32_t item_size;
	int64_t weak_list_offset;
	int64_t dict_offset;
};

uint64_t python_field(const struct python_memory *memory, uint64_t object,
		      uint64_t field);
uint64_t python_type_of(const struct python_memory *memory, uint64_t object);

/* Fails unless that is a type whose objects the collector can track. */
bool python_read_type(const struct python_memory *memory, uint64_t address,
		      struct python_type *type);
/* With `qualified`, a class's module comes first, unless it is builtins. */
void python_add_type_name(const struct python_memory *memory, uint64_t type,
			  bool qualified, struct text *text);

/* These add at most LONGEST_TYPE_NAME characters, and say if that was a string.
 */
bool python_add_str(const struct python_memory *memory, uint64_t object,
		    struct text *text);
bool python_add_c_string(const struct python_memory *memory, uint64_t address,
			 struct text *text);

/* A dict's table, or the keys that a class's instances share. */
struct python_table {
	uint64_t entries;
	uint64_t count;
	uint64_t entry_bytes;
	uint64_t capacity;
	uint64_t bytes;	 /* Of the whole table; 0 if it is shared. */
	uint64_t values; /* Their array, where they are apart from the keys. */
};

struct python_entry {
	uint64_t key;
	uint64_t value;
};

/* All zeroes if it cannot be read. */
struct python_table python_read_keys(const struct python_memory *memory,
				     uint64_t keys, uint64_t values);
struct python_table python_read_dict(const struct python_memory *memory,
				     uint64_t dict);
bool python_read_entry(const struct python_memory *memory,
		       const struct python_table *table, uint64_t position,
		       struct python_entry *entry);
/* The value under a name, among a dict's first entries; or 0. */
uint64_t python_dict_get(const struct python_memory *memory, uint64_t dict,
			 const char *name);

bool python_plan_objects(struct binary *binary,
			 struct python_objects_layout *layout,
			 struct problem *problem);
