/* Go: how its programs are told from others, and the names of its numbers. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "bpf/runtimes/go/abi.h"
#include "runtimes/go/locate.h"
#include "runtimes/runtime.h"

#define OLDEST 19
#define NEWEST 26

/* The build information, which `go version` reads. */
#define INFO_MAGIC "\xff Go buildinf:"
#define INFO_FLAGS 15
#define INFO_HOLDS_VERSION 2 /* From 1.18. Before, it points to it. */
#define INFO_POINTER 16
#define INFO_BYTES 32

/* Only a file that has lost its section headers is searched. */
static uint64_t find_build_info(const struct binary *binary)
{
	Elf_Scn *section = binary_section(binary, ".go.buildinfo");
	GElf_Shdr header;

	if (section && gelf_getshdr(section, &header))
		return header.sh_addr;
	return elf_nextscn(binary->elf, NULL) ?
		       0 :
		       binary_find_text(binary, INFO_MAGIC, true, 0);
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

static bool recognise(struct binary *binary, struct plan *plan)
{
	uint64_t info = find_build_info(binary);
	const uint8_t *bytes = binary_bytes(binary, info, INFO_BYTES);

	if (!bytes || memcmp(bytes, INFO_MAGIC, strlen(INFO_MAGIC)) != 0)
		return false;
	read_version(binary, info, plan);
	return true;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct go_table table;
	long minor;

	if (strncmp(plan->version, "1.", 2) != 0)
		return FAIL(problem, "it does not name a release of Go 1");
	minor = strtol(plan->version + 2, NULL, 10);
	if (minor < OLDEST)
		return FAIL(problem, "it is older than 1.%d", OLDEST);
	if (minor > NEWEST)
		return FAIL(problem, "it is newer than 1.%d", NEWEST);
	if (go_table_open(&table, binary, (int)minor, problem))
		return -1;
	return go_locate(&table, plan, problem);
}

static const char *const roles[] = {
	[GO_SWEEP_STOP] = "sweep-stop",
	[GO_CAUSE] = "cause",
	[GO_MARK_STOP] = "mark-stop",
	[GO_RESUME] = "resume",
	[GO_END] = "end",
};
static const char *const generations[] = { "full" };
static const char *const phases[] = {
	[GO_SWEEP_TERMINATION] = "sweep-termination",
	[GO_MARK_TERMINATION] = "mark-termination",
};
static const char *const causes[] = {
	[GO_ALLOCATION] = "allocation",
	[GO_PERIODIC] = "periodic",
	[GO_EXPLICIT] = "explicit",
};
static const char *const failed_checks[] = {
	[GO_CHECK_TIME] = "the runtime's own time for a pause could not be "
			  "read, so the probes' is given, which may be longer",
	[GO_CHECK_CAUSE] = "a cycle's trigger is not one that gctrace knows, "
			   "so its cause is left empty",
};
_Static_assert(OLDEST == 19 && NEWEST == 26, "the remedy names them");

const struct runtime go_runtime = {
	.name = "go",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "build it with Go 1.19 to 1.26 and do not pack or obfuscate "
		  "it, or run it with GODEBUG=gctrace=1 for Go's own log",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.failed_checks = NAMES(failed_checks),
};
