/* Symbols, and what the loader will put in a slot of the GOT. */
#pragma once

#include "binary/binary.h"

/* The address of a symbol that the file defines, exported or not, or 0. */
uint64_t binary_symbol(struct binary *binary, const char *name);

/* Whether it leaves that symbol for another file to define. */
bool binary_imports(struct binary *binary, const char *name);

/* 0 if there is no such symbol. */
uint64_t binary_symbol_size(struct binary *binary, const char *name);

/* The address of the first symbol that starts so, or 0. Clones and split-off
 * parts, which have a dot in their names, are passed over. */
uint64_t binary_symbol_starting(struct binary *binary, const char *prefix);

/* Whether it defines a symbol that starts with one of these, which end in NULL.
 * It costs as much as one look-up. */
bool binary_has_symbol_prefix(struct binary *binary,
			      const char *const *prefixes);

/* Whether other files can reach the address by a name. */
bool binary_exports(struct binary *binary, uint64_t address);
/* Whether a relocation names the symbol at that address, as for the PLT. */
bool binary_links_to(struct binary *binary, uint64_t address);

struct reference {
	uint64_t address; /* 0 if it lies in another file, or is not known. */
	const char *name; /* NULL if it has none. */
};

/* What the word at that address will point to once the file is loaded. */
struct reference binary_slot(struct binary *binary, uint64_t slot);
/* The same without the name, and quicker. 0 if it is not in this file. */
uint64_t binary_pointer(struct binary *binary, uint64_t address);
