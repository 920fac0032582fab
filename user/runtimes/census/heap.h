/* A running process's memory, as a census reads it: in one pass over what is
 * resident, and here and there through a cache. Neither makes an absent page
 * present. What is read is untrusted, and keeps changing. */
#pragma once

#include "runtimes/own_count.h"

/* Residency is told in blocks of the smallest page size. */
#define BLOCK_BYTES UINT64_C(4096)
#define CHUNK_BYTES (32 * BLOCK_BYTES)
/* So much of the next chunk follows each, for objects that lie across both. */
#define CHUNK_OVERLAP 128

enum residency {
	BLOCK_ABSENT,
	BLOCK_RESIDENT,
	BLOCK_SWAPPED
};

/* A private mapping that can be read. */
struct region {
	uint64_t start;
	uint64_t end;
	bool may_hold_heap; /* It is anonymous, writable, and not the stack. */
};

typedef VECTOR(struct region) region_list;

/* The process, or a test's stand-in for one. */
struct address_space {
	/* Adds the regions as they are now, in rising order. */
	void (*list_regions)(struct address_space *space, region_list *regions);
	/* Sets an enum residency for each block from that address on. */
	void (*find_residency)(struct address_space *space, uint64_t address,
			       size_t blocks, uint8_t *residency);
	bool (*read)(struct address_space *space, uint64_t address, void *into,
		     size_t size);
	/* Reads an absent block from the file that it maps, if there is one. A
	 * fork has not yet touched most of its program's constants. */
	bool (*read_from_file)(struct address_space *space, uint64_t address,
			       void *block);
};

struct heap {
	struct memory_reader reader; /* Reads through the cache. */
	struct address_space *space;
	/* Optional. Told how much has been scanned. */
	void (*on_progress)(void *context, int64_t bytes);
	void *progress_context;
	int64_t scanned_bytes;
	int64_t swapped_bytes;

	/* The rest is private. */
	region_list regions;
	struct block_cache *cache;
};

void heap_open(struct heap *heap, struct address_space *space);
void heap_close(struct heap *heap);
/* Makes later reads see memory as it is then. */
void heap_forget(struct heap *heap);
/* The same, and much quicker, for the regions that it knows of. */
void heap_forget_contents(struct heap *heap);
bool heap_knows_region_of(const struct heap *heap, uint64_t address);

/* `words` holds CHUNK_BYTES and CHUNK_OVERLAP from `address`, a multiple of
 * CHUNK_BYTES. What is absent, or has been visited before, reads as zeroes. */
typedef void chunk_visitor_fn(void *context, uint64_t address,
			      const uint64_t *words);

/* Visits each resident part of the heap's regions once, and then those that
 * were mapped in the meantime. */
void heap_scan(struct heap *heap, chunk_visitor_fn *visit, void *context);

/* These give 0 for what cannot be read. */
uint64_t word_at(const struct memory_reader *memory, uint64_t address);
uint8_t byte_at(const struct memory_reader *memory, uint64_t address);
/* Whether a word can be the address of an object. */
static inline bool is_pointer(uint64_t word)
{
	return word >= BLOCK_BYTES && !(word & 0xff00000000000007);
}
