#include "runtimes/jvm/flags.h"

#include <stdlib.h>
#include <string.h>

/* HotSpot has about 1,300 flags, in rows of 24 to 48 bytes. */
#define MAX_FLAGS 8192
#define MAX_STRIDE 128

static bool holds_a_word(const struct vm_flags *flags, uint64_t offset)
{
	return offset < flags->stride &&
	       flags->stride - offset >= sizeof(uint64_t);
}

static bool read_shape(struct vm *vm, const char *type, struct vm_flags *flags,
		       uint64_t *table)
{
	return vm_static_word(vm, type, "flags", table) &&
	       vm_static_word(vm, type, "numFlags", &flags->count) &&
	       vm_field_offset(vm, type, "_name", &flags->name_offset) &&
	       vm_field_offset(vm, type, "_addr", &flags->address_offset) &&
	       vm_type_size(vm, type, &flags->stride) && flags->count &&
	       flags->count <= MAX_FLAGS && flags->stride <= MAX_STRIDE &&
	       holds_a_word(flags, flags->name_offset) &&
	       holds_a_word(flags, flags->address_offset);
}

bool vm_flags_read(struct vm *vm, struct vm_flags *flags)
{
	uint64_t table;

	*flags = (struct vm_flags){ .vm = vm };
	/* The type was renamed in 11. */
	if (!read_shape(vm, "JVMFlag", flags, &table) &&
	    !read_shape(vm, "Flag", flags, &table))
		return false;
	flags->rows = xcalloc(flags->count, flags->stride);
	if (vm_read(vm, table, flags->rows, flags->count * flags->stride))
		return true;
	vm_flags_free(flags);
	return false;
}

void vm_flags_free(struct vm_flags *flags)
{
	free(flags->rows);
	*flags = (struct vm_flags){ 0 };
}

static uint64_t cell(const struct vm_flags *flags, uint64_t row,
		     uint64_t offset)
{
	uint64_t word;

	memcpy(&word, flags->rows + row * flags->stride + offset, sizeof(word));
	return word;
}

static uint64_t value_of(struct vm_flags *flags, const char *name, size_t width)
{
	uint64_t value = 0;

	for (uint64_t row = 0; row < flags->count; row++) {
		uint64_t text = cell(flags, row, flags->name_offset);

		/* The count includes a last row that has no name. */
		if (!text || !vm_text_is(flags->vm, text, name))
			continue;
		flags->has_failed |= !vm_read(
			flags->vm, cell(flags, row, flags->address_offset),
			&value, width);
		return value;
	}
	flags->has_failed |= vm_is_incomplete(flags->vm);
	return 0;
}

bool vm_flag_is_on(struct vm_flags *flags, const char *name)
{
	return value_of(flags, name, sizeof(bool));
}

uint64_t vm_flag_number(struct vm_flags *flags, const char *name)
{
	return value_of(flags, name, sizeof(uint64_t));
}
