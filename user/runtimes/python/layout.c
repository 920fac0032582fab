/* Which CPython a file holds, and where that keeps the collector's numbers. */
#include <stdio.h>
#include <string.h>

#include "binary/query.h"
#include "runtimes/python/python.h"

#define OLDEST_MINOR 8

/* From 3.13 a table of offsets for debuggers opens _PyRuntime. */
#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_VERSION 8
#define DEBUG_FREE_THREADED 16
#define DEBUG_INTERPRETER_PART 48
#define DEBUG_INTERPRETER_PART_BYTES 192
#define DEBUG_FIRST_THREAD 72
#define DEBUG_LARGEST_TABLE 2048
/* From the start of the collector's part. The last two came with 3.15. */
#define DEBUG_GC_COLLECTING 8
#define DEBUG_GC_STATS_BYTES 24
#define DEBUG_GC_STATS 32

static const struct python_layout classic = {
	.interpreter = 16,
	.enabled = 12,
	.generations = 24,
	.padding = 20,
	.own_address = 96,
	.stats = 128,
	.collecting = 200,
	.long_lived_total = 224,
};

/* The entry for the collector's state, the collector's own part, and the
 * entries for a thread's id and its status. */
static const struct {
	uint16_t state, gc_part, thread_id, thread_status;
} known_tables[] = {
	[13] = { 80, 568, 192, 216 },
	[14] = { 88, 648, 216, 240 },
	[15] = { 88, 752, 240, 264 },
};

static uint64_t find_debug_offsets(struct binary *binary)
{
	uint64_t runtime = binary_symbol(binary, "_PyRuntime");
	const uint8_t *cookie =
		binary_bytes(binary, runtime, strlen(DEBUG_COOKIE));

	if (!runtime)
		return binary_find_text(binary, DEBUG_COOKIE, true, 0);
	return cookie && !memcmp(cookie, DEBUG_COOKIE, strlen(DEBUG_COOKIE)) ?
		       runtime :
		       0;
}

/* The micro version in a string such as "3.9.18", if all such strings agree.
 * Linkers merge it into the end of a path that ends alike, as pyenv's do. */
static int find_micro(const struct binary *binary, int minor)
{
	uint64_t at = 0;
	char prefix[16];
	int micro = -1;

	snprintf(prefix, sizeof(prefix), "3.%d.", minor);
	while ((at = binary_find_text(binary, prefix, false, at))) {
		const char *string = binary_string(binary, at - 1);
		const char *digits =
			string && (!string[0] || string[0] == '/') ?
				binary_string(binary, at + strlen(prefix)) :
				NULL;
		size_t length = digits ? strspn(digits, "0123456789") : 0;
		int found;

		if (!length || length > 2 ||
		    (digits[length] && digits[length] != '+'))
			continue;
		found = (int)strtol(digits, NULL, 10);
		if (micro >= 0 && found != micro)
			return -1;
		micro = found;
	}
	return micro;
}

/* Before 3.11 no symbol holds the version, but each has functions of its own.
 * A program that exports nothing leaves only the version's string. */
static int guess_minor(struct binary *binary)
{
	int minor = 0;

	if (binary_symbol(binary, "PyGC_IsEnabled"))
		return 10;
	if (binary_symbol(binary, "_PyGC_InitState"))
		return 9;
	if (binary_symbol(binary, "PyGC_Collect"))
		return binary_symbol(binary, "PyConfig_Read") ? 8 : 0;
	for (int candidate = 9; candidate <= 12; candidate++) {
		if (find_micro(binary, candidate) < 0)
			continue;
		if (minor)
			return 0;
		minor = candidate;
	}
	return minor;
}

struct python_build python_identify(struct binary *binary)
{
	struct python_build build = { .debug_offsets =
					      find_debug_offsets(binary) };
	uint64_t hex = 0, free_threaded = 0;

	if (!binary_word(binary, binary_symbol(binary, "Py_Version"), &hex) &&
	    build.debug_offsets)
		binary_word(binary, build.debug_offsets + DEBUG_VERSION, &hex);
	if (build.debug_offsets)
		binary_word(binary, build.debug_offsets + DEBUG_FREE_THREADED,
			    &free_threaded);
	build.free_threaded = free_threaded;
	build.hex = (uint32_t)hex;
	if (hex) {
		build.minor = hex >> 24 == 3 ? (uint8_t)(hex >> 16) : 0;
		build.micro = (uint8_t)(hex >> 8);
	} else {
		build.minor = guess_minor(binary);
		build.micro =
			build.minor ? find_micro(binary, build.minor) : -1;
	}
	return build;
}

void python_describe(const struct python_build *build, char *text, size_t size)
{
	static const char *const levels[16] = {
		[0xa] = "a", [0xb] = "b", [0xc] = "rc"
	};
	const char *level = levels[build->hex >> 4 & 0xf];
	char micro[16] = "", serial[16] = "";

	if (build->micro >= 0)
		snprintf(micro, sizeof(micro), ".%d", build->micro);
	if (level)
		snprintf(serial, sizeof(serial), "%s%u", level,
			 build->hex & 0xf);
	if (build->minor)
		snprintf(text, size, "3.%d%s%s%s", build->minor, micro, serial,
			 build->free_threaded ? "t" : "");
}

/* Up to 3.12 only the place of the collector's state varies. */
static void classic_layout(struct binary *binary, int minor,
			   struct python_layout *layout)
{
	static const uint32_t usual_places[] = {
		[8] = 344, [9] = 616, [10] = 616, [11] = 648, [12] = 112
	};
	int64_t enabled;

	*layout = classic;
	layout->state = usual_places[minor];
	layout->state_in_runtime = minor == 8;
	if (returned_field(binary, binary_symbol(binary, "PyGC_IsEnabled"),
			   &enabled) &&
	    enabled > classic.enabled && enabled < UINT16_MAX)
		layout->state = (uint32_t)(enabled - classic.enabled);
}

uint16_t python_debug_offset(const struct binary *binary,
			     const struct python_build *build, uint64_t entry)
{
	uint64_t value = 0;

	binary_word(binary, build->debug_offsets + entry, &value);
	return value < UINT16_MAX ? (uint16_t)value : 0;
}

static void layout_3_14(const struct python_build *build,
			struct python_layout *layout)
{
	/* 3.14.5 went back to generations. */
	layout->incremental = build->micro < 5 && !build->free_threaded;
	layout->own_address = 0;
	layout->heap_size = (uint16_t)(layout->collecting + 24);
	layout->phase = (uint16_t)(layout->collecting + 44);
	layout->long_lived_total =
		layout->incremental ? 0 : (uint16_t)(layout->collecting + 48);
}

/* 3.15 keeps recent collections in a ring per generation, each followed by the
 * index of its newest. A free-threaded build's rings hold one record. */
static void lay_out_rings(struct python_layout *layout)
{
	static const uint8_t usual_lengths[GENERATIONS] = { 11, 3, 3 };
	uint16_t at = 0;

	layout->own_address = layout->long_lived_total = layout->enabled = 0;
	layout->padding = 0;
	layout->generations = 8;
	for (int i = 0; i < GENERATIONS; i++) {
		layout->ring_start[i] = at;
		at += (layout->free_threaded ? 1 : usual_lengths[i]) *
		      RING_RECORD_BYTES;
		layout->ring_index[i] = at;
		at += sizeof(uint64_t);
	}
	layout->ring_bytes = at;
}

/* Reads the collector's part of the table, if that is what starts there. */
static bool read_gc_part(const struct binary *binary,
			 const struct python_build *build, uint64_t part,
			 struct python_layout *layout)
{
	const uint16_t stats_bytes = GENERATIONS * STATS_RECORD_BYTES;
	uint16_t block_size;

	layout->collecting =
		python_debug_offset(binary, build, part + DEBUG_GC_COLLECTING);
	if (layout->collecting < stats_bytes ||
	    layout->collecting >= STATE_COPY_BYTES)
		return false;
	if (!layout->ring_bytes) {
		layout->stats = (uint16_t)(layout->collecting - stats_bytes);
		return true;
	}
	layout->stats =
		python_debug_offset(binary, build, part + DEBUG_GC_STATS);
	block_size =
		python_debug_offset(binary, build, part + DEBUG_GC_STATS_BYTES);
	/* 3.15.1 appends a sequence number. */
	return layout->stats && layout->stats < STATE_COPY_BYTES &&
	       (block_size == layout->ring_bytes ||
		block_size == layout->ring_bytes + sizeof(uint64_t));
}

static bool read_known_table(const struct binary *binary,
			     const struct python_build *build,
			     struct python_layout *layout)
{
	layout->state = python_debug_offset(binary, build,
					    known_tables[build->minor].state);
	return layout->state &&
	       read_gc_part(binary, build, known_tables[build->minor].gc_part,
			    layout);
}

/* The state opens with the flag that PyGC_IsEnabled returns. That offset is
 * believed if the table has it too. Otherwise 0. */
static uint32_t confirmed_state(struct binary *binary,
				const struct python_build *build)
{
	int64_t enabled;

	if (!returned_field(binary, binary_symbol(binary, "PyGC_IsEnabled"),
			    &enabled))
		return 0;
	for (uint64_t at = 0; at < DEBUG_INTERPRETER_PART_BYTES;
	     at += sizeof(uint64_t))
		if (python_debug_offset(binary, build,
					DEBUG_INTERPRETER_PART + at) == enabled)
			return (uint32_t)enabled;
	return 0;
}

/* Each version has added entries, which move those after them. So the
 * collector's part is known by its content. 0 unless exactly one place fits. */
static uint64_t find_gc_part(const struct binary *binary,
			     const struct python_build *build,
			     struct python_layout layout)
{
	uint64_t found = 0;

	for (uint64_t at = DEBUG_INTERPRETER_PART; at < DEBUG_LARGEST_TABLE;
	     at += sizeof(uint64_t)) {
		if (!read_gc_part(binary, build, at, &layout) ||
		    python_debug_offset(binary, build, at) <= layout.collecting)
			continue;
		if (found)
			return 0;
		found = at;
	}
	return found;
}

/* A wrong guess cannot harm the target, since the probes' places come from its
 * code and the handlers only read. They check what is guessed here. */
static bool read_newer_table(struct binary *binary,
			     const struct python_build *build,
			     struct python_layout *layout)
{
	uint64_t gc_part = find_gc_part(binary, build, *layout);

	layout->is_guess = true;
	layout->table_has_moved = gc_part != known_tables[NEWEST_MINOR].gc_part;
	layout->state = confirmed_state(binary, build);
	return layout->state && gc_part &&
	       read_gc_part(binary, build, gc_part, layout);
}

static int published_layout(struct binary *binary,
			    const struct python_build *build,
			    struct python_layout *layout,
			    struct problem *problem)
{
	*layout = classic;
	layout->decides_inside = true;
	layout->free_threaded = build->free_threaded;
	if (build->free_threaded)
		layout->own_address = 0;
	if (build->minor >= 15)
		lay_out_rings(layout);
	if (build->minor > NEWEST_MINOR)
		return build->debug_offsets &&
				       read_newer_table(binary, build, layout) ?
			       0 :
			       FAIL(problem,
				    "3.%d is newer than 3.%d, the newest that "
				    "this gctrace knows, and keeps its "
				    "statistics in another way",
				    build->minor, NEWEST_MINOR);
	if (!build->debug_offsets)
		return FAIL(problem,
			    "its table of offsets for debuggers is missing");
	if (!read_known_table(binary, build, layout))
		return FAIL(problem, "its table of offsets for debuggers has "
				     "an unknown form");
	if (build->minor == 14)
		layout_3_14(build, layout);
	if (build->minor == 15)
		layout->long_lived_total = (uint16_t)(layout->collecting + 40);
	return 0;
}

int python_find_layout(struct binary *binary, const struct python_build *build,
		       struct python_layout *layout, struct problem *problem)
{
	if (build->minor < OLDEST_MINOR)
		return FAIL(problem,
			    "it is older than 3.%d, or hides its version",
			    OLDEST_MINOR);
	if (build->minor >= 13)
		return published_layout(binary, build, layout, problem);
	classic_layout(binary, build->minor, layout);
	return 0;
}

struct python_threads python_find_threads(const struct binary *binary,
					  const struct python_build *build)
{
	static const struct python_threads unpublished[] = {
		[8] = { 8, 176, 0 },	[9] = { 8, 176, 0 },
		[10] = { 8, 176, 0 },	[11] = { 16, 152, 0 },
		[12] = { 72, 136, 24 },
	};
	int minor = build->minor < NEWEST_MINOR ? build->minor : NEWEST_MINOR;

	if (minor < (int)ARRAY_SIZE(unpublished))
		return unpublished[minor];
	return (struct python_threads){
		python_debug_offset(binary, build, DEBUG_FIRST_THREAD),
		python_debug_offset(binary, build,
				    known_tables[minor].thread_id),
		python_debug_offset(binary, build,
				    known_tables[minor].thread_status),
	};
}
