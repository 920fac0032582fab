#include "binary/usdt.h"

#include <stdio.h>
#include <string.h>

#include "binary/arch/arch.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

struct note {
	uint64_t address;
	uint64_t base;
	uint64_t semaphore;
	const char *strings[3]; /* Provider, name and arguments. */
};

static bool parse_note(const char *bytes, size_t size, struct note *note)
{
	size_t at = offsetof(struct note, strings);

	if (size < at)
		return false;
	memcpy(note, bytes, at);
	for (size_t i = 0; i < ARRAY_SIZE(note->strings); i++) {
		size_t length = strnlen(bytes + at, size - at);

		if (at + length == size)
			return false;
		note->strings[i] = bytes + at;
		at += length + 1;
	}
	return true;
}

/* Arguments read "-4@%edi 8@[sp, 16]": a size, negative if the value is signed,
 * and an operand, which can itself hold a space. */
static struct operand first_argument(const struct binary *binary,
				     const char *arguments)
{
	char *at, text[64];
	long size = strtol(arguments, &at, 10);
	struct operand operand;
	size_t length;

	if (*at++ != '@' || size < -8 || size > 8)
		return (struct operand){ 0 };
	length = *at == '[' ? strcspn(at, "]") + 1 : strcspn(at, " ");
	snprintf(text, sizeof(text), "%.*s", (int)length, at);
	operand = binary->arch->parse_usdt_argument(text);
	operand.size = (uint8_t)labs(size);
	operand.is_signed = size < 0;
	return operand;
}

/* Prelinking moves a file and not its notes. This section tells by how much. */
static uint64_t shift_since_linking(const struct binary *binary,
				    const struct note *note)
{
	Elf_Scn *section = binary_section(binary, ".stapsdt.base");
	GElf_Shdr header;

	return note->base && section && gelf_getshdr(section, &header) ?
		       header.sh_addr - note->base :
		       0;
}

void binary_usdt_probes(struct binary *binary, const char *provider,
			const char *name, usdt_list *found)
{
	Elf_Data *data =
		elf_getdata(binary_section(binary, ".note.stapsdt"), NULL);
	size_t offset = 0, owner, content;
	GElf_Nhdr header;

	while (data && data->d_buf &&
	       (offset = gelf_getnote(data, offset, &header, &owner,
				      &content))) {
		const char *bytes = data->d_buf;
		struct usdt_probe probe;
		struct note note;
		uint64_t shift;

		if (header.n_type != NOTE_TYPE ||
		    header.n_namesz != sizeof(NOTE_OWNER) ||
		    memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) != 0)
			continue;
		if (!parse_note(bytes + content, header.n_descsz, &note) ||
		    strcmp(note.strings[0], provider) != 0 ||
		    strcmp(note.strings[1], name) != 0)
			continue;
		shift = shift_since_linking(binary, &note);
		probe.address = note.address + shift;
		probe.semaphore = note.semaphore ? note.semaphore + shift : 0;
		probe.argument = first_argument(binary, note.strings[2]);
		VECTOR_PUSH(found, probe);
	}
}
