#include "runtimes/python/objects.h"

#include <string.h>
#include <sys/param.h>

#define GIL_HEADER_BYTES 16
#define FREE_THREADED_HEADER_BYTES 32

#define STRING_STATE 16
/* In that state, above the bits of the width. */
#define STRING_IS_COMPACT (1U << 3)
#define STRING_IS_ASCII (1U << 4)

#define TYPE_BASIC_SIZE 16
#define TYPE_ITEM_SIZE 24
#define TYPE_FLAGS 152
#define TYPE_TRAVERSE 168
#define TYPE_WEAK_LIST_OFFSET 192
#define TYPE_DICT_OFFSET 272
#define IS_READY (1U << 12)
#define HAS_GC (1U << 14)
#define IS_STRING (1U << 28)
#define IS_TYPE (1U << 31)
#define LARGEST_BASIC_SIZE (1U << 20)

/* From 3.13 an array of values opens with its capacity and its size. */
#define VALUES_HEADER_BYTES 8
#define MAX_ENTRIES_SEARCHED 4096

bool python_plan_objects(struct binary *binary,
			 struct python_objects_layout *objects,
			 struct problem *problem)
{
	struct python_build build = python_identify(binary);
	struct python_frames frames;
	struct python_layout layout;

	if (python_find_layout(binary, &build, &layout, problem))
		return false;
	if (build.minor > NEWEST_MINOR) {
		problem_set(problem,
			    "gctrace knows the objects of CPython 3.8 to 3.%d "
			    "only; try a newer gctrace",
			    NEWEST_MINOR);
		return false;
	}
	frames = python_find_frames(binary, &build);
	*objects = (struct python_objects_layout){
		.minor = (uint16_t)build.minor,
		.header = build.free_threaded ? FREE_THREADED_HEADER_BYTES :
						GIL_HEADER_BYTES,
		.ascii_text = frames.ascii_text,
		.wide_text = frames.wide_text,
		.width_bit = frames.width_bit,
		.free_threaded = build.free_threaded,
		.young_lists = layout.incremental ? 1 : 2,
		.generations = layout.generations,
		.frozen =
			(uint16_t)(layout.generations +
				   GENERATIONS * GENERATION_BYTES +
				   (layout.own_address ? sizeof(uint64_t) : 0)),
		.collecting = layout.collecting,
	};
	return true;
}

uint64_t python_field(const struct python_memory *memory, uint64_t object,
		      uint64_t field)
{
	return word_at(memory->reader, object + memory->layout.header + field);
}

uint64_t python_type_of(const struct python_memory *memory, uint64_t object)
{
	return word_at(memory->reader,
		       object + memory->layout.header - sizeof(uint64_t));
}

bool python_add_str(const struct python_memory *memory, uint64_t object,
		    struct text *text)
{
	const struct python_objects_layout *layout = &memory->layout;
	uint64_t length = python_field(memory, object, FIELD_SIZE);
	uint64_t state = python_field(memory, object, STRING_STATE) >>
			 layout->width_bit % 32;
	size_t width = state & 7, size = MIN(length, LONGEST_TYPE_NAME) * width;
	uint64_t start =
		object + (state & STRING_IS_ASCII ? layout->ascii_text :
						    layout->wide_text);
	uint64_t flags = python_field(memory, python_type_of(memory, object),
				      TYPE_FLAGS);
	uint8_t bytes[LONGEST_TYPE_NAME * 7];

	return flags & IS_STRING && state & STRING_IS_COMPACT &&
	       memory->reader->read(memory->reader, start, bytes, size) &&
	       python_add_characters(text, bytes, size, width);
}

bool python_add_c_string(const struct python_memory *memory, uint64_t address,
			 struct text *text)
{
	size_t length = 0;
	uint8_t byte;

	while (length < LONGEST_TYPE_NAME &&
	       (byte = byte_at(memory->reader, address + length))) {
		text_add_char(text, (char)byte);
		length++;
	}
	return length;
}

static bool is_named(const struct python_memory *memory, uint64_t type,
		     const char *name)
{
	uint64_t address = python_field(memory, type, TYPE_NAME);

	do {
		if (byte_at(memory->reader, address++) != (uint8_t)*name)
			return false;
	} while (*name++);
	return true;
}

/* A type's type leads, through any metaclasses, to `type`, which is its own. */
static bool is_a_type(const struct python_memory *memory, uint64_t address)
{
	for (int i = 0; i < MAX_ANCESTORS && is_pointer(address); i++) {
		uint64_t meta = python_type_of(memory, address);

		if (!(python_field(memory, meta, TYPE_FLAGS) & IS_TYPE))
			return false;
		if (meta == address)
			return is_named(memory, meta, "type");
		address = meta;
	}
	return false;
}

static enum python_kind kind_of(const struct python_memory *memory,
				uint64_t type)
{
	static const struct {
		const char *name;
		enum python_kind kind;
	} bases[] = {
		{ "list", KIND_LIST },
		{ "tuple", KIND_TUPLE },
		{ "dict", KIND_DICT },
		{ "frozendict", KIND_DICT },
		{ "set", KIND_SET },
		{ "frozenset", KIND_SET },
		{ "collections.deque", KIND_DEQUE },
		{ "module", KIND_MODULE },
		{ "frame", KIND_FRAME },
		{ "weakref", KIND_WEAK },
		{ "weakproxy", KIND_WEAK },
		{ "weakcallableproxy", KIND_WEAK },
		{ "weakref.ReferenceType", KIND_WEAK },
		{ "weakref.ProxyType", KIND_WEAK },
		{ "weakref.CallableProxyType", KIND_WEAK },
		{ "functools._lru_cache_wrapper", KIND_LRU_CACHE },
	};
	uint64_t base = type;

	/* All of these derive straight from `object`, which has no base. */
	for (int i = 0; i < MAX_ANCESTORS; i++) {
		uint64_t next = python_field(memory, base, TYPE_BASE);

		if (!python_field(memory, next, TYPE_BASE))
			break;
		base = next;
	}
	/* A program's own class can have any name, but none with a dot. */
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++)
		if (is_named(memory, base, bases[i].name) &&
		    (strchr(bases[i].name, '.') ||
		     !(python_field(memory, base, TYPE_FLAGS) & IS_HEAP_TYPE)))
			return bases[i].kind;
	return KIND_OTHER;
}

bool python_read_type(const struct python_memory *memory, uint64_t address,
		      struct python_type *type)
{
	uint32_t flags = (uint32_t)python_field(memory, address, TYPE_FLAGS);
	uint64_t basic_size, item_size;

	if (!(flags & IS_READY) || !(flags & HAS_GC))
		return false;
	basic_size = python_field(memory, address, TYPE_BASIC_SIZE);
	item_size = python_field(memory, address, TYPE_ITEM_SIZE);
	if (basic_size < memory->layout.header ||
	    basic_size > LARGEST_BASIC_SIZE || item_size > BLOCK_BYTES ||
	    !python_field(memory, address, TYPE_TRAVERSE) ||
	    !byte_at(memory->reader,
		     python_field(memory, address, TYPE_NAME)) ||
	    !is_a_type(memory, address))
		return false;
	if (memory->layout.minor < 11)
		flags &= ~(HAS_MANAGED_DICT | HAS_MANAGED_WEAKREFS |
			   HAS_INLINE_VALUES);
	*type = (struct python_type){
		.address = address,
		.flags = flags,
		.kind = kind_of(memory, address),
		.basic_size = (uint32_t)basic_size,
		.item_size = (uint32_t)item_size,
		.weak_list_offset = (int64_t)python_field(
			memory, address, TYPE_WEAK_LIST_OFFSET),
		.dict_offset = (int64_t)python_field(memory, address,
						     TYPE_DICT_OFFSET),
	};
	return true;
}

void python_add_type_name(const struct python_memory *memory, uint64_t type,
			  bool qualified, struct text *text)
{
	uint64_t dict = python_field(memory, type, TYPE_DICT);
	struct text name = { 0 }, module = { 0 };
	const char *dot;

	python_add_c_string(memory, python_field(memory, type, TYPE_NAME),
			    &name);
	/* A type that is written in C has its module in its name. */
	dot = strrchr(text_string(&name), '.');
	if (qualified && !dot &&
	    python_field(memory, type, TYPE_FLAGS) & IS_HEAP_TYPE &&
	    python_add_str(memory, python_dict_get(memory, dict, "__module__"),
			   &module) &&
	    strcmp(text_string(&module), "builtins") != 0)
		text_addf(text, "%s.", text_string(&module));
	text_add(text, dot && !qualified ? dot + 1 : text_string(&name));
	text_free(&module);
	text_free(&name);
}

/* Up to 3.10 the table holds its size, from which follows an index's width. */
static struct python_table read_old_keys(const struct python_memory *memory,
					 uint64_t keys)
{
	struct {
		uint64_t references, size, lookup, usable, count;
	} head;
	uint64_t width;

	if (!memory->reader->read(memory->reader, keys, &head, sizeof(head)) ||
	    head.size > MAX_ITEMS || head.count > head.size)
		return (struct python_table){ 0 };
	width = head.size <= UINT8_MAX ? 1 : head.size <= UINT16_MAX ? 2 : 4;
	return (struct python_table){
		.entries = keys + sizeof(head) + head.size * width,
		.count = head.count,
		.capacity = head.size * 2 / 3,
		.entry_bytes = 24,
		.bytes = head.references == 1 ?
				 sizeof(head) + head.size * width +
					 head.size * 2 / 3 * 24 :
				 0,
	};
}

static struct python_table read_new_keys(const struct python_memory *memory,
					 uint64_t keys)
{
	struct {
		uint64_t references;
		uint8_t log_size, log_index_bytes, has_only_strings;
		uint64_t usable, count;
	} head;
	uint64_t size, index_bytes, entry_bytes;

	if (!memory->reader->read(memory->reader, keys, &head, sizeof(head)) ||
	    head.log_size > 31 || head.log_index_bytes > 34)
		return (struct python_table){ 0 };
	size = UINT64_C(1) << head.log_size;
	index_bytes = UINT64_C(1) << head.log_index_bytes;
	entry_bytes = head.has_only_strings ? 16 : 24;
	return (struct python_table){
		.entries = keys + sizeof(head) + index_bytes,
		.count = MIN(head.count, size),
		.capacity = MIN(head.count + head.usable, size),
		.entry_bytes = entry_bytes,
		.bytes = head.references == 1 ?
				 sizeof(head) + index_bytes +
					 size * 2 / 3 * entry_bytes :
				 0,
	};
}

struct python_table python_read_keys(const struct python_memory *memory,
				     uint64_t keys, uint64_t values)
{
	struct python_table table = memory->layout.minor < 11 ?
					    read_old_keys(memory, keys) :
					    read_new_keys(memory, keys);

	table.values = values;
	if (values && memory->layout.minor >= 13) {
		table.count = MIN(table.count, byte_at(memory->reader, values));
		table.values += VALUES_HEADER_BYTES;
	}
	return table;
}

struct python_table python_read_dict(const struct python_memory *memory,
				     uint64_t dict)
{
	return python_read_keys(memory, python_field(memory, dict, DICT_KEYS),
				python_field(memory, dict, DICT_VALUES));
}

/* An entry ends with its key and its value. */
bool python_read_entry(const struct python_memory *memory,
		       const struct python_table *table, uint64_t position,
		       struct python_entry *entry)
{
	uint64_t end = table->entries + (position + 1) * table->entry_bytes;

	if (position >= table->count ||
	    !memory->reader->read(memory->reader, end - sizeof(*entry), entry,
				  sizeof(*entry)))
		return false;
	if (table->values)
		entry->value =
			word_at(memory->reader,
				table->values + position * sizeof(uint64_t));
	return true;
}

uint64_t python_dict_get(const struct python_memory *memory, uint64_t dict,
			 const char *name)
{
	struct python_table table = python_read_dict(memory, dict);
	struct python_entry entry;
	struct text key = { 0 };
	uint64_t value = 0;

	for (uint64_t i = 0; !value && i < MAX_ENTRIES_SEARCHED &&
			     python_read_entry(memory, &table, i, &entry);
	     i++) {
		text_clear(&key);
		if (python_field(memory, entry.key, FIELD_SIZE) ==
			    strlen(name) &&
		    python_add_str(memory, entry.key, &key) &&
		    !strcmp(text_string(&key), name))
			value = entry.value;
	}
	text_free(&key);
	return value;
}
