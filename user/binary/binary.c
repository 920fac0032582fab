#include "binary/binary.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "binary/arch/arch.h"
#include "binary/frame_state.h"
#include "binary/routine.h"

#ifdef __aarch64__
#define HOST_ARCH arm64_arch
#else
#define HOST_ARCH x86_64_arch
#endif

#define MAX_SEGMENTS 256
#define LONGEST_STRING 4096
#define MAX_BYTES_SEARCHED ((uint64_t)(64 * MIB))

static void add_program_header(struct binary *binary, const Elf64_Phdr *header)
{
	struct segment segment = {
		.address = header->p_vaddr,
		.offset = header->p_offset,
		.size = header->p_filesz,
		.executable = header->p_flags & PF_X,
		.writable = header->p_flags & PF_W,
	};

	if (header->p_type == PT_LOAD)
		VECTOR_PUSH(&binary->segments, segment);
	else if (header->p_type == PT_DYNAMIC)
		binary->dynamic = segment;
	else if (header->p_type == PT_GNU_EH_FRAME)
		binary->unwind_header = header->p_vaddr;
	else if (header->p_type == PT_INTERP)
		binary->is_program = binary->has_interpreter = true;
}

/* Only then does an address mean one place in the file, and the reverse. */
static int check_segments(const struct binary *binary, struct problem *problem)
{
	uint64_t previous_end = 0;

	VECTOR_FOREACH(segment, &binary->segments) {
		if (segment->offset > binary->size ||
		    segment->size > binary->size - segment->offset)
			return FAIL(problem, "it is cut short");
		if (segment->address < previous_end ||
		    segment->address > INT64_MAX - segment->size)
			return FAIL(problem, "its segments overlap");
		previous_end = segment->address + segment->size;
	}
	return binary->segments.count ?
		       0 :
		       FAIL(problem, "it is neither a program nor a library");
}

static const struct arch *arch_for(uint16_t elf_machine)
{
	static const struct arch *const known[] = { &x86_64_arch, &arm64_arch };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i]->elf_machine == elf_machine)
			return known[i];
	return NULL;
}

static int read_headers(struct binary *binary, struct problem *problem)
{
	Elf64_Ehdr header;

	if (binary->size < sizeof(header))
		return FAIL(problem, "it is cut short");
	memcpy(&header, binary->bytes, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return FAIL(problem, "it is not built for " ARCHITECTURES);
	binary->arch = arch_for(header.e_machine);
	binary->fixed_address = binary->is_program = header.e_type == ET_EXEC;
	if (header.e_phnum > MAX_SEGMENTS || header.e_phoff > binary->size ||
	    header.e_phnum * sizeof(Elf64_Phdr) > binary->size - header.e_phoff)
		return FAIL(problem, "its program headers are damaged");
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr program_header;

		memcpy(&program_header,
		       binary->bytes + header.e_phoff +
			       i * sizeof(program_header),
		       sizeof(program_header));
		add_program_header(binary, &program_header);
	}
	return check_segments(binary, problem);
}

struct binary *binary_open(void *bytes, size_t size, struct problem *problem)
{
	struct binary *binary;

	if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
		problem_set(problem, size >= 2 && !memcmp(bytes, "#!", 2) ?
					     "it is a script, not a binary" :
					     "it is not an ELF file");
		return NULL;
	}
	binary = xcalloc(1, sizeof(*binary));
	binary->bytes = bytes;
	binary->size = size;
	if (read_headers(binary, problem))
		goto cleanup;
	elf_version(EV_CURRENT);
	binary->elf = elf_memory(bytes, size);
	if (binary->elf)
		return binary;
	problem_set(problem, "it is damaged: %s", elf_errmsg(-1));
cleanup:
	binary_close(binary);
	return NULL;
}

void binary_close(struct binary *binary)
{
	tdestroy(binary->routines.root, routine_free);
	if (binary->decoder)
		binary->arch->free_decoder(binary->decoder);
	frame_states_free(binary->frame_states);
	elf_end(binary->elf);
	VECTOR_FREE(&binary->functions);
	VECTOR_FREE(&binary->segments);
	free(binary);
}

const char *binary_architecture(const struct binary *binary)
{
	return binary->arch ? binary->arch->name : NULL;
}

bool binary_is_native(const struct binary *binary)
{
	return binary->arch == &HOST_ARCH;
}

uint8_t binary_min_instruction_bytes(const struct binary *binary)
{
	return binary->arch ? binary->arch->min_instruction_bytes : 0;
}

const struct segment *binary_segment_at(const struct binary *binary,
					uint64_t address)
{
	VECTOR_FOREACH(segment, &binary->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address,
			    uint64_t length)
{
	const struct segment *segment = binary_segment_at(binary, address);

	if (!address || !segment ||
	    length > segment->address + segment->size - address)
		return NULL;
	return binary->bytes + segment->offset + (address - segment->address);
}

bool binary_word(const struct binary *binary, uint64_t address, uint64_t *word)
{
	const uint8_t *bytes = binary_bytes(binary, address, sizeof(*word));

	if (bytes)
		memcpy(word, bytes, sizeof(*word));
	return bytes;
}

const char *binary_string(const struct binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment_at(binary, address);
	const char *string = (const char *)binary_bytes(binary, address, 1);

	if (!string || !memchr(string, '\0',
			       MIN(LONGEST_STRING,
				   segment->address + segment->size - address)))
		return NULL;
	return string;
}

static uint64_t find_in_segment(const struct binary *binary,
				const struct segment *segment, const char *text,
				uint64_t after)
{
	const uint8_t *start = binary->bytes + segment->offset;
	uint64_t skipped =
		after < segment->address ? 0 : after - segment->address + 1;
	uint64_t size = MIN(segment->size, MAX_BYTES_SEARCHED);
	const uint8_t *found;

	if (segment->executable) {
		skipped = MAX(skipped, segment->size - size);
		size = segment->size;
	}
	if (skipped >= size)
		return 0;
	found = memmem(start + skipped, size - skipped, text, strlen(text));
	return found ? segment->address + (uint64_t)(found - start) : 0;
}

/* Linkers that keep code apart put constants in a segment that follows it. */
static bool constants_are_apart(const struct binary *binary)
{
	bool after_code = false;

	VECTOR_FOREACH(segment, &binary->segments) {
		if (after_code && !segment->executable)
			return !segment->writable;
		after_code |= segment->executable;
	}
	return false;
}

uint64_t binary_find_text(const struct binary *binary, const char *text,
			  bool in_writable, uint64_t after)
{
	bool skip_code = constants_are_apart(binary);

	VECTOR_FOREACH(segment, &binary->segments) {
		uint64_t found;

		if (segment->writable != in_writable ||
		    (segment->executable && skip_code))
			continue;
		found = find_in_segment(binary, segment, text, after);
		if (found)
			return found;
	}
	return 0;
}

Elf_Scn *binary_section(const struct binary *binary, const char *name)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return NULL;
	while ((section = elf_nextscn(binary->elf, section))) {
		GElf_Shdr header;
		const char *its_name =
			gelf_getshdr(section, &header) ?
				elf_strptr(binary->elf, names, header.sh_name) :
				NULL;

		if (its_name && !strcmp(its_name, name))
			return section;
	}
	return NULL;
}

Elf_Data *binary_chunk(const struct binary *binary, uint64_t address,
		       uint64_t size, Elf_Type type)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);

	/* Every table that a linker writes is aligned. */
	if (!bytes || !size ||
	    (type != ELF_T_BYTE && (uintptr_t)bytes % sizeof(uint64_t)))
		return NULL;
	return elf_getdata_rawchunk(binary->elf, bytes - binary->bytes, size,
				    type);
}

bool address_list_has(const address_list *list, uint64_t address)
{
	VECTOR_FOREACH(known, list)
		if (*known == address)
			return true;
	return false;
}
