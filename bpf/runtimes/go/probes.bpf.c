/* Go. A cycle stops the world twice, on any two threads, and more often if
 * marking turns out not to be done. One stop begins and ends on one thread, and
 * the runtime holds a lock from before the first probe until after the last.
 *
 * A pause lasts as long as the runtime says: the growth of work.pauseNS, its
 * sum for the cycle. The probes' own clock would also count the time for which
 * the thread loses its CPU to those that it wakes.
 *
 * A plugin runs its own copy of the code on its host's variables, so one cycle
 * can pass through several files. Libraries for C each have a whole runtime,
 * and their cycles overlap. The address of the sum tells which runtime a hit is
 * in. */
#include "bpf/runtimes/go/abi.h"
#include "bpf/runtimes/go/frames.bpf.h"

#define FULL 0
#define MAX_COPIES 12

/* One copy of the runtime. Its lock guards all but the taking of the place. Go
 * cannot be unloaded, so a place is never given back. */
struct go_copy {
	__u64 sum_address; /* 0 while the place is free. */
	__u64 cycle : 48;  /* The number of the latest. */
	__u64 cause : 8;   /* 0 if that cycle's start was not seen. */
	__u64 in_cycle : 1;
	__u64 is_in_live_heap : 1;
};

struct go_process {
	struct go_copy copies[MAX_COPIES];
	__u64 live_heap; /* Of those that have ended a cycle. */
};

/* What the thread has seen of its latest stop. */
struct go_thread {
	__s64 sum_at_stop;
	__s64 live_at_stop; /* As the cycle before left it. */
	__u8 cause;
};
DEFINE_THREAD_STATE(struct go_thread);

/* 0 if it cannot be read. */
VERIFIED_ONCE __u64 address_in_process(__u64 load_bias, __u64 pointer,
				       __u64 offset)
{
	__u64 base = load_bias;

	if (pointer && !read_target(&base, sizeof(base), load_bias + pointer))
		return 0;
	return base + offset;
}

#define LAYOUT(hit) ((const struct go_layout *)(hit)->layout)
#define ADDRESS_OF(hit, variable)                                             \
	address_in_process(site_argument(hit), LAYOUT(hit)->variable.pointer, \
			   LAYOUT(hit)->variable.offset)

/* Negative if it cannot be read. */
VERIFIED_ONCE __s64 number_at(__u64 address)
{
	__s64 number;

	return read_target(&number, sizeof(number), address) ? number : -1;
}

static __always_inline __s64 live_heap(const struct hit *hit)
{
	return number_at(ADDRESS_OF(hit, heap_at_end) + sizeof(__u64));
}

static __always_inline void on_stop(const struct hit *hit, __u8 phase)
{
	THREAD_STATE(hit)->sum_at_stop = number_at(ADDRESS_OF(hit, pause_sum));
	if (phase == GO_MARK_TERMINATION && LAYOUT(hit)->has_cycle_figures)
		THREAD_STATE(hit)->live_at_stop = live_heap(hit);
	THREAD_STATE(hit)->cause = 0;
	pause_begin(hit, FULL)->phase = phase;
	/* The goroutine that ends the marking is merely the last one at it. */
	if (phase == GO_SWEEP_TERMINATION && wants_stacks(hit))
		take_stack(hit);
}

static __always_inline void on_cause(const struct hit *hit)
{
	__u64 kind = site_argument(hit);

	THREAD_STATE(hit)->cause =
		check(hit, GO_CHECK_CAUSE, kind < GO_EXPLICIT) ? kind + 1 : 0;
}

/* Takes a free place if the copy has none. MAX_COPIES if none is free. */
VERIFIED_ONCE __u64 place_of_copy(struct go_process *process, __u64 sum_address)
{
	if (!process || !sum_address)
		return MAX_COPIES;
	UNROLLED
	for (int i = 0; i < MAX_COPIES; i++) {
		__u64 *owner = &process->copies[i].sum_address;

		if (*owner == sum_address ||
		    !__sync_val_compare_and_swap(owner, 0, sum_address))
			return i;
	}
	return MAX_COPIES;
}

/* For the pause that ends a cycle. What a copy allocated before the first cycle
 * that is seen may be from long before tracing began, so it is left out. */
static __always_inline void add_figures(const struct hit *hit,
					struct pause_record *record,
					struct go_copy *copy)
{
	struct go_process *process = PROCESS_STATE(hit, struct go_process);
	__s64 before = THREAD_STATE(hit)->live_at_stop, live = live_heap(hit);
	__s64 at_end = number_at(ADDRESS_OF(hit, heap_at_end));
	__s64 assists = number_at(ADDRESS_OF(hit, assist_time));
	__s64 change = live;

	if (!check(hit, GO_CHECK_FIGURES,
		   (before | live | at_end | assists) >= 0))
		return;
	pause_count(record, GO_ASSIST_NS, assists);
	if (copy->is_in_live_heap) {
		change -= before;
		pause_count(record, GO_GROWTH_BYTES,
			    at_end > before ? at_end - before : 0);
	}
	copy->is_in_live_heap = true;
	record->heap_bytes =
		(__s64)__sync_fetch_and_add(&process->live_heap, change) +
		change;
}

/* Gives the record its cycle's number, cause and figures. */
static __always_inline void join_cycle(const struct hit *hit,
				       struct pause_record *record,
				       __u64 sum_address)
{
	struct go_process *process = PROCESS_STATE(hit, struct go_process);
	__u64 place = place_of_copy(process, sum_address);
	bool begins = record->phase == GO_SWEEP_TERMINATION;
	struct go_copy *copy;

	barrier_var(place);
	if (!check(hit, GO_CHECK_ROOM, place < MAX_COPIES))
		return;
	copy = &process->copies[place];
	/* Tracing may begin within a cycle. After that, a pause can only have
	 * been missed in a plugin that had no probes. */
	check(hit, GO_CHECK_WHOLE, !copy->cycle || begins != copy->in_cycle);
	if (begins || !copy->in_cycle) {
		copy->cycle = next_collection(hit);
		copy->cause = THREAD_STATE(hit)->cause;
	}
	record->collection = copy->cycle;
	record->cause = copy->cause;
	copy->in_cycle = !record->collections;
	if (record->collections && LAYOUT(hit)->has_cycle_figures)
		add_figures(hit, record, copy);
}

static __always_inline void take_runtimes_time(const struct hit *hit,
					       struct pause_record *record,
					       __s64 after)
{
	__s64 before = THREAD_STATE(hit)->sum_at_stop;
	__u64 now = record->start + record->pause_ns;

	if (!check(hit, GO_CHECK_TIME,
		   before >= 0 && after >= before &&
			   (__u64)(after - before) < now))
		return;
	/* Up to 1.21 the runtime's clock starts before the probe. */
	if (after - before > record->pause_ns)
		record->start = now - (after - before);
	record->pause_ns = after - before;
}

static __always_inline void on_resume(const struct hit *hit, bool ends_cycle)
{
	struct pause_record *record = pause_end(hit);
	__u64 sum = ADDRESS_OF(hit, pause_sum), stopped_at;

	if (!record)
		return;
	stopped_at = record->start;
	take_runtimes_time(hit, record, number_at(sum));
	/* Other threads take part in stopping. */
	record->cpu_ns = NOT_KNOWN;
	record->collections = ends_cycle;
	join_cycle(hit, record, sum);
	if (!wants_stacks(hit) ||
	    !submit_with_stack(hit, stopped_at, GO_COUNTERS))
		pause_submit(hit, GO_COUNTERS);
}

static __always_inline int handle(struct pt_regs *regs, const bool stacks)
{
	struct hit hit = { .stacks = stacks };

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	switch (hit.site.role) {
	case GO_SWEEP_STOP:
		on_stop(&hit, GO_SWEEP_TERMINATION);
		break;
	case GO_CAUSE:
		on_cause(&hit);
		break;
	case GO_MARK_STOP:
		on_stop(&hit, GO_MARK_TERMINATION);
		break;
	default:
		on_resume(&hit, hit.site.role == GO_END);
	}
	return 0;
}

DEFINE_BOTH_PROGRAMS(handle)
