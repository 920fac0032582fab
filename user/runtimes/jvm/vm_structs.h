/* Reads the tables in which a running HotSpot describes its own C++ types for
 * debuggers. They are exported, so stripping leaves them. Parts of them are
 * filled in as the library loads, so they are read from the process and not
 * from the file. Nothing in them is trusted. */
#pragma once

#include "runtimes/own_count.h"

#define VM_STRUCTS_SYMBOL "gHotSpotVMStructs"
#define VM_TABLE_COLUMNS 4

/* The addresses of the exported variables that say where a table is, how long
 * a row is, and where in a row each column is. */
struct vm_table_symbols {
	uint64_t rows;
	uint64_t stride;
	uint64_t columns[VM_TABLE_COLUMNS];
};

/* Plain data, to be kept in a plan. The addresses are the file's. */
struct vm_symbols {
	struct vm_table_symbols fields;
	struct vm_table_symbols types;
};

/* Returns false if the file lacks one. */
bool vm_symbols_find(struct binary *binary, struct vm_symbols *symbols);

/* One look at a process. It keeps what it has read of the tables and of their
 * names, so close it when the look is over. */
struct vm;

/* Borrows the symbols and the reader. */
struct vm *vm_open(const struct vm_symbols *symbols,
		   const struct memory_reader *memory, uint64_t load_bias);
void vm_close(struct vm *vm);

/* Reads from the process afresh. */
bool vm_read(const struct vm *vm, uint64_t address, void *into, size_t size);
/* Whether the constant string at that address is the text. */
bool vm_text_is(struct vm *vm, uint64_t address, const char *text);
/* Whether a table or a string could not be read. If so, a name that was not
 * found may yet exist. */
bool vm_is_incomplete(const struct vm *vm);

/* Each of these returns false if this release lacks the name, if the library
 * has not finished loading, or if a read fails. */

bool vm_field_offset(struct vm *vm, const char *type, const char *field,
		     uint64_t *offset);
bool vm_static_address(struct vm *vm, const char *type, const char *field,
		       uint64_t *address);
/* The value of a static field of 8 bytes, such as a pointer. */
bool vm_static_word(struct vm *vm, const char *type, const char *field,
		    uint64_t *word);
bool vm_type_size(struct vm *vm, const char *type, uint64_t *size);
