#include "binary/pointers.h"

#include <string.h>

#include "binary/values.h"

bool access_through_pointer(const struct routine *routine,
			    const struct instruction *instruction,
			    struct access *access, uint64_t *pointer)
{
	struct value place;

	if (!field_access(routine, instruction, access))
		return false;
	place = facts_at(routine, instruction).place;
	if (place.kind != VALUE_GLOBAL || place.size != sizeof(*pointer) ||
	    place.shift)
		return false;
	access->at = place.offset;
	*pointer = (uint64_t)place.source;
	return true;
}

static void find_words(const struct binary *binary,
		       const struct segment *segment, uint64_t word,
		       size_t limit, address_list *found)
{
	const uint8_t *bytes = binary->bytes + segment->offset;

	for (uint64_t at = -segment->address % sizeof(word);
	     at + sizeof(word) <= segment->size && found->count < limit;
	     at += sizeof(word))
		if (!memcmp(bytes + at, &word, sizeof(word)))
			VECTOR_PUSH(found, segment->address + at);
}

static void find_relocations(const struct binary *binary,
			     const struct relocation_table *table,
			     uint64_t address, size_t limit,
			     address_list *found)
{
	for (size_t i = 0; i < table->count && found->count < limit; i++) {
		const Elf64_Rela *relocation = &table->relocations[i];

		if (ELF64_R_TYPE(relocation->r_info) ==
			    binary->arch->relative_relocation &&
		    (uint64_t)relocation->r_addend == address &&
		    !address_list_has(found, relocation->r_offset))
			VECTOR_PUSH(found, relocation->r_offset);
	}
}

void pointers_to(struct binary *binary, uint64_t address, size_t limit,
		 address_list *found)
{
	VECTOR_FOREACH(segment, &binary->segments)
		if (segment->writable)
			find_words(binary, segment, address, limit, found);
	/* Some linkers leave the word 0. Asking for any slot loads the tables
	 * of relocations. */
	binary_slot(binary, 0);
	for (size_t i = 0; binary->arch && i < ARRAY_SIZE(binary->relocations);
	     i++)
		find_relocations(binary, &binary->relocations[i], address,
				 limit, found);
}
