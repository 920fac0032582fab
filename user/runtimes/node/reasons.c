/* V8's reasons for a collection. Their numbers change from version to version,
 * so they are read off the file's own switch from a number to its text. */
#include "runtimes/node/node.h"

#define TO_STRING "_ZN2v88internal4Heap31GarbageCollectionReasonToStringE"
/* The same in every version, here and in V8. */
#define ALLOCATION_FAILURE 1
/* A table that names fewer is another switch's. */
#define MIN_REASONS 20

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

/* 0 unless the text is a reason's. */
static uint8_t cause_named(const char *text)
{
	for (uint8_t cause = 1; text && cause < NODE_CAUSES; cause++)
		if (is_name_of(node_causes[cause], text))
			return cause;
	return 0;
}

static bool read_table(const struct switch_table *table,
		       struct node_layout *layout)
{
	struct node_layout read = { .has_causes = true };
	size_t named = 0;

	for (size_t reason = 0; reason < NODE_REASONS; reason++) {
		read.causes[reason] = cause_named(switch_string(table, reason));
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
static bool is_on_the_reason(const struct switch_table *table)
{
	return table->field_size == sizeof(uint32_t) &&
	       table->field_offset == NODE_REASON_OFFSET;
}

/* Up to Node.js 20 the switch is a function. Since then it is inlined. */
void node_read_reasons(struct binary *binary, const struct routine *print,
		       struct node_layout *layout)
{
	uint64_t to_string = binary_symbol_starting(binary, TO_STRING);
	const struct routine *routine =
		to_string ? routine_at(binary, to_string) : print;
	struct switch_table table;

	if (!routine)
		return;
	VECTOR_FOREACH(at, &routine->code)
		if (switch_at(routine, at, &table) &&
		    (to_string || is_on_the_reason(&table)) &&
		    read_table(&table, layout))
			return;
}
