/* CPython: reads the collector's statistics at the entry and the exit of the
 * function that runs a collection. The generation whose count moved is the one
 * that was collected.
 *
 * What comes before the #include is shared with user/, as python.abi.h. */

#define GENERATIONS 3
#define STATE_COPY_BYTES 256
#define STATS_RECORD_BYTES 24
#define RING_RECORD_BYTES 64

enum python_role {
	PYTHON_ENTRY,
	PYTHON_EXIT,
	PYTHON_STOP_WORLD,
	PYTHON_START_WORLD,
	PYTHON_USDT_START,
	PYTHON_USDT_DONE
};
enum python_phase {
	PYTHON_MARK = 1
};
/* One more than CPython's _PyGC_Reason. */
enum python_cause {
	PYTHON_THRESHOLD = 1,
	PYTHON_SHUTDOWN,
	PYTHON_EXPLICIT
};
enum python_counter {
	PYTHON_EXAMINED_EST,
	PYTHON_COLLECTED_EST,
	PYTHON_COUNTERS
};
enum python_check {
	PYTHON_CHECK_STATE,
	PYTHON_CHECK_STATS,
	PYTHON_CHECK_ARGUMENTS,
	PYTHON_CHECK_LISTS
};

struct python_layout {
	unsigned int state; /* The collector's state, in the interpreter's. */
	/* Of _PyRuntime, the entry's argument. 0 if that is not known. */
	unsigned int runtime_bytes;
	unsigned short interpreter; /* In the thread's state. */

	/* In the collector's state. The last five are 0 where there is none. */
	unsigned short enabled;
	unsigned short generations;
	unsigned short stats;
	unsigned short collecting;
	unsigned short padding;	    /* Before `generations`, in most builds. */
	unsigned short own_address; /* A pointer to `generations`. */
	unsigned short long_lived_total;
	unsigned short heap_size;
	unsigned short phase;

	/* From 3.15 `stats` points to a block of rings, of this size. */
	unsigned short ring_bytes;
	unsigned short ring_start[GENERATIONS];
	unsigned short ring_index[GENERATIONS];

	_Bool state_in_runtime; /* 3.8 keeps it in _PyRuntime. */
	/* From 3.13 the function is given a reason, and may do nothing. */
	_Bool decides_inside;
	_Bool incremental;
	_Bool free_threaded;
};

#include "pause.bpf.h"

#define GENERATION_BYTES 24
#define GENERATION_THRESHOLD 16
#define GENERATION_COUNT 20
#define RING_RECORD_TOTALS 16
#define RINGS_COPY_BYTES 2048
#define RUNTIME_FINALIZING 16
#define LINK_FLAGS 3ULL
#define CHOOSE_GENERATION (-1)
#define INCREMENT 1
#define PHASE_MARK 0

/* The walk holds up the target, by 0.1 to 0.4 us an object. */
#define MOST_OBJECTS_WALKED 4000000

struct totals {
	__u64 collections;
	__u64 collected;
	__u64 uncollectable;
	__u64 candidates;
};

/* The call that this thread is in. */
struct call {
	__u64 state;
	/* The main thread's state, and its collector's, once they are known. */
	__u64 main_thread;
	__u64 main_state;
	struct totals before[GENERATIONS];
	__s64 walked[GENERATIONS]; /* Objects up to that generation, if
				    * known. */
	__s64 young_count;
	__s64 pending;
	__s64 heap_size;
	__s64 collection;
	__u32 nested; /* Calls made from inside this one. */
	__u32 stops;
	__u16 plan;
	__u16 generations; /* Their offset in the state. */
	__u8 generation;   /* As far as the entry can tell. */
	__u8 cause;
	bool active;
	bool trusted;
	bool lists_trusted;
	bool marking;
	TARGET_COPY(copy, STATE_COPY_BYTES);
	TARGET_COPY(rings, RINGS_COPY_BYTES);
};

_Static_assert(__builtin_offsetof(struct call, copy) <=
		       CLEARED_WORDS * sizeof(__u64),
	       "a call must start as zeroes");

static __always_inline int int_at(const struct call *call, __u64 offset)
{
	return (int)WORD_AT(call->copy, offset);
}

static __always_inline int count_of(const struct call *call, int generation)
{
	return int_at(call, call->generations + generation * GENERATION_BYTES +
				    GENERATION_COUNT);
}

static __always_inline bool is_due(const struct call *call, int generation)
{
	return count_of(call, generation) >
	       int_at(call, call->generations + generation * GENERATION_BYTES +
				    GENERATION_THRESHOLD);
}

static __always_inline __s64
long_lived_pending(const struct call *call, const struct python_layout *layout)
{
	return (__s64)WORD_AT(call->copy,
			      layout->long_lived_total + sizeof(__u64));
}

/* CPython's own rule for an automatic collection. */
static __always_inline __u8 generation_due(const struct call *call,
					   const struct python_layout *layout)
{
	__s64 long_lived = (__s64)WORD_AT(call->copy, layout->long_lived_total);

	if (is_due(call, 2) &&
	    (!layout->long_lived_total ||
	     long_lived_pending(call, layout) >= long_lived >> 2))
		return 2;
	if (is_due(call, 1))
		return 1;
	return is_due(call, 0) ? 0 : NO_GENERATION;
}

static __always_inline bool copy_state(struct call *call,
				       const struct python_layout *layout,
				       __u64 state)
{
	if (!read_target(call->copy, STATE_COPY_BYTES, state) ||
	    (__u32)int_at(call, layout->collecting) > 1)
		return false;
	/* Debian 13 aligns list heads to four bytes, so the first one starts
	 * where other builds have zeroes. */
	call->generations = layout->padding && int_at(call, layout->padding) ?
				    layout->padding :
				    layout->generations;
	call->lists_trusted = !layout->own_address ||
			      WORD_AT(call->copy, layout->own_address) ==
				      state + call->generations;
	/* From 3.13 the build itself says where the state is. */
	return call->lists_trusted || layout->decides_inside;
}

static __always_inline bool read_ring_totals(struct call *call,
					     const struct python_layout *layout,
					     struct totals *totals)
{
	__u64 size = layout->ring_bytes;

	barrier_var(size);
	if (size > sizeof(call->rings) ||
	    !read_target(call->rings, size, WORD_AT(call->copy, layout->stats)))
		return false;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++) {
		__u8 newest = WORD_AT(call->rings, layout->ring_index[i]);

		totals[i] = *(const struct totals *)PLACE_IN(
			call->rings, layout->ring_start[i] +
					     newest * RING_RECORD_BYTES +
					     RING_RECORD_TOTALS);
	}
	return true;
}

static __always_inline bool read_totals(struct call *call,
					const struct python_layout *layout,
					struct totals *totals)
{
	const __u64 *record = PLACE_IN(call->copy, layout->stats);

	if (layout->ring_bytes)
		return read_ring_totals(call, layout, totals);
	UNROLLED
	for (int i = 0; i < GENERATIONS;
	     i++, record += STATS_RECORD_BYTES / sizeof(*record))
		totals[i] =
			(struct totals){ record[0], record[1], record[2], 0 };
	return true;
}

struct list_walk {
	__u64 head;
	__u64 link;
};

static long walk_one_object(__u32 step, void *argument)
{
	struct list_walk *walk = argument;

	(void)step;
	walk->link = target_word(walk->link) & ~LINK_FLAGS;
	return !walk->link || walk->link == walk->head;
}

VERIFIED_ONCE int count_objects(struct call *call,
				const struct python_layout *layout)
{
	__s64 objects = 0;

	if (!call || !layout || !call->lists_trusted ||
	    !bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_loop) ||
	    layout->free_threaded || layout->ring_bytes ||
	    (layout->incremental && call->generation == INCREMENT))
		return 0;
	UNROLLED
	for (int i = 0; i < GENERATIONS && i <= call->generation; i++) {
		__u64 head = call->state + call->generations +
			     (__u64)i * GENERATION_BYTES;
		struct list_walk walk = { head, head };
		/* From 6.7 the verifier would unroll a count kept by the
		 * callback. */
		long steps = bpf_loop(MOST_OBJECTS_WALKED + 1 - objects,
				      walk_one_object, &walk, 0);

		if (steps <= 0 || walk.link != head)
			break;
		objects += steps - 1;
		call->walked[i] = objects;
	}
	return 0;
}

/* Before 3.13 nothing says why, so the cause is inferred. */
static __always_inline void infer_request(const struct hit *hit,
					  struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u8 due = int_at(call, layout->enabled) &&
				   int_at(call, call->generations +
							GENERATION_THRESHOLD) ?
			   generation_due(call, layout) :
			   NO_GENERATION;
	bool shutdown;

	if (layout->state_in_runtime) {
		shutdown = target_word(site_argument(hit) + RUNTIME_FINALIZING);
		call->generation = shutdown ? 2 : due;
	} else {
		shutdown = (int)function_argument(hit->regs, 4) == 1;
	}
	if (shutdown)
		call->cause = PYTHON_SHUTDOWN;
	else
		call->cause = due == call->generation && due != NO_GENERATION ?
				      PYTHON_THRESHOLD :
				      PYTHON_EXPLICIT;
}

static __always_inline void read_request(const struct hit *hit,
					 struct call *call)
{
	const struct python_layout *layout = hit->layout;
	int generation = (int)function_argument(hit->regs, 1);
	__u32 reason = function_argument(hit->regs, 2);

	call->generation =
		(__u32)generation < GENERATIONS && !layout->state_in_runtime ?
			generation :
			NO_GENERATION;
	call->cause = 0;
	if (!call->trusted)
		return;
	if (!layout->decides_inside) {
		infer_request(hit, call);
		return;
	}
	if (generation == CHOOSE_GENERATION)
		call->generation = layout->ring_bytes || !call->lists_trusted ?
					   NO_GENERATION :
					   generation_due(call, layout);
	if (check(hit, PYTHON_CHECK_ARGUMENTS,
		  reason < PYTHON_EXPLICIT && generation >= CHOOSE_GENERATION &&
			  generation < GENERATIONS))
		call->cause = reason + 1;
}

VERIFIED_ONCE int note_baseline(struct call *call,
				const struct python_layout *layout)
{
	if (!call || !layout)
		return 0;
	call->trusted =
		call->trusted && read_totals(call, layout, call->before);
	call->young_count = count_of(call, 0);
	call->pending = long_lived_pending(call, layout);
	call->heap_size = (__s64)WORD_AT(call->copy, layout->heap_size);
	call->marking = layout->incremental &&
			int_at(call, layout->phase) == PHASE_MARK;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++)
		call->walked[i] = NOT_KNOWN;
	return 0;
}

/* From 3.11 the main thread's state is a part of _PyRuntime, and so can never
 * come to belong to another interpreter. Remembering it saves a read. */
static __always_inline __u64 find_state(const struct hit *hit,
					struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u64 thread = function_argument(hit->regs, 0), state;

	if (layout->state_in_runtime)
		return site_argument(hit) + layout->state;
	if (thread == call->main_thread && call->plan == hit->site.plan)
		return call->main_state;
	state = target_word(thread + layout->interpreter) + layout->state;
	if (thread - site_argument(hit) < layout->runtime_bytes &&
	    state != layout->state) {
		call->main_thread = thread;
		call->main_state = state;
	}
	return state;
}

static __always_inline void on_entry(const struct hit *hit, struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u64 state = find_state(hit, call);
	bool trusted =
		check(hit, PYTHON_CHECK_STATE, copy_state(call, layout, state));
	bool busy = layout->decides_inside && int_at(call, layout->collecting);

	/* A finalizer asks for a collection, or ends a subinterpreter. Either
	 * way it is part of the pause that is open. */
	if (call->active && call->plan == hit->site.plan &&
	    (busy || state != call->state)) {
		call->nested++;
		return;
	}
	/* Without the GIL, the other collection may end before this one
	 * looks. */
	call->active = (trusted || !layout->decides_inside) &&
		       (!busy || layout->free_threaded);
	if (!call->active)
		return;
	call->state = state;
	call->plan = hit->site.plan;
	call->trusted = trusted;
	call->nested = call->stops = 0;
	check(hit, PYTHON_CHECK_LISTS, !trusted || call->lists_trusted);
	read_request(hit, call);
	if (layout->free_threaded)
		return;
	note_baseline(call, layout);
	if (hit->settings->deep && call->trusted)
		count_objects(call, layout);
	pause_begin(hit, call->generation);
}

/* Subinterpreters count apart, and may collect at once. */
static __always_inline __s64 next_collection(const struct hit *hit)
{
	return (__s64)__sync_fetch_and_add(&hit->image->state[0], 1) + 1;
}

/* Lower bounds, but for the young count: see docs/runtimes.md. */
static __always_inline __s64
estimate_examined(const struct call *call, const struct python_layout *layout,
		  const struct pause_record *record)
{
	__s64 found = record->collected + record->uncollectable;

	if (record->generation == 0 && !layout->free_threaded)
		return call->young_count;
	if (layout->incremental)
		return record->generation == INCREMENT ? NOT_KNOWN :
							 call->heap_size;
	if (record->generation == 1 && !layout->free_threaded)
		return long_lived_pending(call, layout) - call->pending + found;
	return (__s64)WORD_AT(call->copy, layout->long_lived_total) + found;
}

enum outcome {
	COLLECTED,
	DID_NOTHING,
	UNCLEAR
};

/* Returns an outcome. */
VERIFIED_ONCE int read_outcome(struct call *call,
			       const struct python_layout *layout,
			       struct pause_record *record)
{
	struct totals after[GENERATIONS], change = {};
	__s64 examined = NOT_KNOWN;
	__u8 generation = 0;

	if (!call || !layout || !record || !call->trusted ||
	    !copy_state(call, layout, call->state) ||
	    !read_totals(call, layout, after))
		return UNCLEAR;
	UNROLLED
	for (int i = 0; i < GENERATIONS; i++) {
		if (after[i].collections == call->before[i].collections)
			continue;
		generation = i;
		examined = call->walked[i];
		change.collections +=
			after[i].collections - call->before[i].collections;
		change.collected =
			after[i].collected - call->before[i].collected;
		change.uncollectable =
			after[i].uncollectable - call->before[i].uncollectable;
		change.candidates =
			after[i].candidates - call->before[i].candidates;
	}
	if (!change.collections && layout->decides_inside)
		return DID_NOTHING;
	if (change.collections != 1 ||
	    (__s64)(change.collected | change.uncollectable |
		    change.candidates) < 0)
		return UNCLEAR;
	record->generation = generation;
	record->collected = (__s64)change.collected;
	record->uncollectable = (__s64)change.uncollectable;
	record->examined =
		layout->ring_bytes ? (__s64)change.candidates : examined;
	examined = record->examined < 0 && call->lists_trusted ?
			   estimate_examined(call, layout, record) :
			   NOT_KNOWN;
	if (examined >= 0)
		pause_count(record, PYTHON_EXAMINED_EST, examined);
	return COLLECTED;
}

/* 3.8 passes no generation, so its cause rests on the rule having foreseen
 * it. */
static __always_inline __u8 confirmed_cause(const struct hit *hit,
					    const struct call *call,
					    __u8 generation)
{
	const struct python_layout *layout = hit->layout;

	if (call->generation == generation || call->generation == NO_GENERATION)
		return call->cause;
	if (layout->state_in_runtime)
		return PYTHON_EXPLICIT;
	check(hit, PYTHON_CHECK_ARGUMENTS, false);
	return 0;
}

static __always_inline void end_collection(const struct hit *hit,
					   struct call *call)
{
	const struct python_layout *layout = hit->layout;
	struct pause_record *record = pause_end(hit);
	enum outcome outcome;

	if (!record)
		return;
	outcome = read_outcome(call, layout, record);
	check(hit, PYTHON_CHECK_STATS, outcome != UNCLEAR || !call->trusted);
	record->cause = confirmed_cause(hit, call, record->generation);
	if (outcome != DID_NOTHING) {
		record->collections = 1;
		record->collection = next_collection(hit);
	} else if (call->marking && int_at(call, layout->phase) != PHASE_MARK) {
		record->phase = PYTHON_MARK;
	} else {
		return;
	}
	pause_submit(hit, PYTHON_COUNTERS);
}

/* Only the thread that won the right to collect gets here. */
static __always_inline void on_stop_world(const struct hit *hit,
					  struct call *call)
{
	struct pause_record *record;

	if (call->stops > 1)
		pause_submit(hit, PYTHON_COUNTERS);
	if (!call->stops) {
		call->trusted = copy_state(call, hit->layout, call->state);
		note_baseline(call, hit->layout);
		call->collection = next_collection(hit);
	}
	record = pause_begin(hit, call->generation);
	record->cause = call->cause;
	record->collection = call->collection;
	record->collections = !call->stops;
}

/* The second pause waits for the exit, where what was freed is known. */
static __always_inline void on_start_world(const struct hit *hit,
					   struct call *call)
{
	if (pause_end(hit) && ++call->stops == 1)
		pause_submit(hit, PYTHON_COUNTERS);
}

static __always_inline void on_exit(const struct hit *hit, struct call *call)
{
	const struct python_layout *layout = hit->layout;

	if (call->nested) {
		call->nested--;
		return;
	}
	call->active = false;
	if (!layout->free_threaded) {
		end_collection(hit, call);
	} else if (call->stops > 1) {
		check(hit, PYTHON_CHECK_STATS,
		      read_outcome(call, layout, &hit->thread->record) ==
			      COLLECTED);
		pause_submit(hit, PYTHON_COUNTERS);
	}
}

static __always_inline void on_usdt_start(const struct hit *hit)
{
	__u32 generation = site_argument(hit);

	pause_begin(hit, hit->site.kind != ARGUMENT_NONE &&
					 generation < GENERATIONS ?
				 generation :
				 NO_GENERATION);
}

/* The argument is collected and uncollectable objects together. */
static __always_inline void on_usdt_done(const struct hit *hit)
{
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	record->collections = 1;
	record->collection = next_collection(hit);
	if (hit->site.kind != ARGUMENT_NONE)
		pause_count(record, PYTHON_COLLECTED_EST,
			    (__s64)site_argument(hit));
	pause_submit(hit, PYTHON_COUNTERS);
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct call *call;
	struct hit hit;

	if (!hit_start(&hit, regs))
		return 0;
	call = THREAD_STATE(&hit, struct call);
	if (hit.site.role == PYTHON_ENTRY)
		on_entry(&hit, call);
	else if (hit.site.role == PYTHON_USDT_START)
		on_usdt_start(&hit);
	else if (hit.site.role == PYTHON_USDT_DONE)
		on_usdt_done(&hit);
	else if (!call->active || call->plan != hit.site.plan)
		return 0;
	else if (hit.site.role == PYTHON_EXIT)
		on_exit(&hit, call);
	else if (hit.site.role == PYTHON_STOP_WORLD && !call->nested)
		on_stop_world(&hit, call);
	else if (hit.site.role == PYTHON_START_WORLD && !call->nested)
		on_start_world(&hit, call);
	return 0;
}
