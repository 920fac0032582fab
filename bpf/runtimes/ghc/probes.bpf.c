/* GHC: probes the calls by which the runtime system keeps its own statistics.
 * It makes them whatever its flags. One thread leads a collection from start to
 * end, and in a parallel one others visit some of the roots. */
#include "bpf/pause.bpf.h"
#include "bpf/runtimes/ghc/abi.h"

#define WORD_BYTES 8
#define MAX_WORDS (1ULL << 44)
#define MAX_THREADS 0xffff
#define MAX_GHC_GENERATIONS 0xffff
#define LONGEST_LIST (1 << 20)
#define LARGEST_TABLE (1 << 22)
#define SLOTS_PER_READ 64 /* The table's size is a multiple of this. */
#define TAG_BITS 3ULL

struct ghc_process {
	__u64 roots[GHC_CLASSES];
	__u64 roots_ns[GHC_CLASSES];
	__u64 last_major; /* The last collection of the oldest generation. */
	__u8 uncounted[GHC_CLASSES];
	__u8 oldest;
};

struct ghc_thread {
	__u64 sync_since;
	__u64 class_since;
	__u32 kind;
	__u32 cause;
	/* The walk in progress. */
	__u64 next;
	__u64 link;
	__u64 table;
	__u64 table_bytes;
	__u64 count;
	bool failed;
	__u64 slots[SLOTS_PER_READ];
};
DEFINE_THREAD_STATE(struct ghc_thread);

/* What bpf_loop() hands to each step must be on the stack. */
struct walker {
	struct ghc_thread *thread;
};

static __always_inline __u64 walk_read(struct ghc_thread *thread, __u64 address,
				       const __u32 size)
{
	__u64 value = 0;

	if (!read_target(&value, size, address))
		thread->failed = true;
	return value;
}

static long step_in_list(__u32 step __attribute__((unused)),
			 const struct walker *walker)
{
	struct ghc_thread *thread = walker->thread;
	__u64 item = thread->next & ~TAG_BITS;

	if (!item)
		return 1;
	thread->count++;
	thread->next = walk_read(thread, item + thread->link, WORD_BYTES);
	return 0;
}

static long step_in_blocks(__u32 step __attribute__((unused)),
			   const struct walker *walker)
{
	struct ghc_thread *thread = walker->thread;
	struct {
		__u64 start, free, link;
	} block;

	if (!thread->next)
		return 1;
	if (!read_target(&block, sizeof(block), thread->next) ||
	    block.free - block.start > LONGEST_LIST)
		return 1;
	thread->count += (block.free - block.start) / WORD_BYTES;
	thread->next = block.link;
	return 0;
}

/* A free slot is null, or points at the next free one. There are no branches,
 * since each would double the verifier's work. */
static long step_in_table(__u32 step, const struct walker *walker)
{
	struct ghc_thread *thread = walker->thread;
	__u64 last = thread->table + thread->table_bytes - 1;

	if (!read_target(thread->slots, sizeof(thread->slots),
			 thread->table + step * sizeof(thread->slots))) {
		thread->failed = true;
		return 1;
	}
	UNROLLED
	for (int i = 0; i < SLOTS_PER_READ; i++) {
		__u64 slot = thread->slots[i], negated = -slot;
		__u64 outside = (slot - thread->table) | (last - slot);

		barrier_var(negated);
		thread->count += (outside & negated) >> 63;
	}
	return 0;
}

static __always_inline void count_list(struct ghc_thread *thread, __u64 head,
				       __u64 link)
{
	struct walker walker = { thread };

	thread->next = walk_read(thread, head, WORD_BYTES);
	thread->link = link;
	bpf_loop(LONGEST_LIST, step_in_list, &walker, 0);
	thread->failed |= thread->next > TAG_BITS;
}

static __always_inline void count_blocks(struct ghc_thread *thread, __u64 first)
{
	struct walker walker = { thread };

	thread->next = first;
	bpf_loop(LONGEST_LIST, step_in_blocks, &walker, 0);
	thread->failed |= thread->next != 0;
}

/* Only the generations that are being collected have their weak pointers
 * visited. Each starts with its number, so the oldest tells their size. */
static __always_inline void count_weak(struct ghc_thread *thread,
				       const struct ghc_layout *layout,
				       __u64 bias)
{
	__u64 first = walk_read(thread, bias + layout->generations, WORD_BYTES);
	__u64 oldest =
		walk_read(thread, bias + layout->oldest_generation, WORD_BYTES);
	__u64 size = (oldest - first) / walk_read(thread, oldest, 4);
	__u64 last = walk_read(thread, bias + layout->collected_generation, 4);

	thread->failed |= last >= NO_GENERATION;
	UNROLLED
	for (__u64 number = 0; number < NO_GENERATION; number++)
		if (number <= last)
			count_list(thread,
				   first + number * size + GHC_WEAK_LIST,
				   layout->next_weak);
}

static __always_inline void count_stable(struct ghc_thread *thread,
					 const struct ghc_layout *layout,
					 __u64 bias)
{
	__u64 slots = walk_read(thread, bias + layout->stable_table_size, 4);
	struct walker walker = { thread };

	thread->table =
		walk_read(thread, bias + layout->stable_table, WORD_BYTES);
	thread->table_bytes = slots * WORD_BYTES;
	if (slots > LARGEST_TABLE || slots % SLOTS_PER_READ)
		thread->failed = true;
	else
		bpf_loop(slots / SLOTS_PER_READ, step_in_table, &walker, 0);
}

static __always_inline void count_roots(const struct hit *hit,
					struct ghc_thread *thread, __u32 kind)
{
	const struct ghc_layout *layout = hit->layout;
	__u64 bias = site_argument(hit);

	switch (kind) {
	case GHC_MUTLIST:
		count_blocks(thread, function_argument(hit->regs, 0));
		break;
	case GHC_CAF:
		count_list(thread, bias + layout->caf_lists[0],
			   layout->next_caf);
		count_list(thread, bias + layout->caf_lists[1],
			   layout->next_caf);
		break;
	case GHC_CAP:
		thread->count = layout->capability_roots;
		count_list(thread,
			   function_argument(hit->regs, 2) +
				   layout->suspended_calls,
			   layout->next_call);
		break;
	case GHC_SCHED:
		thread->count = layout->scheduler_roots;
		break;
	case GHC_WEAKPTR:
		count_weak(thread, layout, bias);
		break;
	default:
		count_stable(thread, layout, bias);
	}
}

static __always_inline void end_class(const struct hit *hit,
				      struct ghc_thread *thread)
{
	struct ghc_process *process = PROCESS_STATE(hit, struct ghc_process);
	__u64 kind = thread->kind;

	barrier_var(kind);
	if (thread->class_since && kind < GHC_CLASSES)
		__sync_fetch_and_add(&process->roots_ns[kind],
				     bpf_ktime_get_ns() - thread->class_since);
	thread->class_since = 0;
}

/* The roots are counted before the class's clock starts. */
static __always_inline void begin_class(const struct hit *hit,
					struct ghc_thread *thread, __u64 kind)
{
	struct ghc_process *process = PROCESS_STATE(hit, struct ghc_process);
	const struct ghc_layout *layout = hit->layout;

	thread->count = 0;
	thread->failed = false;
	if (layout->counted_classes >> kind & 1)
		count_roots(hit, thread, kind);
	barrier_var(kind);
	if (kind >= GHC_CLASSES)
		return;
	if (!check(hit, GHC_CHECK_WALK, !thread->failed))
		process->uncounted[kind] = true;
	__sync_fetch_and_add(&process->roots[kind], thread->count);
	thread->kind = kind;
	thread->class_since = bpf_ktime_get_ns();
}

static __always_inline void report_roots(const struct hit *hit,
					 struct pause_record *record)
{
	const struct ghc_process *process =
		PROCESS_STATE(hit, struct ghc_process);
	const struct ghc_layout *layout = hit->layout;
	__u32 counted = layout->counted_classes;

	UNROLLED
	for (int i = 0; i < GHC_CLASSES; i++) {
		record->counters[GHC_ROOT_COUNTS + i] =
			(__s64)process->roots[i];
		record->counters[GHC_ROOT_TIMES + i] =
			(__s64)process->roots_ns[i];
		counted &= ~(process->uncounted[i] << i);
	}
	record->known_counters |= counted << GHC_ROOT_COUNTS |
				  layout->timed_classes << GHC_ROOT_TIMES;
}

/* Unless it insists on a major collection, the scheduler asks for one because
 * the allocation area is full, or for the heap profiler. */
static __always_inline __u32 scheduled_cause(const struct hit *hit)
{
	const struct ghc_layout *layout = hit->layout;
	__u8 census;

	if ((__u8)register_by_dwarf_number(hit->regs,
					   layout->force_major_register) ||
	    !read_target(&census, sizeof(census),
			 site_argument(hit) + layout->census_is_due))
		return GHC_NO_CAUSE;
	return census ? GHC_CENSUS : GHC_ALLOCATION;
}

static __always_inline void on_start(const struct hit *hit,
				     struct ghc_thread *thread)
{
	struct ghc_process *process = PROCESS_STATE(hit, struct ghc_process);
	const struct ghc_layout *layout = hit->layout;
	struct pause_record *record;

	__builtin_memset(process->roots, 0, sizeof(process->roots));
	__builtin_memset(process->roots_ns, 0, sizeof(process->roots_ns));
	__builtin_memset(process->uncounted, 0, sizeof(process->uncounted));
	record = pause_begin(hit, NO_GENERATION);
	record->cause = thread->cause;
	if (thread->sync_since)
		pause_count(record, GHC_SYNC_NS,
			    (__s64)(record->start - thread->sync_since));
	else if (!layout->threaded)
		pause_count(record, GHC_SYNC_NS, 0);
	thread->cause = GHC_NO_CAUSE;
	thread->sync_since = 0;
}

static __always_inline void read_results(const struct hit *hit,
					 struct pause_record *record)
{
	struct ghc_process *process = PROCESS_STATE(hit, struct ghc_process);
	__u64 live = function_argument(hit->regs, 2);
	__u64 copied = function_argument(hit->regs, 3);
	__u32 generation = function_argument(hit->regs, 5);
	__u32 threads = site_argument(hit);

	if (threads != 1)
		record->cpu_ns = NOT_KNOWN;
	if (!check(hit, GHC_CHECK_ARGUMENTS,
		   (live | copied) < MAX_WORDS && threads - 1 < MAX_THREADS &&
			   generation < MAX_GHC_GENERATIONS))
		return;
	record->heap_bytes = (__s64)(live * WORD_BYTES);
	pause_count(record, GHC_COPIED_BYTES, (__s64)(copied * WORD_BYTES));
	if (generation < NO_GENERATION)
		record->generation = generation;
	if (record->generation >= process->oldest) {
		process->oldest = record->generation;
		process->last_major = record->collection;
	}
}

static __always_inline void on_end(const struct hit *hit)
{
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	record->collections = 1;
	record->collection = next_collection(hit);
	read_results(hit, record);
	report_roots(hit, record);
	pause_submit(hit, GHC_COUNTERS);
}

/* This pause belongs to the major collection that started the concurrent mark,
 * if that was seen. A quick mark asks for it before that collection ends. */
static __always_inline void on_nonmoving_end(const struct hit *hit)
{
	const struct ghc_process *process =
		PROCESS_STATE(hit, struct ghc_process);
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	record->phase = GHC_NONMOVING_SYNC;
	if (process->oldest) {
		record->generation = process->oldest;
		record->collection = (__s64)process->last_major;
	}
	pause_submit(hit, GHC_COUNTERS);
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct ghc_thread *thread;
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	switch (hit.site.role) {
	case GHC_REQUEST:
		thread->cause = site_argument(&hit);
		break;
	case GHC_SCHEDULED:
		thread->cause = scheduled_cause(&hit);
		break;
	case GHC_SYNC:
		thread->sync_since = bpf_ktime_get_ns();
		break;
	case GHC_START:
		on_start(&hit, thread);
		break;
	case GHC_END:
		on_end(&hit);
		break;
	case GHC_NONMOVING_START:
		pause_begin(&hit, NO_GENERATION);
		break;
	case GHC_NONMOVING_END:
		on_nonmoving_end(&hit);
		break;
	default:
		end_class(&hit, thread);
		if (hit.site.role >= GHC_ROOTS)
			begin_class(&hit, thread, hit.site.role - GHC_ROOTS);
	}
	return 0;
}
