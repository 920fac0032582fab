/* The counters of Tarantool's misc.getmetrics(): read from builds that keep
 * them, and pieced together for the others. */
#include <string.h>

#include "runtimes/luajit/luajit.h"

#define READ_ATTEMPTS 16
#define MAX_OBJECTS_WALKED 2000000
#define BLOCK_BYTES 4096
#define FIRST_COUNTED_TYPE 10

struct reading {
	uint64_t totals[LUAJIT_TOTALS];
	int64_t objects[OBJECT_KINDS];
};

/* What earlier polls have reported. */
struct memo {
	uint64_t probed[LUAJIT_TOTALS];
	uint64_t own[LUAJIT_POLLED_STATES][LUAJIT_TOTALS];
	bool polled_before;
	bool read_before[LUAJIT_POLLED_STATES];
};
_Static_assert(sizeof(struct memo) <= POLL_MEMO_BYTES, "memo too large");

/* Where each set of counters starts in luajit_counters. */
enum {
	OWN_TOTALS = 0,
	PROBED_TOTALS = OWN_TOTALS + LUAJIT_TOTALS,
	OWN_OBJECTS = PROBED_TOTALS + LUAJIT_TOTALS,
	WALKED_OBJECTS = OWN_OBJECTS + OBJECT_KINDS,
};

#define STEPS(state)                                                   \
	{                                                              \
		.name = "gc_steps_" state, .label = "gc_steps_" state, \
		.help = "Units of work in this state of the collector" \
	}
#define FIGURE(word, ...)                                \
	{                                                \
		.name = word, .label = word, __VA_ARGS__ \
	}
/* These are exact in every build, so both sets of totals point to them. */
static const struct counter_def steps[GCS_COUNT] = {
	STEPS("pause"),	      STEPS("propagate"), STEPS("atomic"),
	STEPS("sweepstring"), STEPS("sweep"),	  STEPS("finalize"),
};
static const struct counter_def aborts =
	FIGURE("jit_trace_abort", .help = "Traces that the JIT gave up on");
static const struct counter_def restores =
	FIGURE("jit_snap_restore",
	       .help = "Exits from compiled code to the interpreter");

/* An estimate has "_est" as its suffix. */
#define OWN_OR_ESTIMATED(word, suffix, ...)                           \
	COUNT_COUNTER(word suffix, .is_estimate = sizeof(suffix) > 1, \
		      __VA_ARGS__)
#define TOTALS(suffix)                                                       \
	&steps[0], &steps[1], &steps[2], &steps[3], &steps[4], &steps[5],    \
		OWN_OR_ESTIMATED("gc_allocated", suffix, .unit = UNIT_BYTES, \
				 .help = "Bytes allocated"),                 \
		OWN_OR_ESTIMATED("gc_freed", suffix, .unit = UNIT_BYTES,     \
				 .help = "Bytes freed"),                     \
		OWN_OR_ESTIMATED(                                            \
			"strhash_hit", suffix,                               \
			.help = "Strings that were already interned"),       \
		OWN_OR_ESTIMATED("strhash_miss", suffix,                     \
				 .help = "Strings that had to be made"),     \
		&aborts, &restores
#define OBJECTS(suffix)                                                    \
	OWN_OR_ESTIMATED("gc_cdatanum_now", suffix, .kind = COUNTER_LEVEL, \
			 .help = "FFI objects in the heap"),               \
		OWN_OR_ESTIMATED("gc_tabnum_now", suffix,                  \
				 .kind = COUNTER_LEVEL,                    \
				 .help = "Tables in the heap"),            \
		OWN_OR_ESTIMATED("gc_udatanum_now", suffix,                \
				 .kind = COUNTER_LEVEL,                    \
				 .help = "Userdata objects in the heap")

const struct counter_def *const luajit_counters[LUAJIT_COUNTERS] = {
	[OWN_TOTALS] = TOTALS(""),
	[PROBED_TOTALS] = TOTALS("_est"),
	[OWN_OBJECTS] = OBJECTS(""),
	[WALKED_OBJECTS] = OBJECTS("_est"),
};

static const struct luajit_layout *layout_of(const struct poll *poll)
{
	return (const void *)poll->plan->layout;
}

static void add(counter_list *sample, size_t counter, uint64_t value)
{
	counters_add(
		sample,
		&(struct counter){ luajit_counters[counter], (int64_t)value },
		1);
}

/* The first sample names every counter, so that 0 is told from unknown. */
static void add_changes(bool is_first, size_t set, uint32_t known,
			const uint64_t *now, uint64_t *reported,
			counter_list *sample)
{
	for (size_t i = 0; i < LUAJIT_TOTALS; i++) {
		if (known & 1U << i && (is_first || now[i] > reported[i]))
			add(sample, set + i, now[i] - reported[i]);
		reported[i] = now[i];
	}
}

static bool read_bytes(const struct poll *poll, uint64_t address, void *into,
		       size_t size)
{
	return poll->memory->read(poll->memory, address, into, size);
}

static uint64_t field(const uint8_t *bytes, size_t offset, size_t width)
{
	uint64_t value = 0;

	memcpy(&value, bytes + offset, width);
	return value;
}

/* The heap is what was allocated less what was freed. That fails for a state
 * that has been closed, and now and then for one read in mid-allocation. */
static bool read_own_once(const struct poll *poll, uint64_t global,
			  struct reading *reading)
{
	const struct luajit_layout *layout = layout_of(poll);
	uint64_t own[OWN_COUNTERS], jit[2] = { 0 }, heap;
	uint8_t bytes[2 * LUAJIT_COPY_BYTES];

	if (layout->own_freed + sizeof(own) > sizeof(bytes) ||
	    layout->own_hits > layout->own_freed ||
	    layout->total > layout->own_freed ||
	    !read_bytes(poll, global, bytes, sizeof(bytes)) ||
	    (layout->own_restores &&
	     !read_bytes(poll, global + layout->own_restores, jit,
			 sizeof(jit))))
		return false;
	memcpy(own, bytes + layout->own_freed, sizeof(own));
	memcpy(&reading->totals[LUAJIT_UNITS], &own[OWN_UNITS],
	       GCS_COUNT * sizeof(*own));
	memcpy(&reading->totals[LUAJIT_HITS], bytes + layout->own_hits,
	       2 * sizeof(*own));
	reading->totals[LUAJIT_ALLOCATED] = own[OWN_ALLOCATED];
	reading->totals[LUAJIT_FREED] = own[OWN_FREED];
	reading->totals[LUAJIT_RESTORES] = jit[0];
	reading->totals[LUAJIT_ABORTS] = jit[1];
	reading->objects[TABLES] = (int64_t)own[OWN_TABLES];
	reading->objects[USERDATA] = (int64_t)own[OWN_USERDATA];
	reading->objects[CDATA] =
		layout->own_cdata ? (int64_t)own[OWN_CDATA] : 0;
	heap = field(bytes, layout->total, layout->width == 8 ? 8 : 4);
	return heap && own[OWN_ALLOCATED] - own[OWN_FREED] == heap;
}

static bool read_own(const struct poll *poll, size_t slot,
		     struct reading *reading, counter_list *sample)
{
	const struct luajit_process *process = poll->state;
	uint32_t jit = 1U << LUAJIT_ABORTS | 1U << LUAJIT_RESTORES;
	struct memo *memo = poll->memo;
	int attempts = 0;

	while (!read_own_once(poll, process->globals[slot], reading))
		if (++attempts == READ_ATTEMPTS)
			return false;
	if (!memo->read_before[slot] && !poll->from_start)
		memcpy(memo->own[slot], reading->totals,
		       sizeof(reading->totals));
	add_changes(!memo->read_before[slot], OWN_TOTALS,
		    layout_of(poll)->own_restores ? UINT32_MAX : ~jit,
		    reading->totals, memo->own[slot], sample);
	memo->read_before[slot] = true;
	return true;
}

/* Objects that were made one after another mostly share a page. */
struct block {
	uint64_t address;
	uint8_t bytes[BLOCK_BYTES];
};

static bool read_header(const struct poll *poll, struct block *block,
			uint64_t address, uint8_t *header, size_t size)
{
	uint64_t within = address % BLOCK_BYTES;

	if (within + size > BLOCK_BYTES)
		return read_bytes(poll, address, header, size);
	if (block->address != address - within &&
	    !read_bytes(poll, address - within, block->bytes, BLOCK_BYTES))
		return false;
	block->address = address - within;
	memcpy(header, block->bytes + within, size);
	return true;
}

/* Follows the list of all objects while the program runs on. A sweep can free
 * one under our feet, which mostly ends in a bad pointer or a bad type. */
static bool walk_objects(const struct poll *poll, uint64_t global,
			 struct reading *reading)
{
	const struct luajit_layout *layout = layout_of(poll);
	size_t width = layout->width == 8 ? 8 : 4;
	struct block block = { .address = 1 };
	uint8_t header[sizeof(uint64_t) + 2];
	/* After two sizes come four bytes of state and the sweep's position. */
	uint64_t object = global + layout->total + 2 * width + 8;

	for (int walked = 0; walked < MAX_OBJECTS_WALKED; walked++) {
		unsigned int kind;

		if (!read_header(poll, &block, object, header, width + 2))
			return false;
		kind = header[width + 1] - FIRST_COUNTED_TYPE;
		if (walked && header[width + 1] > FIRST_COUNTED_TYPE + USERDATA)
			return false;
		if (walked && kind < OBJECT_KINDS)
			reading->objects[kind]++;
		object = field(header, 0, width);
		if (!object)
			return true;
	}
	return false;
}

void luajit_poll(const struct poll *poll, counter_list *sample)
{
	const struct luajit_layout *layout = layout_of(poll);
	const struct luajit_process *process = poll->state;
	uint64_t totals[LUAJIT_TOTALS], objects[OBJECT_KINDS] = { 0 };
	struct memo *memo = poll->memo;
	bool counted = false;

	memcpy(totals, process->totals, sizeof(totals));
	add_changes(!memo->polled_before, PROBED_TOTALS,
		    poll->is_sampled ? 0 : layout->totals, totals, memo->probed,
		    sample);
	memo->polled_before = true;
	if (!poll->memory || !(layout->own_freed || poll->plan->deep))
		return;
	for (size_t slot = 0;
	     slot < LUAJIT_POLLED_STATES && process->globals[slot]; slot++) {
		struct reading reading = { 0 };

		if (layout->own_freed ?
			    !read_own(poll, slot, &reading, sample) :
			    !walk_objects(poll, process->globals[slot],
					  &reading))
			continue;
		counted = true;
		for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
			objects[kind] += (uint64_t)reading.objects[kind];
	}
	for (size_t kind = 0; counted && kind < OBJECT_KINDS; kind++)
		add(sample,
		    (layout->own_freed ? OWN_OBJECTS : WALKED_OBJECTS) + kind,
		    objects[kind]);
}
