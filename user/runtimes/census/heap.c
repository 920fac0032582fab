#include "runtimes/census/heap.h"

#include <string.h>
#include <sys/param.h>

#define CACHED_BLOCKS 2048
/* Residency is asked for this much at a time, since most of a large
 * reservation is absent. */
#define WINDOW_BYTES (128 * CHUNK_BYTES)
/* A heap that grows faster than it is read would never be finished. */
#define MAX_PASSES 3

struct block_cache {
	uint64_t epoch;
	struct {
		uint64_t address;
		uint64_t epoch;
		bool is_readable;
	} tags[CACHED_BLOCKS];
	uint8_t blocks[CACHED_BLOCKS][BLOCK_BYTES];
};

static int compare_to_region(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct region *region = item;

	return address < region->start ? -1 : address >= region->end;
}

bool heap_knows_region_of(const struct heap *heap, uint64_t address)
{
	return heap->regions.count &&
	       bsearch(&address, heap->regions.items, heap->regions.count,
		       sizeof(struct region), compare_to_region);
}

static bool fetch_block(const struct heap *heap, uint64_t address, void *block)
{
	struct address_space *space = heap->space;
	uint8_t residency;

	space->find_residency(space, address, 1, &residency);
	if (residency == BLOCK_RESIDENT)
		return space->read(space, address, block, BLOCK_BYTES);
	return residency == BLOCK_ABSENT &&
	       space->read_from_file(space, address, block);
}

static const uint8_t *cached_block(const struct heap *heap, uint64_t address)
{
	struct block_cache *cache = heap->cache;
	size_t slot = address / BLOCK_BYTES % CACHED_BLOCKS;

	if (cache->tags[slot].address != address ||
	    cache->tags[slot].epoch != cache->epoch) {
		if (!heap_knows_region_of(heap, address))
			return NULL;
		cache->tags[slot].address = address;
		cache->tags[slot].epoch = cache->epoch;
		cache->tags[slot].is_readable =
			fetch_block(heap, address, cache->blocks[slot]);
	}
	return cache->tags[slot].is_readable ? cache->blocks[slot] : NULL;
}

static bool read_cached(const struct memory_reader *reader, uint64_t address,
			void *into, size_t size)
{
	const struct heap *heap = CONTAINER_OF(reader, struct heap, reader);

	for (size_t done = 0; done < size;) {
		uint64_t offset = (address + done) % BLOCK_BYTES;
		size_t part = MIN(size - done, BLOCK_BYTES - offset);
		const uint8_t *block =
			cached_block(heap, address + done - offset);

		if (!block)
			return false;
		memcpy((uint8_t *)into + done, block + offset, part);
		done += part;
	}
	return true;
}

void heap_forget_contents(struct heap *heap)
{
	heap->cache->epoch++;
}

void heap_forget(struct heap *heap)
{
	heap_forget_contents(heap);
	heap->regions.count = 0;
	heap->space->list_regions(heap->space, &heap->regions);
}

void heap_open(struct heap *heap, struct address_space *space)
{
	*heap = (struct heap){ .reader = { read_cached, -1 },
			       .space = space,
			       .cache = xcalloc(1, sizeof(*heap->cache)) };
	heap_forget(heap);
}

void heap_close(struct heap *heap)
{
	VECTOR_FREE(&heap->regions);
	free(heap->cache);
}

uint64_t word_at(const struct memory_reader *memory, uint64_t address)
{
	uint64_t word;

	return memory->read(memory, address, &word, sizeof(word)) ? word : 0;
}

uint8_t byte_at(const struct memory_reader *memory, uint64_t address)
{
	uint8_t byte;

	return memory->read(memory, address, &byte, sizeof(byte)) ? byte : 0;
}

struct scan {
	struct heap *heap;
	chunk_visitor_fn *visit;
	void *context;
	/* What the earlier passes covered, in rising order. */
	region_list done;
	uint64_t window;
	/* One block more, for the overlap of the window's last chunk. */
	uint8_t residency[WINDOW_BYTES / BLOCK_BYTES + 1];
	uint64_t words[(CHUNK_BYTES + CHUNK_OVERLAP) / sizeof(uint64_t)];
};

static enum residency residency_at(const struct scan *scan, uint64_t address)
{
	return scan->residency[(address - scan->window) / BLOCK_BYTES];
}

/* Memory that was unmapped a moment ago reads as zeroes. */
static void read_run(struct scan *scan, uint64_t chunk, uint64_t start,
		     uint64_t end)
{
	struct address_space *space = scan->heap->space;
	uint8_t *into = (uint8_t *)scan->words + (start - chunk);

	if (!space->read(space, start, into, end - start))
		memset(into, 0, end - start);
}

/* Visits the blocks from `start` to `end`, which lie in one chunk. */
static void scan_chunk(struct scan *scan, uint64_t start, uint64_t end,
		       uint64_t end_of_range)
{
	uint64_t chunk = start - start % CHUNK_BYTES, resident = 0;
	struct heap *heap = scan->heap;

	for (uint64_t at = start; at < end; at += BLOCK_BYTES) {
		enum residency residency = residency_at(scan, at);

		resident += residency == BLOCK_RESIDENT ? BLOCK_BYTES : 0;
		if (residency == BLOCK_SWAPPED)
			heap->swapped_bytes += BLOCK_BYTES;
	}
	if (!resident)
		return;
	memset(scan->words, 0, sizeof(scan->words));
	end = end < end_of_range ? end + CHUNK_OVERLAP : end;
	for (uint64_t at = start, run; at < end; at = run + BLOCK_BYTES) {
		run = at;
		while (run < end && residency_at(scan, run) == BLOCK_RESIDENT)
			run += BLOCK_BYTES;
		if (run > at)
			read_run(scan, chunk, at, MIN(run, end));
	}
	scan->visit(scan->context, chunk, scan->words);
	heap->scanned_bytes += (int64_t)resident;
	if (heap->on_progress)
		heap->on_progress(heap->progress_context, heap->scanned_bytes);
}

static void scan_range(struct scan *scan, uint64_t start, uint64_t end)
{
	struct address_space *space = scan->heap->space;

	for (uint64_t at = start, next; at < end; at = next) {
		next = MIN(at - at % CHUNK_BYTES + CHUNK_BYTES, end);
		if (at == start || at % WINDOW_BYTES == 0) {
			scan->window = at;
			space->find_residency(space, at,
					      MIN((end - at) / BLOCK_BYTES,
						  sizeof(scan->residency)),
					      scan->residency);
		}
		scan_chunk(scan, at, next, end);
	}
}

static int compare_starts(const void *one, const void *other)
{
	const struct region *a = one, *b = other;

	return (a->start > b->start) - (a->start < b->start);
}

/* The parts of the heap's regions that no pass has covered. */
static region_list find_new_ranges(const struct scan *scan)
{
	region_list ranges = { 0 };
	size_t next = 0;

	VECTOR_FOREACH(region, &scan->heap->regions) {
		uint64_t at = region->start;

		while (region->may_hold_heap && at < region->end) {
			struct region done = { region->end, region->end, true };

			while (next < scan->done.count &&
			       scan->done.items[next].end <= at)
				next++;
			if (next < scan->done.count &&
			    scan->done.items[next].start < region->end)
				done = scan->done.items[next];
			if (at < done.start)
				VECTOR_PUSH(&ranges,
					    ((struct region){ at, done.start,
							      true }));
			at = done.end;
		}
	}
	return ranges;
}

void heap_scan(struct heap *heap, chunk_visitor_fn *visit, void *context)
{
	struct scan *scan = xcalloc(1, sizeof(*scan));

	scan->heap = heap;
	scan->visit = visit;
	scan->context = context;
	heap->scanned_bytes = heap->swapped_bytes = 0;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		region_list ranges;

		heap_forget(heap);
		ranges = find_new_ranges(scan);
		VECTOR_FOREACH(range, &ranges) {
			scan_range(scan, range->start, range->end);
			VECTOR_PUSH(&scan->done, *range);
		}
		VECTOR_FREE(&ranges);
		VECTOR_SORT(&scan->done, compare_starts);
	}
	VECTOR_FREE(&scan->done);
	free(scan);
}
