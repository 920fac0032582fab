/* CPython: reads the collector's statistics at the entry and the exit of the
 * function that runs a collection. The generation whose count moved is the one
 * that was collected.
 *
 * What comes before the #include is shared with user/, as python.abi.h. */

#define GENERATIONS 3
#define STATE_COPY_BYTES 256
#define STATS_RECORD_BYTES 24
#define RING_RECORD_BYTES 64
#define OBJECT_COPY_BYTES 512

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
	PYTHON_CHECK_LISTS,
	PYTHON_CHECK_FRAMES,
	PYTHON_CHECK_ROOM
};

enum python_line_format {
	PYTHON_LINES_3_8,
	PYTHON_LINES_3_10,
	PYTHON_LINES_3_11
};

/* The way from a thread's state to the code that it runs. */
struct python_frames {
	unsigned short current_thread; /* In _PyRuntime; only 3.8 needs it. */
	unsigned short top; /* In the thread's state. 0 if none is known. */
	unsigned short top_in_c_frame;

	/* In a frame. It has an owner from 3.11. */
	unsigned short frame_bytes;
	unsigned short previous;
	unsigned short code;
	unsigned short instruction;
	unsigned short owner;
	unsigned short copy_index; /* Which of `copies` it runs. */

	/* In a code object. The last three are 0 where there is none. */
	unsigned short code_bytes;
	unsigned short file;
	unsigned short function;
	unsigned short first_line;
	unsigned short lines;
	unsigned short bytecode;
	unsigned short first_traceable;
	unsigned short copies; /* Of the bytecode, one for each thread. */

	unsigned short type; /* In any object. */
	/* In a string: where its characters start, and the lowest bit of their
	 * width in its flags. */
	unsigned short ascii_text;
	unsigned short wide_text;
	unsigned char width_bit;

	unsigned char line_format;
	_Bool through_c_frame; /* `top` leads to one, in 3.11 and 3.12. */
};

struct python_part {
	unsigned int start; /* From the start of the place. */
	unsigned int bytes;
};

/* With --stacks, this and then its parts follow a record's counters. */
struct python_place {
	struct python_part file;
	struct python_part function;
	struct python_part lines;
	int first_line;
	int instruction;	  /* In bytes. Negative before the first. */
	unsigned char file_width; /* The bytes in a character. */
	unsigned char function_width;
	unsigned char line_format;
	unsigned char lines_are_cut;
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

	struct python_frames frames;
};

#include "python_cause.bpf.h"
#include "python_counts.bpf.h"
#include "python_place.bpf.h"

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
	if (hit->stacks)
		call->thread = calling_thread(hit);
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

static __always_inline void submit(const struct hit *hit, struct call *call)
{
	if (!hit->stacks || !submit_with_place(hit, call))
		pause_submit(hit, PYTHON_COUNTERS);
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
	submit(hit, call);
}

/* Only the thread that won the right to collect gets here. */
static __always_inline void on_stop_world(const struct hit *hit,
					  struct call *call)
{
	struct pause_record *record;

	if (call->stops > 1)
		submit(hit, call);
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
		submit(hit, call);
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
		submit(hit, call);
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

static __always_inline int handle(struct pt_regs *regs, const bool stacks)
{
	struct hit hit = { .stacks = stacks };
	struct call *call;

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

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	return handle(regs, false);
}

SEC("uprobe")
int probe_with_stacks(struct pt_regs *regs)
{
	return handle(regs, true);
}
