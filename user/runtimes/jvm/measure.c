/* What GC costs a HotSpot beyond its pauses: its collector's threads, ZGC's
 * stalls, and the heap. */
#include <string.h>
#include <sys/param.h>

#include "model/event.h"
#include "runtimes/jvm/allocation.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/settings.h"

/* A look at the tables is dear. After so many, only one a minute is made. */
#define EAGER_LOOKS 10

const struct counter_def jvm_counter_sync = {
	.name = "sync_ns",
	.label = "sync",
	.unit = UNIT_NS,
	.help = "The wait for threads to stop, which is part of the pause",
};
const struct counter_def jvm_counter_out_of_heap = {
	.name = "out_of_heap_errors",
	.label = "out_of_heap_errors",
	.has_own_wording = true,
	.help = "Times that an OutOfMemoryError was thrown for a full heap",
};

/* The VM thread runs the pauses, and with Serial does all the work. */
bool jvm_is_collector_thread(const char *name)
{
	static const char *const starts[] = {
		"VM Thread", "GC Thread",  "ParGC Thread",  "CMS ",
		"G1 ",	     "Shenandoah", "RuntimeWorker", "ZWorker",
		"ZDriver",   "ZDirector",  "ZStat",	    "ZUn",
		"XWorker",   "XDriver",	   "XDirector",	    "XStat",
		"XUn",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(name, starts[i], strlen(starts[i])))
			return true;
	return false;
}

struct reading_memo {
	int looks;
	bool has_looked; /* With success, so the next three are filled in. */
	int64_t settings[JVM_SETTINGS];
	bool tells_allocation;
	struct allocation_layout allocation;
	/* The total so far. UNKNOWN until a reading has set the start. */
	int64_t allocated;
};
_Static_assert(sizeof(struct reading_memo) <= MEASURE_MEMO_BYTES, "too large");

static void look(const struct count_query *target, struct reading_memo *memo)
{
	const struct jvm_layout *layout = (const void *)target->plan->layout;
	struct vm *vm = vm_open((const void *)target->plan->count_layout,
				target->memory, target->load_bias);

	memo->looks = MIN(memo->looks + 1, EAGER_LOOKS);
	memo->has_looked =
		jvm_settings_read(vm, target->plan->version, memo->settings);
	memo->allocation.exited = target->load_bias + layout->exited_allocated;
	memo->tells_allocation = memo->has_looked && layout->exited_allocated &&
				 allocation_layout_find(vm, &memo->allocation);
	vm_close(vm);
}

/* The total dips for a moment as a thread ends. */
static void add_allocation(const struct count_query *target,
			   struct reading_memo *memo, counter_list *sample)
{
	int64_t total = allocation_total(target, &memo->allocation);

	if (total < memo->allocated)
		return;
	if (memo->allocated != UNKNOWN)
		sample_add(sample, &counter_allocated, total - memo->allocated);
	memo->allocated = total;
}

/* G1 and CMS end a cycle with the young generation as full as it happens to be.
 * Generational Shenandoah reports its young cycles like its old ones. */
static bool cycles_give_the_level(int64_t collector)
{
	return collector == COLLECTOR_Z || collector == COLLECTOR_SHENANDOAH;
}

void jvm_measure(const struct measure_query *query, counter_list *sample)
{
	const struct jvm_process *process = query->state;
	struct reading_memo *memo = query->memo;

	if (query->is_first)
		memo->allocated = UNKNOWN;
	if (!memo->has_looked && query->target.plan->has_count &&
	    (memo->looks < EAGER_LOOKS || query->environment))
		look(&query->target, memo);
	if (!memo->has_looked)
		return;
	for (size_t i = 0; i < JVM_SETTINGS; i++)
		sample_add(sample, &jvm_settings[i], memo->settings[i]);
	sample_add(sample, &counter_heap_limit, memo->settings[JVM_MAX_HEAP]);
	if (memo->tells_allocation)
		add_allocation(&query->target, memo, sample);
	if (process && process->heap_after_cycle &&
	    cycles_give_the_level(memo->settings[JVM_COLLECTOR_IN_USE]))
		sample_add(sample, &counter_heap_bytes,
			   (int64_t)process->heap_after_cycle);
}

/* G1 and CMS only mark in their `old` pauses. The garbage goes later, so their
 * level is the least that a pause leaves between one marking and the next. */
struct pause_memo {
	bool has_marked;
	int64_t lowest; /* Since then. 0 before the first pause. */
	bool is_reported;
	struct jvm_process reported;
};
_Static_assert(sizeof(struct pause_memo) <= MEASURE_MEMO_BYTES, "too large");

static void report_lowest(struct pause_memo *memo, counter_list *sample)
{
	if (memo->lowest && !memo->is_reported)
		sample_add(sample, &counter_heap_bytes, memo->lowest);
	memo->is_reported = true;
}

/* G1's mixed collections start with the second pause after marking. So the heap
 * is at its lowest once a young one other than the first has come. */
static void note_after_marking(const struct gc_event *pause,
			       struct pause_memo *memo, counter_list *sample)
{
	bool is_first = !memo->lowest;

	if (is_first || pause->heap_bytes < memo->lowest) {
		memo->lowest = pause->heap_bytes;
		memo->is_reported = false;
	}
	if (!is_first && same_string(pause->generation, "young"))
		report_lowest(memo, sample);
}

void jvm_note_pause(const struct gc_event *pause, void *kept,
		    counter_list *sample)
{
	struct pause_memo *memo = kept;

	if (same_string(pause->generation, "full")) {
		sample_add(sample, &counter_heap_bytes, pause->heap_bytes);
		memo->has_marked = false;
		memo->lowest = 0;
	} else if (same_string(pause->generation, "old")) {
		report_lowest(memo, sample);
		memo->has_marked = !same_string(pause->phase, "G1PauseRemark");
		memo->lowest = 0;
	} else if (memo->has_marked && pause->heap_bytes > 0) {
		note_after_marking(pause, memo, sample);
	}
}

static void add_rise(counter_list *sample, const struct counter_def *def,
		     uint64_t before, uint64_t now)
{
	if (now > before)
		sample_add(sample, def, (int64_t)(now - before));
}

void jvm_note_state(const void *state, void *kept, counter_list *sample)
{
	struct jvm_process *before = &((struct pause_memo *)kept)->reported;
	const struct jvm_process *now = state;

	add_rise(sample, &counter_stalls, before->stalls, now->stalls);
	add_rise(sample, &counter_stall_ns, before->stall_ns, now->stall_ns);
	add_rise(sample, &jvm_counter_out_of_heap, before->out_of_heap_errors,
		 now->out_of_heap_errors);
	*before = *now;
}
