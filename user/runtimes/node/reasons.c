/* V8's reasons for a collection. Their numbers change from version to version,
 * so they are read off the file's own switch from a number to its text. */
#include <string.h>
#include <sys/param.h>

#include "runtimes/node/node.h"

#define TO_STRING "_ZN2v88internal4Heap31GarbageCollectionReasonToStringE"
/* The same in every version, here and in V8. */
#define ALLOCATION_FAILURE 1
/* A table that names fewer is another switch's. */
#define MIN_REASONS 20
/* Between the load of the reason and that of the table, in instructions. */
#define FARTHEST_LOAD 16

/* V8's words, with hyphens for spaces. */
const char *const node_causes[NODE_CAUSES] = {
	NULL,
	[ALLOCATION_FAILURE] = "allocation-failure",
	"allocation-limit",
	"background-allocation-failure",
	"context-disposal",
	"counters-extension",
	"CppHeap-allocation-failure",
	"debugger",
	"deserialize",
	"external-finalize",
	"external-memory-pressure",
	"finalize-concurrent-MinorMC",
	"finalize-concurrent-MinorMS",
	"finalize-incremental-marking-via-stack-guard",
	"finalize-incremental-marking-via-task",
	"finalize-MinorMS-for-major-GC",
	"frozen",
	"full-hash-table",
	"global-allocation-limit",
	"heap-profiler",
	"idle-context-disposal",
	"idle-task",
	"last-resort",
	"low-memory-notification",
	"make-heap-iterable",
	"measure-memory",
	"memory-pressure",
	"memory-reducer",
	"ReadOnly-allocation-failure",
	"runtime",
	"sampling-profiler",
	"snapshot-creator",
	"task",
	"testing",
	"unknown",
};

static bool is_name_of(const char *name, const char *text)
{
	while (*name && *name == (*text == ' ' ? '-' : *text)) {
		name++;
		text++;
	}
	return !*name && !*text;
}

/* 0 unless a reason's text is at that address. */
static uint8_t cause_at(const struct binary *binary, uint64_t address)
{
	const char *text = binary_string(binary, address);

	for (uint8_t cause = 1; text && cause < NODE_CAUSES; cause++)
		if (is_name_of(node_causes[cause], text))
			return cause;
	return 0;
}

/* An entry leads to the text, or to a case that starts by taking it. */
static uint8_t cause_of_entry(const struct binary *binary,
			      const struct routine *routine, uint64_t target)
{
	const struct instruction *first = routine_instruction(routine, target);

	return cause_at(binary, first ? (uint64_t)first->second.value : target);
}

/* Entries are addresses, or distances from the table. 0 if there is none. */
static uint64_t entry_of(const struct binary *binary, uint64_t table,
			 bool relative, size_t number)
{
	const uint8_t *bytes;
	uint64_t address = 0;
	int32_t distance;

	if (!relative) {
		binary_word(binary, table + number * sizeof(address), &address);
		return address;
	}
	bytes = binary_bytes(binary, table + number * sizeof(distance),
			     sizeof(distance));
	if (!bytes)
		return 0;
	memcpy(&distance, bytes, sizeof(distance));
	return table + (uint64_t)(int64_t)distance;
}

/* It reads on past the table's end, but V8 never has such a reason. */
static bool read_table(const struct binary *binary,
		       const struct routine *routine, uint64_t table,
		       bool relative, struct node_layout *layout)
{
	struct node_layout read = { .has_causes = true };
	size_t named = 0;

	for (size_t reason = 0; reason < NODE_REASONS; reason++) {
		read.causes[reason] = cause_of_entry(
			binary, routine,
			entry_of(binary, table, relative, reason));
		named += read.causes[reason] != 0;
		if (reason == ALLOCATION_FAILURE &&
		    read.causes[reason] != ALLOCATION_FAILURE)
			return false;
	}
	if (named >= MIN_REASONS)
		*layout = read;
	return named >= MIN_REASONS;
}

/* Whether the switch is on the field that the handlers read. */
static bool reason_is_loaded_near(const struct routine *routine,
				  const struct instruction *use)
{
	size_t place = (size_t)(use - routine->code.items);
	size_t end = MIN(place + FARTHEST_LOAD, routine->code.count);

	for (size_t i = place - MIN(place, FARTHEST_LOAD); i < end; i++) {
		const struct operand *source = &routine->code.items[i].second;

		if (source->kind == OPERAND_MEMORY &&
		    source->size == sizeof(uint32_t) &&
		    source->reg != REGISTER_STACK &&
		    source->value == NODE_REASON_OFFSET)
			return true;
	}
	return false;
}

/* Up to Node.js 20 the switch is a function. Since then it is inlined. */
void node_read_reasons(struct binary *binary, const struct routine *print,
		       struct node_layout *layout)
{
	uint64_t to_string = binary_symbol_starting(binary, TO_STRING);
	const struct routine *routine =
		to_string ? routine_at(binary, to_string) : print;

	if (!routine)
		return;
	VECTOR_FOREACH(use, &routine->code) {
		const struct operand *operand =
			use->operation == OP_JUMP ? &use->first : &use->second;
		uint64_t table = (uint64_t)operand->value;

		if (operand->kind != OPERAND_MEMORY ||
		    (!to_string && !reason_is_loaded_near(routine, use)))
			continue;
		if (read_table(binary, routine, table, true, layout) ||
		    read_table(binary, routine, table, false, layout))
			return;
	}
}
