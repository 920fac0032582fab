/* An ELF file as the loader sees it. Any user can run any file, so nothing in
 * it is trusted. Addresses are the file's own virtual addresses; 0 is none. */
#pragma once

#include <gelf.h>
#include <stdint.h>

#include "base/index.h"
#include "base/log.h"
#include "base/memory.h"

#define ARCHITECTURES "x86-64 or arm64"

typedef VECTOR(uint64_t) address_list;

struct segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* The part that is in the file. */
	bool executable;
	bool writable;
};

/* The code that one unwind record covers: a function, or a fragment that the
 * compiler split off one. */
struct function {
	uint64_t start;
	uint64_t end;
};

struct symbol_table {
	const Elf64_Sym *symbols;
	size_t count;
	const char *names;
	size_t names_size;
};

struct relocation_table {
	const Elf64_Rela *relocations;
	size_t count;
};

struct binary {
	const uint8_t *bytes;
	size_t size;
	Elf *elf;
	const struct arch *arch; /* NULL for one that gctrace cannot decode. */
	bool fixed_address;	 /* Not position-independent. */
	bool is_program;
	bool has_interpreter; /* A program that is linked dynamically. */
	VECTOR(struct segment) segments;
	uint64_t unwind_header;
	struct segment dynamic;

	/* The rest is filled on first use, by the module that needs it. */
	bool symbols_read;
	struct symbol_table exported;
	struct symbol_table local;
	struct relocation_table relocations[2];
	bool functions_read;
	VECTOR(struct function) functions;
	struct frame_states *frame_states;
	void *decoder;
	size_t decoded;	 /* Instructions, so that the work can be limited. */
	size_t analysed; /* The same for values.c. */
	struct index routines;
};

/* Borrows the bytes, which libelf wants writable but does not change. */
struct binary *binary_open(void *bytes, size_t size, struct problem *problem);
void binary_close(struct binary *binary);

/* The name of the file's architecture. NULL if gctrace does not know it. */
const char *binary_architecture(const struct binary *binary);
/* Whether the file is built for the machine that gctrace runs on. */
bool binary_is_native(const struct binary *binary);
uint8_t binary_min_instruction_bytes(const struct binary *binary);

const struct segment *binary_segment_at(const struct binary *binary,
					uint64_t address);
/* NULL unless all those bytes are in the file. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address,
			    uint64_t length);
bool binary_word(const struct binary *binary, uint64_t address, uint64_t *word);
/* The string at that address, or NULL if it has no end within 4 KiB. */
const char *binary_string(const struct binary *binary, uint64_t address);
/* The first place above `after` that holds the text, in 64 MiB of each
 * segment. Code is searched only where constants follow it, so there those are
 * the last 64 MiB; elsewhere, the first. */
uint64_t binary_find_text(const struct binary *binary, const char *text,
			  bool in_writable, uint64_t after);

/* NULL if there is none of that name. */
Elf_Scn *binary_section(const struct binary *binary, const char *name);
/* Part of the file as an array of libelf's type, or NULL. */
Elf_Data *binary_chunk(const struct binary *binary, uint64_t address,
		       uint64_t size, Elf_Type type);

bool address_list_has(const address_list *list, uint64_t address);
