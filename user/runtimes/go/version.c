#include "runtimes/go/version.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define INFO_MAGIC "\xff Go buildinf:"
#define INFO_FLAGS 15
#define INFO_HOLDS_VERSION 2 /* From 1.18. Before, it points to it. */
#define INFO_POINTER 16
#define INFO_BYTES 32

static uint64_t find_build_info(const struct binary *binary)
{
	Elf_Scn *section = binary_section(binary, ".go.buildinfo");
	GElf_Shdr header;

	if (section && gelf_getshdr(section, &header))
		return header.sh_addr;
	return binary_find_text(binary, INFO_MAGIC, true, 0);
}

static const uint8_t *version_text(struct binary *binary, uint64_t info,
				   uint64_t *length)
{
	const uint8_t *bytes = binary_bytes(binary, info, INFO_BYTES + 1);
	uint64_t string;

	if (!bytes)
		return NULL;
	if (bytes[INFO_FLAGS] & INFO_HOLDS_VERSION) {
		*length = bytes[INFO_BYTES];
		return binary_bytes(binary, info + INFO_BYTES + 1, *length);
	}
	string = binary_pointer(binary, info + INFO_POINTER);
	if (!binary_word(binary, string + sizeof(string), length))
		return NULL;
	return binary_bytes(binary, binary_pointer(binary, string), *length);
}

/* The 1.21.3 of "go1.21.3 X:boringcrypto". */
static void read_version(struct binary *binary, uint64_t info,
			 struct plan *plan)
{
	uint64_t length = 0, end = 2;
	const uint8_t *text = version_text(binary, info, &length);

	if (!text || length < 2 || memcmp(text, "go", 2) != 0)
		return;
	length = MIN(length, sizeof(plan->version));
	while (end < length && (isalnum(text[end]) || text[end] == '.'))
		end++;
	memcpy(plan->version, text + 2, end - 2);
	plan->version[end - 2] = '\0';
}

bool go_read_version(struct binary *binary, struct plan *plan)
{
	uint64_t info = find_build_info(binary);
	const uint8_t *bytes = binary_bytes(binary, info, INFO_BYTES);

	if (!bytes || memcmp(bytes, INFO_MAGIC, strlen(INFO_MAGIC)) != 0)
		return false;
	read_version(binary, info, plan);
	return true;
}
