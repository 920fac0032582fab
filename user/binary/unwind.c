#include "binary/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

/* Bytes of the file that know their address. Reading past the end yields
 * zeroes and sets `failed`. */
struct cursor {
	const uint8_t *next;
	const uint8_t *end;
	uint64_t address;
	bool failed;
};

struct frame_table {
	Elf_Data *data;
	uint64_t address;
	const unsigned char *identity;
	/* The common entry that was read last. Most records share one. */
	Dwarf_Off common_offset;
	uint8_t encoding;
};

static uint64_t read_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (size > (size_t)(cursor->end - cursor->next)) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->next, size);
	cursor->next += size;
	cursor->address += size;
	return value;
}

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint64_t base =
		(encoding & 0x70) == DW_EH_PE_pcrel ? cursor->address : 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + read_unsigned(cursor, 8);
	case DW_EH_PE_udata4:
		return base + read_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return base + (uint64_t)(int32_t)read_unsigned(cursor, 4);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* The header is found by its program header, because BOLT renames sections.
 * Static programs often have only the section. */
static bool find_frame_table(const struct binary *binary,
			     struct frame_table *table)
{
	const uint8_t *header = binary_bytes(binary, binary->unwind_header, 12);
	Elf_Scn *section = header ? NULL : binary_section(binary, ".eh_frame");
	const struct segment *segment;
	GElf_Shdr section_header;

	if (header) {
		struct cursor cursor = { header + 4, header + 12,
					 binary->unwind_header + 4, false };

		table->address = read_pointer(&cursor, header[1]);
	} else if (section && gelf_getshdr(section, &section_header)) {
		table->address = section_header.sh_addr;
	}
	segment = binary_segment_at(binary, table->address);
	if (!segment)
		return false;
	table->data = binary_chunk(
		binary, table->address,
		segment->address + segment->size - table->address, ELF_T_BYTE);
	table->identity = binary->bytes;
	return table->data;
}

static bool read_common_entry(struct frame_table *table, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor cursor;
	bool has_augmentation;
	Dwarf_Off next;

	if (offset == table->common_offset)
		return true;
	if (dwarf_next_cfi(table->identity, table->data, true, offset, &next,
			   &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return false;
	cursor =
		(struct cursor){ entry.cie.augmentation_data,
				 entry.cie.initial_instructions_end, 0, false };
	has_augmentation = entry.cie.augmentation[0] == 'z';
	table->encoding = DW_EH_PE_absptr;
	if (cursor.next > cursor.end || (!cursor.next && has_augmentation))
		cursor.failed = true;
	for (const char *letter = entry.cie.augmentation;
	     has_augmentation && *letter && !cursor.failed; letter++) {
		if (*letter == 'R')
			table->encoding = (uint8_t)read_unsigned(&cursor, 1);
		else if (*letter == 'L')
			read_unsigned(&cursor, 1);
		else if (*letter == 'P')
			read_pointer(&cursor,
				     (uint8_t)read_unsigned(&cursor, 1));
	}
	table->common_offset = cursor.failed ? (Dwarf_Off)-1 : offset;
	return !cursor.failed;
}

static void add_function(struct binary *binary, const struct frame_table *table,
			 const Dwarf_FDE *record)
{
	uint64_t offset =
		(uint64_t)(record->start - (const uint8_t *)table->data->d_buf);
	struct cursor cursor = { record->start, record->end,
				 table->address + offset, false };
	struct function function;
	uint64_t length;

	if (record->end < record->start)
		return;
	function.start = read_pointer(&cursor, table->encoding);
	length = read_pointer(&cursor, table->encoding & 0x0f);
	function.end = function.start + length;
	if (cursor.failed || !length ||
	    !binary_bytes(binary, function.start, length) ||
	    !binary_segment_at(binary, function.start)->executable)
		return;
	VECTOR_PUSH(&binary->functions, function);
}

static int compare_starts(const void *one, const void *other)
{
	const struct function *first = one, *second = other;

	return (first->start > second->start) - (first->start < second->start);
}

/* Of two records that cover the same code, neither can be believed. */
static void drop_overlapping(struct binary *binary)
{
	struct function *functions = binary->functions.items;
	size_t count = binary->functions.count, kept = 0;
	uint64_t covered_until = 0;

	for (size_t i = 0; i < count; i++) {
		struct function function = functions[i];
		bool repeated = i + 1 < count &&
				functions[i + 1].start == function.start &&
				functions[i + 1].end == function.end;

		if (repeated)
			continue;
		if (function.start >= covered_until &&
		    (i + 1 == count || function.end <= functions[i + 1].start))
			functions[kept++] = function;
		if (function.end > covered_until)
			covered_until = function.end;
	}
	binary->functions.count = kept;
}

bool binary_has_unwind_table(const struct binary *binary)
{
	return binary->unwind_header || binary_section(binary, ".eh_frame");
}

void binary_read_functions(struct binary *binary)
{
	struct frame_table table = { .common_offset = (Dwarf_Off)-1 };
	Dwarf_Off offset = 0, next;
	Dwarf_CFI_Entry entry;

	if (binary->functions_read)
		return;
	binary->functions_read = true;
	if (!find_frame_table(binary, &table))
		return;
	while (!dwarf_next_cfi(table.identity, table.data, true, offset, &next,
			       &entry) &&
	       next > offset) {
		if (!dwarf_cfi_cie_p(&entry) &&
		    read_common_entry(&table, entry.fde.CIE_pointer))
			add_function(binary, &table, &entry.fde);
		offset = next;
	}
	VECTOR_SORT(&binary->functions, compare_starts);
	drop_overlapping(binary);
}

static int compare_with_range(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct function *function = element;

	return (address >= function->end) - (address < function->start);
}

const struct function *binary_function_at(struct binary *binary,
					  uint64_t address)
{
	binary_read_functions(binary);
	if (!binary->functions.count)
		return NULL;
	return bsearch(&address, binary->functions.items,
		       binary->functions.count, sizeof(struct function),
		       compare_with_range);
}
