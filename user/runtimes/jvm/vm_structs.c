#include "runtimes/jvm/vm_structs.h"

#include <stdlib.h>
#include <string.h>

/* No page is smaller, so a block is readable if any byte of it is. */
#define BLOCK_BYTES 4096
#define KEPT_BLOCKS 256
/* HotSpot's tables have about a thousand rows, of 48 bytes. */
#define MAX_ROWS 8192
#define MAX_STRIDE 256
/* A look takes about a hundred blocks. A hostile table could scatter its names
 * so that each costs a read. */
#define MAX_BLOCK_READS 4096

enum field_column {
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_OFFSET,
	FIELD_ADDRESS
};
enum type_column {
	TYPE_NAME,
	TYPE_SIZE,
	TYPE_COLUMNS
};

struct row {
	uint64_t cells[VM_TABLE_COLUMNS];
};

/* Its rows are read as far as a search has needed them. */
struct table {
	const struct vm_table_symbols *symbols;
	int column_count;
	struct vm_table_symbols shape; /* The values of those variables. */
	bool has_ended;
	VECTOR(struct row) rows;
};

struct vm {
	const struct memory_reader *memory;
	uint64_t load_bias;
	struct table fields;
	struct table types;
	bool is_incomplete;
	int block_reads;
	uint64_t block_numbers[KEPT_BLOCKS]; /* 0 for an empty place. */
	uint8_t *blocks[KEPT_BLOCKS];
};

static bool find_table(struct binary *binary, const char *const *names,
		       int column_count, struct vm_table_symbols *table)
{
	table->rows = binary_symbol(binary, names[0]);
	table->stride = binary_symbol(binary, names[1]);
	for (int i = 0; i < column_count; i++) {
		table->columns[i] = binary_symbol(binary, names[2 + i]);
		if (!table->columns[i])
			return false;
	}
	return table->rows && table->stride;
}

bool vm_symbols_find(struct binary *binary, struct vm_symbols *symbols)
{
	static const char *const fields[] = {
		VM_STRUCTS_SYMBOL,
		"gHotSpotVMStructEntryArrayStride",
		"gHotSpotVMStructEntryTypeNameOffset",
		"gHotSpotVMStructEntryFieldNameOffset",
		"gHotSpotVMStructEntryOffsetOffset",
		"gHotSpotVMStructEntryAddressOffset",
	};
	static const char *const types[] = {
		"gHotSpotVMTypes",
		"gHotSpotVMTypeEntryArrayStride",
		"gHotSpotVMTypeEntryTypeNameOffset",
		"gHotSpotVMTypeEntrySizeOffset",
	};

	return find_table(binary, fields, VM_TABLE_COLUMNS, &symbols->fields) &&
	       find_table(binary, types, TYPE_COLUMNS, &symbols->types);
}

struct vm *vm_open(const struct vm_symbols *symbols,
		   const struct memory_reader *memory, uint64_t load_bias)
{
	struct vm *vm = xcalloc(1, sizeof(*vm));

	vm->memory = memory;
	vm->load_bias = load_bias;
	vm->fields.symbols = &symbols->fields;
	vm->fields.column_count = VM_TABLE_COLUMNS;
	vm->types.symbols = &symbols->types;
	vm->types.column_count = TYPE_COLUMNS;

	return vm;
}

void vm_close(struct vm *vm)
{
	VECTOR_FREE(&vm->fields.rows);
	VECTOR_FREE(&vm->types.rows);
	for (int i = 0; i < KEPT_BLOCKS; i++)
		free(vm->blocks[i]);
	free(vm);
}

bool vm_read(const struct vm *vm, uint64_t address, void *into, size_t size)
{
	return vm->memory->read(vm->memory, address, into, size);
}

bool vm_is_incomplete(const struct vm *vm)
{
	return vm->is_incomplete;
}

/* A copy of the target's bytes from that address to the end of its block, or
 * NULL. It lasts until the next call. Rows and names lie close together, so
 * this saves thousands of system calls in each look. */
static const uint8_t *kept_bytes(struct vm *vm, uint64_t address)
{
	uint64_t number = address / BLOCK_BYTES;
	size_t place = number % KEPT_BLOCKS;

	if (!number || vm->block_numbers[place] != number) {
		vm->block_numbers[place] = 0;
		if (!vm->blocks[place])
			vm->blocks[place] = xcalloc(1, BLOCK_BYTES);
		if (!number || vm->block_reads++ >= MAX_BLOCK_READS ||
		    !vm_read(vm, number * BLOCK_BYTES, vm->blocks[place],
			     BLOCK_BYTES)) {
			vm->is_incomplete = true;
			return NULL;
		}
		vm->block_numbers[place] = number;
	}
	return vm->blocks[place] + address % BLOCK_BYTES;
}

bool vm_text_is(struct vm *vm, uint64_t address, const char *text)
{
	for (;; address++, text++) {
		const uint8_t *byte = kept_bytes(vm, address);

		if (!byte || *byte != (uint8_t)*text)
			return false;
		if (!*text)
			return true;
	}
}

/* An aligned word lies within one block. */
static bool kept_word(struct vm *vm, uint64_t address, uint64_t *word)
{
	const uint8_t *bytes =
		address % sizeof(*word) ? NULL : kept_bytes(vm, address);

	if (bytes)
		memcpy(word, bytes, sizeof(*word));
	return bytes;
}

static bool read_shape(struct vm *vm, struct table *table)
{
	const struct vm_table_symbols *symbols = table->symbols;
	struct vm_table_symbols *shape = &table->shape;

	for (int i = 0; i < table->column_count; i++)
		if (!kept_word(vm, vm->load_bias + symbols->columns[i],
			       &shape->columns[i]) ||
		    shape->columns[i] >= MAX_STRIDE)
			return false;
	return kept_word(vm, vm->load_bias + symbols->rows, &shape->rows) &&
	       kept_word(vm, vm->load_bias + symbols->stride, &shape->stride) &&
	       shape->stride && shape->stride <= MAX_STRIDE;
}

static bool read_next_row(struct vm *vm, struct table *table, struct row *row)
{
	uint64_t start;

	if (table->rows.count >= MAX_ROWS ||
	    (!table->rows.count && !read_shape(vm, table)))
		return false;
	start = table->shape.rows + table->rows.count * table->shape.stride;
	for (int i = 0; i < table->column_count; i++)
		if (!kept_word(vm, start + table->shape.columns[i],
			       &row->cells[i]))
			return false;
	return true;
}

/* Ask for the rows in order. NULL after the last, as the next has no name. */
static const struct row *row_at(struct vm *vm, struct table *table,
				size_t number)
{
	if (number == table->rows.count && !table->has_ended) {
		struct row row = { 0 };
		bool was_read = read_next_row(vm, table, &row);

		vm->is_incomplete |= !was_read;
		table->has_ended = !was_read || !row.cells[0];
		if (!table->has_ended)
			VECTOR_PUSH(&table->rows, row);
	}
	return number < table->rows.count ? &table->rows.items[number] : NULL;
}

static const struct row *find_field(struct vm *vm, const char *type,
				    const char *field)
{
	const struct row *row;

	for (size_t i = 0; (row = row_at(vm, &vm->fields, i)); i++)
		if (vm_text_is(vm, row->cells[FIELD_TYPE], type) &&
		    vm_text_is(vm, row->cells[FIELD_NAME], field))
			return row;
	return NULL;
}

bool vm_field_offset(struct vm *vm, const char *type, const char *field,
		     uint64_t *offset)
{
	const struct row *row = find_field(vm, type, field);

	if (!row || row->cells[FIELD_ADDRESS])
		return false;
	*offset = row->cells[FIELD_OFFSET];
	return true;
}

bool vm_static_address(struct vm *vm, const char *type, const char *field,
		       uint64_t *address)
{
	const struct row *row = find_field(vm, type, field);

	*address = row ? row->cells[FIELD_ADDRESS] : 0;
	return *address;
}

bool vm_static_word(struct vm *vm, const char *type, const char *field,
		    uint64_t *word)
{
	uint64_t address;

	return vm_static_address(vm, type, field, &address) &&
	       vm_read(vm, address, word, sizeof(*word));
}

bool vm_type_size(struct vm *vm, const char *type, uint64_t *size)
{
	const struct row *row;

	for (size_t i = 0; (row = row_at(vm, &vm->types, i)); i++)
		if (vm_text_is(vm, row->cells[TYPE_NAME], type)) {
			*size = row->cells[TYPE_SIZE];
			return true;
		}
	return false;
}
