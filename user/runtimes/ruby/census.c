/* Counts the slots in use in CRuby's heap pages. A page is known by its first
 * word, which points to a descriptor that points back, so nothing needs to be
 * known of the collector's own state. */
#include <string.h>

#include "base/number_map.h"
#include "binary/symbols.h"
#include "runtimes/ruby/objects.h"

#define SMALL_PAGE_BYTES (16 * UINT64_C(1024))
#define LARGE_PAGE_BYTES (64 * UINT64_C(1024))
#define SMALLEST_SLOT 40
#define DESCRIPTOR_WORDS 8
/* Older releases leave malloc's own header some room at a page's end. */
#define PAGE_SLACK 64
/* Objects with a singleton class each can be millions. */
#define MAX_REMEMBERED_CLASSES 200000

#define IS_PROMOTED (1U << 5)
/* Before 3.3 the two bits are the object's age, and both are set once old. */
#define IS_OLDEST (IS_PROMOTED | 1U << 6)

struct ruby_census_layout {
	struct ruby_landmarks variables; /* Their addresses in the file. */
	uint64_t version;
};

int ruby_plan_census(struct binary *binary, struct plan *plan,
		     struct problem *problem)
{
	struct ruby_census_layout layout = {
		{ binary_symbol(binary, "rb_cObject"),
		  binary_symbol(binary, "rb_cString"),
		  binary_symbol(binary, "rb_eZeroDivError"),
		  binary_symbol(binary, "rb_eStandardError"),
		  binary_symbol(binary, "ruby_current_vm_ptr") },
		(uint64_t)version_number(plan->version),
	};

	if (!layout.variables.object_class || !layout.version)
		return FAIL(problem,
			    "its Ruby hides its version or its classes; "
			    "use a build that can load extensions");
	COPY_INTO_PLAN(plan->census_layout, layout);
	return 0;
}

struct ruby_census {
	struct ruby_classes classes;
	struct census *result;
	uint64_t page_bytes;
	/* From a class to one more than its row's place in `rows`. */
	struct number_map row_numbers;
	VECTOR(struct census_row *) rows;
	struct census_row *internal[TYPE_MASK + 1];
};

struct page {
	uint64_t first; /* The first slot's offset. */
	uint64_t slot_bytes;
	uint64_t slots; /* 0 if that is no page. */
};

static struct page read_page(const struct ruby_memory *memory, uint64_t address,
			     uint64_t descriptor, uint64_t page_bytes)
{
	uint64_t words[DESCRIPTOR_WORDS];
	struct page page = { 0, SMALLEST_SLOT, 0 };

	if (!is_pointer(descriptor) ||
	    !memory->reader->read(memory->reader, descriptor, words,
				  sizeof(words)))
		return page;
	if (memory->version >= VERSION_NUMBER(3, 1)) {
		page.slot_bytes = (uint16_t)words[0];
		words[0] >>= 16;
	}
	for (size_t i = 1; i < DESCRIPTOR_WORDS && !page.slots; i++) {
		uint64_t end = words[i] - address +
			       (uint16_t)words[0] * page.slot_bytes;

		page.first = words[i] - address;
		if (is_pointer(words[i]) && page.first &&
		    page.first <= page.slot_bytes + sizeof(uint64_t) &&
		    page.slot_bytes >= 2 * sizeof(uint64_t) &&
		    page.slot_bytes % sizeof(uint64_t) == 0 &&
		    end <= page_bytes &&
		    end + page.slot_bytes + PAGE_SLACK > page_bytes)
			page.slots = (uint16_t)words[0];
	}
	return page;
}

/* The page that holds a known object tells the size of them all. */
static uint64_t learn_page_bytes(const struct ruby_memory *memory,
				 uint64_t object)
{
	for (uint64_t size = SMALL_PAGE_BYTES; size <= LARGE_PAGE_BYTES;
	     size *= 2) {
		uint64_t address = object - object % size;

		if (read_page(memory, address, word_at(memory->reader, address),
			      size)
			    .slots)
			return size;
	}
	return 0;
}

/* ObjectSpace shows none of these. */
static struct census_row *internal_row(struct ruby_census *census,
				       enum ruby_type type)
{
	static const char *const names[TYPE_MASK + 1] = {
		[T_STRING] = "(internal strings)",
		[T_ARRAY] = "(internal arrays)",
		[T_IMEMO] = "(internal code and caches)",
		[T_ICLASS] = "(internal links to modules)",
		[T_ZOMBIE] = "(awaiting finalizers)",
	};

	if (!census->internal[type])
		census->internal[type] = census_row_for(
			census->result, names[type] ?: "(internal objects)");
	return census->internal[type];
}

/* NULL if the class has been freed, which the garbage's may have been. */
static struct census_row *class_row(struct ruby_census *census, uint64_t class)
{
	uint32_t number = number_map_get(&census->row_numbers, class);
	struct text name = { 0 };
	struct census_row *row;
	uint64_t real;

	if (number)
		return census->rows.items[number - 1];
	real = ruby_real_class(&census->classes, class);
	if (!real)
		return NULL;
	ruby_add_class_name(&census->classes, real, &name);
	row = census_row_for(census->result, text_string(&name));
	text_free(&name);
	if (census->rows.count < MAX_REMEMBERED_CLASSES) {
		VECTOR_PUSH(&census->rows, row);
		number_map_set(&census->row_numbers, class,
			       (uint32_t)census->rows.count);
	}
	return row;
}

static void count_slot(struct ruby_census *census, const uint64_t *slot,
		       uint64_t bytes)
{
	uint64_t old = census->classes.memory.version < VERSION_NUMBER(3, 3) ?
			       IS_OLDEST :
			       IS_PROMOTED;
	enum ruby_type type = slot[0] & TYPE_MASK;
	struct census_row *row = NULL;

	if (type == T_NONE || type == T_MOVED)
		return;
	if (type < T_IMEMO && slot[1])
		row = class_row(census, slot[1]);
	row = row ?: internal_row(census, type);
	row->objects++;
	row->bytes += (int64_t)bytes;
	row->young += (slot[0] & old) != old;
}

static void scan_pages(void *context, uint64_t address, const uint64_t *words)
{
	struct ruby_census *census = context;

	for (uint64_t at = 0; at < CHUNK_BYTES; at += census->page_bytes) {
		struct page page = read_page(
			&census->classes.memory, address + at,
			words[at / sizeof(*words)], census->page_bytes);

		for (uint64_t i = 0; i < page.slots; i++)
			count_slot(census,
				   words + (at + page.first +
					    i * page.slot_bytes) /
						   sizeof(*words),
				   page.slot_bytes);
	}
}

static struct ruby_landmarks read_landmarks(const struct count_query *target,
					    struct ruby_landmarks variables)
{
#define VALUE_OF(name) \
	word_at(target->memory, target->load_bias + variables.name)
	return (struct ruby_landmarks){ VALUE_OF(object_class),
					VALUE_OF(string_class),
					VALUE_OF(zero_division_error),
					VALUE_OF(standard_error),
					VALUE_OF(vm) };
#undef VALUE_OF
}

int ruby_take_census(const struct census_query *query, struct census *result,
		     struct problem *problem)
{
	struct ruby_census census = { .result = result };
	struct ruby_census_layout layout;
	struct ruby_landmarks landmarks;
	struct ruby_memory memory;

	memcpy(&layout, query->target.plan->census_layout, sizeof(layout));
	memory = (struct ruby_memory){ query->target.memory,
				       (int)layout.version };
	landmarks = read_landmarks(&query->target, layout.variables);
	if (!landmarks.zero_division_error)
		return FAIL(problem,
			    "its interpreter is not running; try again "
			    "once the program has started");
	census.page_bytes = learn_page_bytes(&memory, landmarks.object_class);
	if (!census.page_bytes ||
	    !ruby_learn_classes(&memory, &landmarks, &census.classes))
		return FAIL(
			problem,
			"its %s are not laid out as in CRuby 2.7 to 4.0 with "
			"the default collector, or are swapped out",
			census.page_bytes ? "classes" : "heap pages");
	result->scope =
		"These are the slots in use, without what they point "
		"to. Garbage counts until it is swept, so judge by OLD.";
	result->has_ages = true;
	heap_scan(query->heap, scan_pages, &census);
	number_map_free(&census.row_numbers);
	VECTOR_FREE(&census.rows);
	return 0;
}
