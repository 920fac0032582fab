/* CPython's own count of collections, as gc.get_stats() gives it, summed over
 * the interpreters that _PyRuntime lists. */
#include "runtimes/python/python.h"

#define MAX_INTERPRETERS 1024
/* In a record of 3.15's rings. */
#define RING_RECORD_COLLECTIONS 16

/* In the table of offsets for debuggers, from 3.13. */
#define DEBUG_INTERPRETERS_HEAD 40
#define DEBUG_INTERPRETER_NEXT 64

struct python_count_layout {
	uint64_t runtime; /* The address of _PyRuntime. */
	uint32_t list;	  /* In _PyRuntime. */
	uint32_t next;	  /* In an interpreter, like `state`. */
	uint32_t state;	  /* The collector's. */
	uint16_t stats;	  /* In that. */
	/* From 3.15 `stats` points to rings, which start and end here. */
	uint16_t ring_start[GENERATIONS];
	uint16_t ring_end[GENERATIONS];
	/* Only 3.8 needs these: a list, and the state's pointer to it. */
	uint16_t generations;
	uint16_t own_address;
	bool state_in_runtime;
};

bool python_plan_count(struct binary *binary, struct plan *plan)
{
	struct python_build build = python_identify(binary);
	struct python_count_layout count = { 0 };
	struct python_layout layout;
	struct problem ignored;

	if (python_find_layout(binary, &build, &layout, &ignored))
		return false;
	count.runtime = build.debug_offsets ?
				build.debug_offsets :
				binary_symbol(binary, "_PyRuntime");
	count.list = build.minor >= 11 ? 40 : 32;
	if (build.debug_offsets) {
		count.list = python_debug_offset(binary, &build,
						 DEBUG_INTERPRETERS_HEAD);
		count.next = python_debug_offset(binary, &build,
						 DEBUG_INTERPRETER_NEXT);
	}
	count.state = layout.state;
	count.stats = layout.stats;
	count.generations = layout.generations;
	count.own_address = layout.own_address;
	count.state_in_runtime = layout.state_in_runtime;
	memcpy(count.ring_start, layout.ring_start, sizeof(count.ring_start));
	memcpy(count.ring_end, layout.ring_index, sizeof(count.ring_end));
	PLAN_SET_COUNT_LAYOUT(plan, count);
	return count.runtime && count.list;
}

/* Each record of a ring holds a running total, so the greatest is the newest.
 */
static bool add_ring(const struct count_query *query, uint64_t start,
		     uint64_t end, int generation, struct own_count *count)
{
	struct count_word word = { start + RING_RECORD_COLLECTIONS, true,
				   WORD_ADDS, generation };

	for (; word.address < end; word.address += RING_RECORD_BYTES) {
		if (!own_count_add_word(count, query, word))
			return false;
		word.kind = WORD_IS_ALTERNATIVE;
	}
	return true;
}

static bool add_generations(const struct count_query *query, uint64_t state,
			    struct own_count *count)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t stats = state + layout->stats;
	bool has_rings = layout->ring_end[0];
	bool read = !has_rings || count_read_pointer(query, stats, &stats);

	for (int i = 0; read && i < GENERATIONS; i++)
		read = has_rings ?
			       add_ring(query, stats + layout->ring_start[i],
					stats + layout->ring_end[i], i, count) :
			       own_count_add(count, query,
					     stats + i * STATS_RECORD_BYTES,
					     sizeof(uint64_t), i);
	return read;
}

/* The list ends with the main interpreter. Any other can be freed while it is
 * read, and its link then leads elsewhere. */
static bool add_interpreters(const struct count_query *query, uint64_t newest,
			     uint64_t main, struct own_count *count)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t interpreter = newest;

	for (int seen = 0; seen < MAX_INTERPRETERS && interpreter; seen++) {
		if (!add_generations(query, interpreter + layout->state, count))
			return false;
		count->scope += interpreter;
		if (interpreter == main)
			return true;
		if (!count_read_pointer(query, interpreter + layout->next,
					&interpreter))
			return false;
	}
	return false;
}

/* 3.8 has one collector, in _PyRuntime. No pointer is followed on the way
 * there, so nothing else would show that a library is only half loaded, and
 * that its variables still hold other bytes of its file. */
static bool add_only_collector(const struct count_query *query,
			       struct own_count *count)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t state = query->load_bias + layout->runtime + layout->state;
	uint64_t youngest;

	return count_read_pointer(query, state + layout->own_address,
				  &youngest) &&
	       youngest == state + layout->generations &&
	       add_generations(query, state, count);
}

struct interpreter_list {
	uint64_t newest;
	uint64_t main;
	uint64_t next_id;
};

static bool read_list(const struct count_query *query,
		      struct interpreter_list *list)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;

	return query->memory->read(query->memory,
				   query->load_bias + layout->runtime +
					   layout->list,
				   list, sizeof(*list));
}

uint64_t python_main_state(const struct count_query *query)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	struct interpreter_list list;

	if (!query->plan->has_count || !read_list(query, &list) || !list.main)
		return 0;
	return layout->state + (layout->state_in_runtime ?
					query->load_bias + layout->runtime :
					list.main);
}

enum count_result python_read_count(const struct count_query *query,
				    struct own_count *count)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	struct interpreter_list list, again;

	if (!read_list(query, &list))
		return COUNT_UNREADABLE;
	/* A runtime that has been shut down has used an id. */
	if (!list.main)
		return (int64_t)list.next_id <= 0 ? COUNT_NOT_STARTED :
						    COUNT_UNREADABLE;
	if (layout->state_in_runtime)
		return add_only_collector(query, count) ? COUNT_READ :
							  COUNT_UNREADABLE;
	if (!add_interpreters(query, list.newest, list.main, count) ||
	    !read_list(query, &again) ||
	    memcmp(&list, &again, sizeof(list)) != 0)
		return COUNT_UNREADABLE;
	count->scope += list.next_id;
	if (list.newest != list.main)
		count->words.count = 0;
	return COUNT_READ;
}

bool python_locate(const struct count_query *query,
		   const struct own_count *count, struct watch *watch)
{
	const struct python_count_layout *layout =
		(const void *)query->plan->count_layout;
	uint64_t runtime = query->load_bias + layout->runtime;
	struct python_watch own = { runtime, runtime + layout->list,
				    layout->next };

	(void)count;
	WATCH_SET_OWN(watch, own);
	return true;
}
