#include "runtimes/go/table.h"

#include <string.h>

#include "base/text.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1
/* From 1.26 only the runtime's moduledata says where the code starts. */
#define FIRST_WITHOUT_TEXT 26
#define TEXT_IN_MODULE 0xb0

#define MAX_FUNCTIONS (1 << 24)
#define MAX_CANDIDATES 16
#define LARGEST_FUNCTION 65536

struct signature {
	uint32_t magic;
	uint8_t zeroes[2];
	uint8_t shortest_instruction;
	uint8_t pointer_size;
};

/* The runtime's pcHeader. Its tables are given as offsets from it. */
struct header {
	struct signature signature;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text;
	uint64_t names;
	uint64_t tables_of_lines[3];
	uint64_t entries;
};

struct entry {
	uint32_t start;
	uint32_t record; /* From the first entry. */
};

/* How the runtime's _func begins. */
struct record {
	uint32_t start;
	uint32_t name;
};

static bool copy_from(const struct binary *binary, uint64_t address, void *into,
		      size_t size)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);

	if (bytes)
		memcpy(into, bytes, size);
	return bytes;
}

static struct entry entry_number(const struct go_table *table, uint32_t number)
{
	struct entry entry = { 0 };

	copy_from(table->binary, table->entries + number * sizeof(entry),
		  &entry, sizeof(entry));
	return entry;
}

static const char *name_of(const struct go_table *table, uint32_t number)
{
	struct entry entry = entry_number(table, number);
	struct record record;

	if (!copy_from(table->binary, table->entries + entry.record, &record,
		       sizeof(record)) ||
	    record.start != entry.start)
		return NULL;
	return binary_string(table->binary, table->names + record.name);
}

static const struct routine *routine_of(const struct go_table *table,
					uint32_t number)
{
	uint32_t start = entry_number(table, number).start;
	uint32_t end = entry_number(table, number + 1).start;

	if (end <= start || end - start > LARGEST_FUNCTION)
		return NULL;
	return routine_between(table->binary, table->text + start,
			       table->text + end);
}

static bool find_number(const struct go_table *table, uint64_t address,
			uint32_t *number)
{
	uint32_t low = 0, high = table->count;

	while (low < high) {
		uint64_t start;

		*number = low + (high - low) / 2;
		start = table->text + entry_number(table, *number).start;
		if (start == address)
			return true;
		if (start < address)
			low = *number + 1;
		else
			high = *number;
	}
	return false;
}

const char *go_name_at(const struct go_table *table, uint64_t address)
{
	uint32_t number;

	return find_number(table, address, &number) ? name_of(table, number) :
						      NULL;
}

const struct routine *go_routine_at(const struct go_table *table,
				    uint64_t address)
{
	uint32_t number;

	return find_number(table, address, &number) ?
		       routine_of(table, number) :
		       NULL;
}

/* A function that has outgrown its stack calls for a larger one, and then jumps
 * to its own start. So the code itself says where that is, and where another
 * function is: a wrong text base agrees with neither. */
static bool restarts_at_its_entry(const struct go_table *table,
				  const struct routine *routine)
{
	const char *callee = NULL;

	VECTOR_FOREACH(instruction, &routine->code) {
		uint64_t target = direct_destination(instruction);

		if (!target)
			continue;
		if (instruction->flow == FLOW_CALL)
			callee = go_name_at(table, target);
		if (instruction->flow == FLOW_JUMP &&
		    target == routine->entry &&
		    same_string(callee, "runtime.morestack_noctxt"))
			return true;
	}
	return false;
}

/* The linker puts the runtime first, so little of a large table is read. */
const struct routine *go_routine_named(const struct go_table *table,
				       const char *name)
{
	for (uint32_t number = 0; number < table->count; number++) {
		const struct routine *routine;

		if (!same_string(name_of(table, number), name))
			continue;
		routine = routine_of(table, number);
		return routine && restarts_at_its_entry(table, routine) ?
			       routine :
			       NULL;
	}
	return NULL;
}

/* Of size 0 if there is none. */
static struct segment section_named(const struct binary *binary,
				    const char *name)
{
	Elf_Scn *section = binary_section(binary, name);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return (struct segment){ 0 };
	return (struct segment){ .address = header.sh_addr,
				 .size = header.sh_size };
}

static void find_headers_in(const struct binary *binary,
			    const struct segment *part,
			    const struct signature *signature,
			    address_list *found)
{
	const uint8_t *bytes = binary_bytes(binary, part->address, part->size);
	const uint64_t step = sizeof(*signature);

	for (uint64_t at = -part->address % step;
	     bytes && at + step <= part->size && found->count < MAX_CANDIDATES;
	     at += step)
		if (!memcmp(bytes + at, signature, sizeof(*signature)))
			VECTOR_PUSH(found, part->address + at);
}

/* An external linker may merge the table into a section of its own. */
static void find_headers(const struct binary *binary,
			 const struct signature *signature, address_list *found)
{
	struct segment part = section_named(binary, ".gopclntab");

	if (!part.size)
		part = section_named(binary, ".data.rel.ro.gopclntab");
	if (part.size)
		part.size = sizeof(*signature);
	else
		part = section_named(binary, ".data.rel.ro");
	if (part.size) {
		find_headers_in(binary, &part, signature, found);
		return;
	}
	VECTOR_FOREACH(segment, &binary->segments)
		find_headers_in(binary, segment, signature, found);
}

static uint64_t text_base(struct binary *binary, uint64_t header, int minor)
{
	uint64_t module;

	if (minor < FIRST_WITHOUT_TEXT)
		return binary_pointer(binary,
				      header + offsetof(struct header, text));
	module = section_named(binary, ".go.module").address;
	return binary_pointer(binary, module) == header ?
		       binary_pointer(binary, module + TEXT_IN_MODULE) :
		       0;
}

static int read_header(struct go_table *table, uint64_t address, int minor,
		       struct problem *problem)
{
	struct header header;

	if (!copy_from(table->binary, address, &header, sizeof(header)) ||
	    header.function_count > MAX_FUNCTIONS ||
	    !binary_bytes(table->binary, address, header.names) ||
	    !binary_bytes(table->binary, address, header.entries) ||
	    !binary_bytes(table->binary, address + header.entries,
			  (header.function_count + 1) * sizeof(struct entry)))
		return FAIL(problem, "its table of functions is damaged");
	table->count = (uint32_t)header.function_count;
	table->names = address + header.names;
	table->entries = address + header.entries;
	table->text = text_base(table->binary, address, minor);
	if (!table->text)
		return FAIL(problem, "it does not say where its code starts");
	if (!go_routine_named(table, "runtime.gcStart"))
		return FAIL(problem,
			    "its table of functions does not match its code");
	return 0;
}

/* A search may also find the table of a program that this one holds as data. */
int go_table_open(struct go_table *table, struct binary *binary, int minor,
		  struct problem *problem)
{
	const struct signature signature = {
		.magic = minor < 20 ? MAGIC_OF_1_18 : MAGIC_OF_1_20,
		.shortest_instruction = binary_min_instruction_bytes(binary),
		.pointer_size = sizeof(uint64_t),
	};
	address_list headers = { 0 };
	int result = FAIL(problem, "it has no table of functions in a layout "
				   "that gctrace knows");

	table->binary = binary;
	find_headers(binary, &signature, &headers);
	for (size_t i = 0; i < headers.count && result; i++)
		result = read_header(table, headers.items[i], minor, problem);
	VECTOR_FREE(&headers);
	return result;
}
