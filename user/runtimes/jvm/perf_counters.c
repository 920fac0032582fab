#include "runtimes/jvm/perf_counters.h"

#include <stdlib.h>
#include <string.h>

/* The most that -XX:PerfDataMemorySize allows. */
#define MAX_BLOCK_BYTES (2 << 20)
#define MAJOR_VERSION 2
#define TYPE_LONG 'J'

/* These two are the format of the hsperfdata files, which tools of other
 * releases read. So they are the same in every release. */
struct prologue {
	uint8_t magic[4];
	uint8_t byte_order;
	uint8_t major_version;
	uint8_t minor_version;
	uint8_t accessible;
	uint32_t used;
	uint32_t overflow;
	uint64_t modified;
	uint32_t first_entry;
	uint32_t entry_count;
};

struct entry {
	uint32_t length;
	uint32_t name_offset;
	uint32_t vector_length; /* 0 for a single number. */
	uint8_t type;
	uint8_t flags;
	uint8_t units;
	uint8_t variability;
	uint32_t data_offset;
};

static bool is_sound(const struct prologue *prologue)
{
	return !memcmp(prologue->magic, "\xca\xfe\xc0\xc0",
		       sizeof(prologue->magic)) &&
	       prologue->major_version == MAJOR_VERSION &&
	       prologue->used <= MAX_BLOCK_BYTES &&
	       prologue->first_entry < prologue->used;
}

bool perf_counters_read(struct vm *vm, struct perf_counters *counters)
{
	struct prologue prologue;
	uint64_t start;

	if (!vm_static_word(vm, "PerfMemory", "_prologue", &start) ||
	    !vm_read(vm, start, &prologue, sizeof(prologue)) ||
	    !is_sound(&prologue))
		return false;
	counters->address = start + prologue.first_entry;
	counters->size = prologue.used - prologue.first_entry;
	counters->bytes = xcalloc(1, counters->size);
	if (vm_read(vm, counters->address, counters->bytes, counters->size))
		return true;
	perf_counters_free(counters);
	return false;
}

void perf_counters_free(struct perf_counters *counters)
{
	free(counters->bytes);
	*counters = (struct perf_counters){ 0 };
}

/* Returns false at the end, and at an entry that is still being written. */
static bool entry_at(const struct perf_counters *counters, size_t offset,
		     struct entry *entry)
{
	size_t left = counters->size - offset;

	if (left < sizeof(*entry))
		return false;
	memcpy(entry, counters->bytes + offset, sizeof(*entry));
	return entry->length >= sizeof(*entry) && entry->length <= left;
}

static bool entry_holds(const struct entry *entry, size_t offset, size_t size)
{
	return offset <= entry->length && size <= entry->length - offset;
}

uint64_t perf_counter_address(const struct perf_counters *counters,
			      const char *name)
{
	size_t name_size = strlen(name) + 1;
	struct entry entry;

	for (size_t at = 0; entry_at(counters, at, &entry); at += entry.length)
		if (entry.type == TYPE_LONG && !entry.vector_length &&
		    entry_holds(&entry, entry.data_offset, sizeof(uint64_t)) &&
		    entry_holds(&entry, entry.name_offset, name_size) &&
		    !memcmp(counters->bytes + at + entry.name_offset, name,
			    name_size))
			return counters->address + at + entry.data_offset;
	return 0;
}
