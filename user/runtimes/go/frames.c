/* The daemon reads a copy of the program's table of functions. Any of it may be
 * false, so every read is checked against the copy's bounds. */
#include "runtimes/go/frames.h"

#include <stdio.h>
#include <sys/param.h>

#include "binary/pointers.h"

#define MAGIC_OF_1_18 0xfffffff0
/* In the table's header. */
#define HEADER_COUNT 8
#define HEADER_NAMES 32
#define HEADER_UNITS 40
#define HEADER_FILES 48
#define HEADER_VALUES 56
#define HEADER_ENTRIES 64
#define HEADER_STEP 6

/* In a function's record. */
#define RECORD_NAME 4
#define RECORD_FILES 20
#define RECORD_LINES 24
#define RECORD_TABLE_COUNT 28
#define RECORD_UNIT 32
#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3

#define MAX_INLINED 64
#define LONGEST_NAME 1024
#define MAX_VALUE_BYTES (1 << 20)
/* The runtime's moduledata points to the functions' data from among these. */
#define FIRST_MODULE_WORD 32
#define LAST_MODULE_WORD 56
#define MAX_MODULES 16

/* Offsets in the copy, but for `text`. */
struct go_symbols {
	uint64_t header;
	uint64_t function_data; /* One more than it; 0 if it was not found. */
	uint64_t text;
};

struct copy {
	const uint8_t *bytes;
	uint64_t size;
	struct go_symbols at;
};

static uint64_t number_at(const struct copy *copy, uint64_t offset,
			  size_t width)
{
	uint64_t number = 0;

	if (offset < copy->size && width <= copy->size - offset)
		memcpy(&number, copy->bytes + offset, width);
	return number;
}

static uint32_t word_in(const struct copy *copy, uint64_t offset)
{
	return (uint32_t)number_at(copy, offset, sizeof(uint32_t));
}

static uint64_t part(const struct copy *copy, uint64_t field)
{
	return copy->at.header +
	       number_at(copy, copy->at.header + field, sizeof(uint64_t));
}

/* Each name follows the NUL of the one before it. */
static const char *name_in(const struct copy *copy, uint64_t field,
			   uint32_t offset)
{
	uint64_t at = part(copy, field) + offset;

	if (at >= copy->size || (offset && number_at(copy, at - 1, 1)) ||
	    !copy->bytes[at] ||
	    !memchr(copy->bytes + at, '\0', MIN(copy->size - at, LONGEST_NAME)))
		return NULL;
	return (const char *)copy->bytes + at;
}

static bool is_of_1_19(const struct copy *copy)
{
	return word_in(copy, copy->at.header) == MAGIC_OF_1_18;
}

/* The record of the function at that offset in the code, or 0. */
static uint64_t find_record(const struct copy *copy, uint64_t pc)
{
	uint64_t entries = part(copy, HEADER_ENTRIES), low = 0;
	uint64_t high = word_in(copy, copy->at.header + HEADER_COUNT);

	if (pc >= word_in(copy, entries + 8 * high))
		return 0;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (word_in(copy, entries + 8 * middle) <= pc)
			low = middle;
		else
			high = middle;
	}
	return entries + word_in(copy, entries + 8 * low + 4);
}

static uint32_t read_varint(const struct copy *copy, uint64_t *at)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(copy, (*at)++, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* A table holds pairs: a change of the value, and the code that then has it.
 * Returns -1 where it has none. */
static int32_t value_for(const struct copy *copy, uint64_t record,
			 uint32_t table, uint64_t pc)
{
	uint64_t start = part(copy, HEADER_VALUES) + table, at = start;
	uint64_t step = number_at(copy, copy->at.header + HEADER_STEP, 1);
	uint64_t end = word_in(copy, record);
	uint32_t value = UINT32_MAX;

	while (table && at - start < MAX_VALUE_BYTES) {
		bool is_first = at == start;
		uint32_t change = read_varint(copy, &at);

		if (!change && !is_first)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += read_varint(copy, &at) * step;
		if (pc < end)
			return (int32_t)value;
	}
	return -1;
}

/* The record is followed by its tables, and then by its data. */
static uint64_t tables_of(const struct copy *copy, uint64_t record)
{
	return record + (is_of_1_19(copy) ? 40 : 44);
}

struct inlined {
	uint32_t name;
	uint32_t call; /* From the outer function's start. */
};

static bool read_inlined(const struct copy *copy, uint64_t record,
			 int32_t index, struct inlined *inlined)
{
	uint64_t tables = tables_of(copy, record);
	uint64_t count = word_in(copy, record + RECORD_TABLE_COUNT);
	uint64_t tree = copy->at.function_data - 1 +
			word_in(copy, tables + 4 * (count + DATA_OF_INLINING));
	uint64_t at = tree + (is_of_1_19(copy) ? 20 * (uint64_t)index + 12 :
						 16 * (uint64_t)index + 4);

	*inlined = (struct inlined){ word_in(copy, at), word_in(copy, at + 4) };
	return copy->at.function_data && index >= 0;
}

static int32_t inlined_at(const struct copy *copy, uint64_t record, uint64_t pc)
{
	return word_in(copy, record + RECORD_TABLE_COUNT) > TABLE_OF_INLINING ?
		       value_for(
			       copy, record,
			       word_in(copy, tables_of(copy, record) +
						     sizeof(uint32_t) *
							     TABLE_OF_INLINING),
			       pc) :
		       -1;
}

static bool add_frame(const struct copy *copy, uint64_t record, uint64_t pc,
		      uint32_t name, struct text *names)
{
	uint32_t unit =
		word_in(copy, record + RECORD_UNIT) +
		(uint32_t)value_for(copy, record,
				    word_in(copy, record + RECORD_FILES), pc);
	const char *function = name_in(copy, HEADER_NAMES, name);
	const char *file = name_in(
		copy, HEADER_FILES,
		word_in(copy, part(copy, HEADER_UNITS) + sizeof(unit) * unit));

	if (!function || !file)
		return false;
	/* Go's own tracebacks hide these too. */
	if (!strcmp(file, "<autogenerated>") ||
	    !strcmp(function, "runtime.goexit"))
		return true;
	text_addf(names, "%s:%d in %s", file,
		  value_for(copy, record, word_in(copy, record + RECORD_LINES),
			    pc),
		  function);
	text_add_char(names, '\0');
	return true;
}

/* A frame is a return address, which lies just after its call. */
bool go_name_frame(const struct frame_query *query, struct text *names)
{
	struct copy copy = { .bytes = query->symbols,
			     .size = query->plan->symbols.size };
	struct inlined inlined;
	uint64_t pc, record;

	memcpy(&copy.at, query->plan->symbols.layout, sizeof(copy.at));
	pc = query->frame.code - query->load_bias - copy.at.text - 1;
	record = copy.bytes ? find_record(&copy, pc) : 0;
	if (!record)
		return false;
	for (int i = 0; i < MAX_INLINED &&
			read_inlined(&copy, record,
				     inlined_at(&copy, record, pc), &inlined);
	     i++) {
		if (!add_frame(&copy, record, pc, inlined.name, names))
			return false;
		pc = word_in(&copy, record) + (uint64_t)inlined.call;
	}
	return add_frame(&copy, record, pc,
			 word_in(&copy, record + RECORD_NAME), names);
}

/* gcStart has many calls inlined. The right data gives a name to each. */
static bool names_what_is_inlined(const struct copy *copy, uint64_t start,
				  uint32_t size)
{
	uint64_t record = find_record(copy, start);
	struct inlined inlined;
	int named = 0;

	for (uint64_t pc = start; pc < start + size; pc += 16) {
		if (!read_inlined(copy, record, inlined_at(copy, record, pc),
				  &inlined))
			continue;
		if (!inlined.name || inlined.call >= size ||
		    !name_in(copy, HEADER_NAMES, inlined.name))
			return false;
		named++;
	}
	return named;
}

static uint64_t offset_of(const struct binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment_at(binary, address);

	return segment ? address - segment->address + segment->offset : 0;
}

static void find_function_data(const struct go_table *table, struct copy *file)
{
	address_list modules = { 0 };
	uint64_t start;
	uint32_t size;

	if (!go_runtime_function(table, "gcStart", &start, &size))
		return;
	pointers_to(table->binary, table->header, MAX_MODULES, &modules);
	for (size_t i = 0; i < modules.count && !file->at.function_data; i++) {
		for (uint64_t word = FIRST_MODULE_WORD;
		     word < LAST_MODULE_WORD && !file->at.function_data;
		     word++) {
			uint64_t data = binary_pointer(
				table->binary,
				modules.items[i] + word * sizeof(uint64_t));

			file->at.function_data =
				offset_of(table->binary, data) + 1;
			if (file->at.function_data == 1 ||
			    !names_what_is_inlined(file, start - table->text,
						   size))
				file->at.function_data = 0;
		}
	}
	VECTOR_FREE(&modules);
}

/* The copy runs from the table or the functions' data, whichever comes first,
 * to the end of the segment that holds the last. */
void go_plan_frames(const struct go_table *table, struct plan *plan)
{
	const struct binary *binary = table->binary;
	struct copy file = { binary->bytes,
			     binary->size,
			     { offset_of(binary, table->header), 0,
			       table->text } };
	uint64_t first, last, end = 0;

	find_function_data(table, &file);
	first = last = file.at.header;
	if (file.at.function_data) {
		first = MIN(first, file.at.function_data - 1);
		last = MAX(last, file.at.function_data - 1);
	}
	VECTOR_FOREACH(segment, &binary->segments)
		if (last - segment->offset < segment->size)
			end = segment->offset + segment->size;
	if (end <= first || end - first > MAX_SYMBOL_BYTES)
		return;
	file.at.header -= first;
	file.at.function_data -= file.at.function_data ? first : 0;
	plan->symbols.offset = first;
	plan->symbols.size = end - first;
	COPY_INTO_PLAN(plan->symbols.layout, file.at);
}

static const char *function_of(const char *frame)
{
	const char *in = strstr(frame, " in ");

	return in ? in + strlen(" in ") : "";
}

bool go_is_runtime_frame(const char *frame)
{
	return !strncmp(function_of(frame), "runtime.", strlen("runtime."));
}

/* Paths differ by how a program was built, so this goes by the package. */
bool go_is_standard_frame(const char *frame)
{
	static const char roots[] =
		" archive bufio bytes cmp compress container context crypto "
		"database debug embed encoding errors expvar flag fmt go hash "
		"html image index internal io iter log maps math mime net os "
		"path plugin reflect regexp runtime slices sort strconv "
		"strings sync syscall testing text time unicode unique vendor "
		"weak ";
	const char *function = function_of(frame);
	size_t length = strcspn(function, "./");
	const char *slash = strchr(function, '/');
	char word[32];

	/* A dot before the first slash is a host's, as in go.etcd.io/bbolt. */
	if (slash && slash > function + length &&
	    !memchr(function, '[', (size_t)(slash - function)))
		return false;
	snprintf(word, sizeof(word), " %.*s ", (int)MIN(length, 24), function);
	return strstr(roots, word);
}
