/* What the files of the CPython locator share. */
#pragma once

#include "runtimes/runtime.h"

#include "bpf/runtimes/python/abi.h"

#define NEWEST_MINOR 15

struct python_build {
	int minor;    /* 0 if the version is not known. */
	int micro;    /* -1 if it is not known. */
	uint32_t hex; /* As in sys.hexversion; 0 before 3.11. */
	bool free_threaded;
	uint64_t debug_offsets; /* The address of that table, from 3.13. */
};

struct python_build python_identify(struct binary *binary);
void python_describe(const struct python_build *build, char *text, size_t size);
int python_find_layout(struct binary *binary, const struct python_build *build,
		       struct python_layout *layout, struct problem *problem);
/* An entry of the table for debuggers; 0 if it is missing or absurd. */
uint16_t python_debug_offset(const struct binary *binary,
			     const struct python_build *build, uint64_t entry);
/* For a build that has a layout. All zeroes if its frames cannot be read. */
struct python_frames python_find_frames(const struct binary *binary,
					const struct python_build *build);
/* The same for the way to its threads. */
struct python_threads python_find_threads(const struct binary *binary,
					  const struct python_build *build);

struct line_table {
	enum python_line_format format;
	const uint8_t *bytes;
	size_t size;
	bool is_cut; /* These are only its first bytes. */
	int first_line;
};

#define LINE_UNKNOWN (-1)
#define LINE_NONE (-2) /* The compiler gave the instruction no line. */

/* The instruction is an offset in bytes. The table may hold anything. */
int python_line_at(const struct line_table *table, int instruction);
/* Adds a string's characters, each `width` bytes wide, as UTF-8. */
bool python_add_characters(struct text *text, const uint8_t *bytes, size_t size,
			   size_t width);
bool python_name_frame(const struct frame_query *query, struct text *names);

/* garbage.c. Adds the sites for --garbage, and says whether there are any. */
bool python_plan_garbage(struct binary *binary, struct plan *plan);

/* count.c */
bool python_plan_count(struct binary *binary, struct plan *plan);
read_count_fn python_read_count;
bool python_locate(const struct count_query *query,
		   const struct own_count *count, struct watch *watch);
/* The address of the main interpreter's collector state, or 0. */
uint64_t python_main_state(const struct count_query *query);

/* advice.c */
void python_advise(const struct process *process, advice_list *list);

/* census.c */
int python_plan_census(struct binary *binary, struct plan *plan,
		       struct problem *problem);
int python_take_census(const struct census_query *query, struct census *result,
		       struct problem *problem);

/* measure.c */
extern const struct counter_def python_thresholds[GENERATIONS], python_enabled;
void python_measure(const struct measure_query *query, counter_list *sample);
