#include "binary/symbols.h"

#include <string.h>

#include "binary/arch/arch.h"

static uint64_t dynamic_entry(const Elf_Data *dynamic, int64_t tag)
{
	const Elf64_Dyn *entries = dynamic->d_buf;

	for (size_t i = 0; i < dynamic->d_size / sizeof(*entries) &&
			   entries[i].d_tag != DT_NULL;
	     i++)
		if (entries[i].d_tag == tag)
			return entries[i].d_un.d_val;
	return 0;
}

static struct symbol_table table_of(const Elf_Data *symbols,
				    const Elf_Data *names)
{
	if (!symbols || !names || !symbols->d_buf || !names->d_buf ||
	    !names->d_size || (uintptr_t)symbols->d_buf % sizeof(uint64_t) ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ symbols->d_buf,
				      symbols->d_size / sizeof(Elf64_Sym),
				      names->d_buf, names->d_size };
}

static struct symbol_table table_in_section(const struct binary *binary,
					    const char *name)
{
	Elf_Scn *section = binary_section(binary, name);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return (struct symbol_table){ 0 };
	return table_of(
		elf_getdata(section, NULL),
		elf_getdata(elf_getscn(binary->elf, header.sh_link), NULL));
}

/* For a file without section headers. Nothing states the table's length, but
 * another of the loader's tables starts where it ends. */
static struct symbol_table table_for_loader(const struct binary *binary,
					    const Elf_Data *dynamic)
{
	static const int64_t neighbours[] = { DT_STRTAB, DT_VERSYM, DT_GNU_HASH,
					      DT_HASH, DT_RELA };
	uint64_t start = dynamic_entry(dynamic, DT_SYMTAB), end = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		uint64_t other = dynamic_entry(dynamic, neighbours[i]);

		if (other > start && other < end)
			end = other;
	}
	return table_of(binary_chunk(binary, start, end - start, ELF_T_SYM),
			binary_chunk(binary, dynamic_entry(dynamic, DT_STRTAB),
				     dynamic_entry(dynamic, DT_STRSZ),
				     ELF_T_BYTE));
}

static struct relocation_table relocations_at(const struct binary *binary,
					      const Elf_Data *dynamic,
					      int64_t start_tag,
					      int64_t size_tag)
{
	const Elf_Data *data =
		binary_chunk(binary, dynamic_entry(dynamic, start_tag),
			     dynamic_entry(dynamic, size_tag), ELF_T_RELA);

	if (!data)
		return (struct relocation_table){ 0 };
	return (struct relocation_table){ data->d_buf,
					  data->d_size / sizeof(Elf64_Rela) };
}

static void read_symbols(struct binary *binary)
{
	const Elf_Data *dynamic;

	if (binary->symbols_read)
		return;
	binary->symbols_read = true;
	binary->local = table_in_section(binary, ".symtab");
	binary->exported = table_in_section(binary, ".dynsym");
	dynamic = binary_chunk(binary, binary->dynamic.address,
			       binary->dynamic.size, ELF_T_DYN);
	if (!dynamic)
		return;
	if (!binary->exported.count)
		binary->exported = table_for_loader(binary, dynamic);
	binary->relocations[0] =
		relocations_at(binary, dynamic, DT_JMPREL, DT_PLTRELSZ);
	binary->relocations[1] =
		relocations_at(binary, dynamic, DT_RELA, DT_RELASZ);
}

static struct reference reference_to(const struct symbol_table *table,
				     size_t number)
{
	const Elf64_Sym *symbol = &table->symbols[number];

	return (struct reference){
		symbol->st_shndx == SHN_UNDEF ? 0 : symbol->st_value,
		symbol->st_name < table->names_size ?
			table->names + symbol->st_name :
			NULL,
	};
}

static const Elf64_Sym *look_up_in(const struct symbol_table *table,
				   const char *name)
{
	for (size_t i = 0; i < table->count; i++) {
		struct reference symbol = reference_to(table, i);

		if (symbol.address && symbol.name && !strcmp(symbol.name, name))
			return &table->symbols[i];
	}
	return NULL;
}

static Elf64_Sym look_up(struct binary *binary, const char *name)
{
	const Elf64_Sym *symbol;

	read_symbols(binary);
	symbol = look_up_in(&binary->exported, name);
	if (!symbol)
		symbol = look_up_in(&binary->local, name);
	return symbol ? *symbol : (Elf64_Sym){ 0 };
}

uint64_t binary_symbol(struct binary *binary, const char *name)
{
	return look_up(binary, name).st_value;
}

bool binary_imports(struct binary *binary, const char *name)
{
	read_symbols(binary);
	for (size_t i = 0; i < binary->exported.count; i++) {
		struct reference symbol = reference_to(&binary->exported, i);

		if (!symbol.address && symbol.name &&
		    !strcmp(symbol.name, name))
			return true;
	}
	return false;
}

uint64_t binary_symbol_size(struct binary *binary, const char *name)
{
	return look_up(binary, name).st_size;
}

static uint64_t first_starting_in(const struct symbol_table *table,
				  const char *prefix)
{
	size_t length = strlen(prefix);

	for (size_t i = 0; i < table->count; i++) {
		struct reference symbol = reference_to(table, i);

		if (symbol.address && symbol.name &&
		    !strncmp(symbol.name, prefix, length) &&
		    !strchr(symbol.name, '.'))
			return symbol.address;
	}
	return 0;
}

uint64_t binary_symbol_starting(struct binary *binary, const char *prefix)
{
	uint64_t address;

	read_symbols(binary);
	address = first_starting_in(&binary->exported, prefix);
	return address ? address : first_starting_in(&binary->local, prefix);
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*name == **prefixes &&
		    !strncmp(name, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

static bool has_prefix_in(const struct symbol_table *table,
			  const char *const *prefixes)
{
	for (size_t i = 0; i < table->count; i++) {
		struct reference symbol = reference_to(table, i);

		if (symbol.address && symbol.name &&
		    starts_with_any(symbol.name, prefixes))
			return true;
	}
	return false;
}

bool binary_has_symbol_prefix(struct binary *binary,
			      const char *const *prefixes)
{
	read_symbols(binary);
	return has_prefix_in(&binary->exported, prefixes) ||
	       has_prefix_in(&binary->local, prefixes);
}

bool binary_exports(struct binary *binary, uint64_t address)
{
	read_symbols(binary);
	for (size_t i = 0; i < binary->exported.count; i++)
		if (reference_to(&binary->exported, i).address == address)
			return true;
	return false;
}

static bool names_address(const struct binary *binary,
			  const struct relocation_table *table,
			  uint64_t address)
{
	for (size_t i = 0; i < table->count; i++) {
		size_t symbol = ELF64_R_SYM(table->relocations[i].r_info);

		if (symbol && symbol < binary->exported.count &&
		    reference_to(&binary->exported, symbol).address == address)
			return true;
	}
	return false;
}

bool binary_links_to(struct binary *binary, uint64_t address)
{
	read_symbols(binary);
	return names_address(binary, &binary->relocations[0], address) ||
	       names_address(binary, &binary->relocations[1], address);
}

static const Elf64_Rela *relocation_of(const struct binary *binary,
				       uint64_t slot)
{
	for (size_t table = 0; table < ARRAY_SIZE(binary->relocations);
	     table++) {
		const Elf64_Rela *relocations =
			binary->relocations[table].relocations;

		/* Linkers put those that name a symbol last. */
		for (size_t i = binary->relocations[table].count; i > 0; i--)
			if (relocations[i - 1].r_offset == slot)
				return &relocations[i - 1];
	}
	return NULL;
}

struct reference binary_slot(struct binary *binary, uint64_t slot)
{
	struct reference reference = { 0 };
	const Elf64_Rela *relocation;
	size_t symbol;

	read_symbols(binary);
	relocation = relocation_of(binary, slot);
	if (!relocation) {
		binary_word(binary, slot, &reference.address);
		return reference;
	}
	symbol = ELF64_R_SYM(relocation->r_info);
	if (binary->arch && ELF64_R_TYPE(relocation->r_info) ==
				    binary->arch->relative_relocation)
		reference.address = (uint64_t)relocation->r_addend;
	else if (symbol && symbol < binary->exported.count)
		reference = reference_to(&binary->exported, symbol);
	return reference;
}

/* Relocations are slow to search, and only some linkers leave the word 0. */
uint64_t binary_pointer(struct binary *binary, uint64_t address)
{
	uint64_t word = 0;

	if (!binary_word(binary, address, &word) || word)
		return word;
	return binary_slot(binary, address).address;
}
