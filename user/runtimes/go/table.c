#include "runtimes/go/table.h"

#include <string.h>

#include "base/text.h"
#include "binary/pointers.h"

/* A table's first word. A later release may count on from 1.18's, as 1.20 did
 * without changing anything that is read here. */
#define MAGIC_OF_1_2 0xfffffffb
#define MAGIC_OF_1_16 0xfffffffa
#define MAGIC_OF_1_18 0xfffffff0
#define NEW_IN_1_19 "runtime.(*gcCPULimiterState).startGCTransition"
#define PACKAGE "runtime."
#define TOO_OLD "it is older than 1.19"

/* The part of the runtime's moduledata that holds the start of the code. */
#define MODULE_WORDS 48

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
static bool find_name(const struct go_table *table, const char *name,
		      uint32_t *number)
{
	for (*number = 0; *number < table->count; ++*number)
		if (same_string(name_of(table, *number), name))
			return true;
	return false;
}

static const struct routine *checked_routine(const struct go_table *table,
					     uint32_t number)
{
	const struct routine *routine = routine_of(table, number);

	return routine && restarts_at_its_entry(table, routine) ? routine :
								  NULL;
}

const struct routine *go_routine_named(const struct go_table *table,
				       const char *name)
{
	uint32_t number;

	return find_name(table, name, &number) ?
		       checked_routine(table, number) :
		       NULL;
}

const struct routine *go_unchecked_routine(const struct go_table *table,
					   const char *name)
{
	uint32_t number;

	return find_name(table, name, &number) ? routine_of(table, number) :
						 NULL;
}

static const char *without_package(const char *name)
{
	return name && !strncmp(name, PACKAGE, strlen(PACKAGE)) ?
		       name + strlen(PACKAGE) :
		       name;
}

bool go_runtime_function(const struct go_table *table, const char *name,
			 uint64_t *start, uint32_t *size)
{
	for (uint32_t number = 0; number < table->count; number++) {
		uint32_t offset;

		if (!same_string(without_package(name_of(table, number)), name))
			continue;
		offset = entry_number(table, number).start;
		*start = table->text + offset;
		*size = entry_number(table, number + 1).start - offset;
		return *size && *size <= LARGEST_FUNCTION;
	}
	return false;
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

static bool is_signature(const struct binary *binary, const uint8_t *bytes)
{
	struct signature signature;

	memcpy(&signature, bytes, sizeof(signature));
	return signature.magic >= MAGIC_OF_1_18 &&
	       signature.magic <= MAGIC_OF_1_2 && !signature.zeroes[0] &&
	       !signature.zeroes[1] &&
	       signature.pointer_size == sizeof(uint64_t) &&
	       signature.shortest_instruction ==
		       binary_min_instruction_bytes(binary);
}

static void find_headers_in(const struct binary *binary,
			    const struct segment *part, address_list *found)
{
	const uint8_t *bytes = binary_bytes(binary, part->address, part->size);
	const uint64_t step = sizeof(struct signature);

	for (uint64_t at = -part->address % step;
	     bytes && at + step <= part->size && found->count < MAX_CANDIDATES;
	     at += step)
		if (is_signature(binary, bytes + at))
			VECTOR_PUSH(found, part->address + at);
}

/* An external linker may merge the table into a section of its own. */
static void find_headers(const struct binary *binary, address_list *found)
{
	struct segment part = section_named(binary, ".gopclntab");

	if (!part.size)
		part = section_named(binary, ".data.rel.ro.gopclntab");
	if (part.size) {
		part.size = sizeof(struct signature);
		find_headers_in(binary, &part, found);
		return;
	}
	part = section_named(binary, ".data.rel.ro");
	find_headers_in(binary, &part, found);
	if (!found->count)
		VECTOR_FOREACH(segment, &binary->segments)
			find_headers_in(binary, segment, found);
}

/* Sets the table's text base, and says whether the code bears it out. */
static bool try_text(struct go_table *table, uint64_t text, uint32_t witness)
{
	const struct segment *segment = binary_segment_at(table->binary, text);

	table->text = text;
	return segment && segment->executable &&
	       checked_routine(table, witness);
}

/* The fields of moduledata move from release to release, so each is tried. */
static bool try_module(struct go_table *table, uint64_t module,
		       uint32_t witness)
{
	for (uint64_t i = 0; i < MODULE_WORDS; i++)
		if (try_text(table,
			     binary_pointer(table->binary,
					    module + i * sizeof(uint64_t)),
			     witness))
			return true;
	return false;
}

/* From 1.26 only the runtime's moduledata says where the code starts. That
 * begins with a pointer to the table's header. */
static bool find_text(struct go_table *table, uint64_t header, uint32_t witness)
{
	struct binary *binary = table->binary;
	uint64_t text =
		binary_pointer(binary, header + offsetof(struct header, text));
	uint64_t module = section_named(binary, ".go.module").address;
	address_list modules = { 0 };
	bool found = false;

	if (text)
		return try_text(table, text, witness);
	if (module)
		return try_module(table, module, witness);
	pointers_to(binary, header, MAX_CANDIDATES, &modules);
	for (size_t i = 0; i < modules.count && !found; i++)
		found = try_module(table, modules.items[i], witness);
	VECTOR_FREE(&modules);
	return found;
}

static bool lies_in_file(const struct binary *binary, uint64_t address,
			 const struct header *header)
{
	return header->function_count <= MAX_FUNCTIONS &&
	       binary_bytes(binary, address, header->names) &&
	       binary_bytes(binary, address, header->entries) &&
	       binary_bytes(binary, address + header->entries,
			    (header->function_count + 1) *
				    sizeof(struct entry));
}

static int read_header(struct go_table *table, uint64_t address,
		       struct problem *problem)
{
	struct header header = { 0 };
	uint32_t number;

	copy_from(table->binary, address, &header, sizeof(header));
	if (header.signature.magic >= MAGIC_OF_1_16)
		return FAIL(problem, TOO_OLD);
	if (!header.signature.magic ||
	    !lies_in_file(table->binary, address, &header))
		return FAIL(problem, "its table of functions is damaged");
	table->header = address;
	table->count = (uint32_t)header.function_count;
	table->names = address + header.names;
	table->entries = address + header.entries;
	if (!find_name(table, "runtime.gcStart", &number) ||
	    !find_text(table, address, number))
		return FAIL(problem,
			    "its table of functions does not match its code");
	/* 1.18 has the same table as 1.19, but does not pass the trigger on. */
	if (header.signature.magic == MAGIC_OF_1_18 &&
	    !find_name(table, NEW_IN_1_19, &number))
		return FAIL(problem, TOO_OLD);
	return 0;
}

/* A search may also find the table of a program that this one holds as data. */
int go_table_open(struct go_table *table, struct binary *binary,
		  struct problem *problem)
{
	address_list headers = { 0 };
	int result = FAIL(problem, "it has no table of functions in a layout "
				   "that gctrace knows");

	table->binary = binary;
	find_headers(binary, &headers);
	for (size_t i = 0; i < headers.count && result; i++)
		result = read_header(table, headers.items[i], problem);
	VECTOR_FREE(&headers);
	return result;
}
