/* HotSpot. One thread, the VM thread, runs every safepoint: it stops the
 * others, evaluates an operation, and lets them go. A safepoint becomes a pause
 * only once it shows itself to be the collector's, and is then dated back. */
#include "bpf/runtimes/jvm/tick.bpf.h"

#define JVM_NONE NO_GENERATION
#define NAME_WORDS 6
#define AFTER_GC 1 /* A GCWhen::Type. */

enum operation_kind {
	UNLISTED,
	MAY_COLLECT,
	COLLECTS,  /* Memory managers report what it did. */
	STARTS,	   /* The first pause of a cycle, which carries the count. */
	CONTINUES, /* A later one. */
};

#define PHASE_NUMBER(name, kind, generation) PHASE_##name,
enum phase {
	NO_PHASE,
	JVM_OPERATIONS(PHASE_NUMBER) PHASES
};

#define OPERATION(name, kind, generation) { kind, JVM_##generation },
static const struct operation operations[] = { { UNLISTED, NO_GENERATION },
					       JVM_OPERATIONS(OPERATION) };

/* A GCHeapSummary. */
struct heap_summary {
	__u64 virtual_table;
	__u64 start;
	__u64 committed_end;
	__u64 reserved_end;
	__u64 used;
};

union name {
	char text[NAME_WORDS * sizeof(__u64)];
	__u64 words[NAME_WORDS];
};

/* Names are compared by digest, which the compiler works out for a literal. */
static __always_inline __u64 digest(const union name *name)
{
	__u64 sum = 0;

	UNROLLED
	for (int i = 0; i < NAME_WORDS; i++) {
		sum = (sum ^ name->words[i]) * 0x9e3779b97f4a7c15;
		sum ^= sum >> 29;
	}
	return sum;
}

#define DIGEST(literal) digest(&(const union name){ literal })

static __always_inline __u64 digest_at(__u64 address)
{
	union name name = { 0 };

	bpf_probe_read_user_str(&name, sizeof(name), (const void *)address);
	return digest(&name);
}

/* The USDT probe gives Shenandoah's operations other names than the log. */
static __always_inline __u64 as_in_the_log(__u64 name)
{
#define ALIAS(alias, logged)                     \
	if (name == DIGEST("Shenandoah " alias)) \
	return DIGEST("Shenandoah" logged)
	ALIAS("Init Marking", "InitMark");
	ALIAS("Final Mark and Start Evacuation", "FinalMarkStartEvac");
	ALIAS("Init Update References", "InitUpdateRefs");
	ALIAS("Final Update References", "FinalUpdateRefs");
	ALIAS("Final Roots", "FinalRoots");
	ALIAS("Degenerated GC", "DegeneratedGC");
	ALIAS("Full GC", "FullGC");
	return name;
}

VERIFIED_ONCE int phase_named(__u64 name_address)
{
	__u64 name = as_in_the_log(digest_at(name_address));

#define MATCH_PHASE(text, kind, generation) \
	if (name == DIGEST(#text))          \
		return PHASE_##text;
	JVM_OPERATIONS(MATCH_PHASE)
	return NO_PHASE;
}

VERIFIED_ONCE int manager_named(__u64 name_address)
{
	__u64 name = digest_at(name_address);

#define MATCH_MANAGER(number, text, class) \
	if (name == DIGEST(text))          \
		return number;
	JVM_MANAGERS(MATCH_MANAGER)
	return JVM_OTHER_MANAGER;
}

/* HotSpot's statics are found from this site's argument, the load bias. */
static __always_inline void on_begin(const struct hit *hit,
				     struct safepoint *safepoint)
{
	__u8 earlier_phase = safepoint->earlier_phase;

	pause_cancel(hit);
	*safepoint = (struct safepoint){ .earlier_phase = earlier_phase,
					 .load_bias = site_argument(hit),
					 .heap_bytes = NOT_KNOWN,
					 .plan = hit->site.plan,
					 .operation.generation = NO_GENERATION,
					 .off_cpu_at_start = off_cpu_clock() };
	safepoint->start = bpf_ktime_get_ns();
}

/* ZGC without generations gives up the first pause of a cycle if a thread is in
 * a critical region of JNI, and tries again. That is still one cycle. */
static __always_inline bool starts_a_cycle(const struct safepoint *safepoint)
{
	if (safepoint->phase == PHASE_ZMarkStart ||
	    safepoint->phase == PHASE_XMarkStart)
		return safepoint->phase != safepoint->earlier_phase;
	return safepoint->operation.kind == STARTS;
}

static __always_inline struct pause_record *make_it_a_pause(
	const struct hit *hit, const struct safepoint *safepoint)
{
	struct pause_record *record = pause_record_of(hit);

	if (pause_is_open(hit))
		return record;
	pause_begin(hit, safepoint->operation.generation);
	record->phase = safepoint->phase;
	record->collections = starts_a_cycle(safepoint);
	pause_backdate(hit, safepoint->start, safepoint->off_cpu_at_start);
	check(hit, JVM_CHECK_OPERATION, record->phase);
	return record;
}

static __always_inline __u64 current_phase(const struct hit *hit,
					   const struct safepoint *safepoint)
{
	const struct jvm_layout *layout = hit->layout;
	__u64 type = 0;

	if (hit->site.role == JVM_KNOWN_OPERATION)
		return site_argument(hit);
	if (!layout->operation_type)
		return phase_named(site_argument(hit));
	read_target(&type, sizeof(__u32),
		    safepoint->load_bias + layout->operation_type);
	barrier_var(type);
	return type < JVM_OPERATION_TYPES ? layout->phases[type] : NO_PHASE;
}

static __always_inline void on_operation(const struct hit *hit,
					 struct safepoint *safepoint)
{
	__u64 phase;

	/* An operation can run others, and in 8 to 11 several can share a
	 * safepoint. The first that collects names the pause. */
	if (pause_is_open(hit))
		return;
	phase = current_phase(hit, safepoint);
	barrier_var(phase);
	if (phase == NO_PHASE || phase >= PHASES)
		return;
	safepoint->phase = phase;
	safepoint->operation = operations[phase];
	if (safepoint->operation.kind >= COLLECTS)
		make_it_a_pause(hit, safepoint);
}

static __always_inline int manager_of(const struct hit *hit,
				      const struct safepoint *safepoint,
				      __u64 key)
{
	const struct jvm_layout *layout = hit->layout;

	UNROLLED
	for (int i = 0; i < JVM_OTHER_MANAGER; i++)
		if (key == safepoint->load_bias + layout->manager_keys[i])
			return i;
	return manager_named(key);
}

static __always_inline void count_collection(const struct hit *hit,
					     struct safepoint *safepoint,
					     __u64 manager_key)
{
	struct pause_record *record = make_it_a_pause(hit, safepoint);
	bool is_remark = safepoint->phase == PHASE_CMS_Final_Remark;
	int manager;

	/* CMS can be told to collect the young generation as it remarks. */
	if (safepoint->operation.kind >= STARTS && !is_remark)
		return;
	manager = manager_of(hit, safepoint, manager_key);
	if (is_remark && manager == JVM_CMS_FULL)
		return;
	if (!check(hit, JVM_CHECK_MANAGER, manager != JVM_OTHER_MANAGER))
		return;
	record->collections++;
	safepoint->has_workers |=
		manager != JVM_SERIAL_YOUNG && manager != JVM_SERIAL_FULL;
	if (manager == JVM_SERIAL_FULL || manager == JVM_PARALLEL_FULL ||
	    manager == JVM_CMS_FULL || manager == JVM_G1_FULL)
		record->generation = JVM_FULL;
	else if (record->generation == NO_GENERATION)
		record->generation = JVM_YOUNG;
}

/* GCMemoryManager::gc_end() */
static __always_inline void on_manager_end(const struct hit *hit,
					   struct safepoint *safepoint)
{
	const struct jvm_layout *layout = hit->layout;
	__u64 manager = function_argument(hit->regs, 0);
	bool counts = (__u8)function_argument(hit->regs, 4);
	__u64 cause = (__u32)function_argument(hit->regs, 5);

	if (!counts)
		return;
	count_collection(hit, safepoint,
			 target_word(manager + layout->manager_key_offset));
	barrier_var(cause);
	if (cause < JVM_CAUSES)
		pause_record_of(hit)->cause = layout->causes[cause];
}

static __always_inline bool is_sound(const struct heap_summary *summary)
{
	return summary->start < summary->reserved_end &&
	       summary->used <= summary->reserved_end - summary->start;
}

/* GCTracer::report_gc_heap_summary(), before and after each collection. When a
 * full collection cuts a cycle of CMS short, that cycle's tracer then reports
 * an older heap. So only a tracer that began in this safepoint is believed. */
static __always_inline void on_heap_summary(const struct hit *hit,
					    struct safepoint *safepoint)
{
	__u64 tracer = function_argument(hit->regs, 0);
	__u32 when = function_argument(hit->regs, 1);
	__u64 address = function_argument(hit->regs, 2);
	__u64 *tracers = safepoint->tracers;
	struct heap_summary summary;

	if (when != AFTER_GC) {
		tracers[1] = tracers[0];
		tracers[0] = tracer;
	} else if ((tracer == tracers[0] || tracer == tracers[1]) &&
		   read_target(&summary, sizeof(summary), address) &&
		   check(hit, JVM_CHECK_HEAP, is_sound(&summary))) {
		safepoint->heap_bytes = (__s64)summary.used;
	}
}

static __always_inline void on_g1_pause_type(const struct hit *hit,
					     struct safepoint *safepoint)
{
	const struct jvm_layout *layout = hit->layout;

	safepoint->mixed |= (__u32)function_argument(hit->regs, 1) ==
			    layout->mixed_pause_type;
}

/* The probe fires for each pool of a collection. */
static __always_inline void on_pool_end(const struct hit *hit,
					struct safepoint *safepoint)
{
	if (safepoint->pools_began)
		count_collection(hit, safepoint, site_argument(hit));
	safepoint->pools_began = false;
}

static __always_inline void add_sync_time(const struct hit *hit,
					  const struct safepoint *safepoint,
					  struct pause_record *record)
{
	const struct jvm_layout *layout = hit->layout;
	__u64 began, stopped;

	if (safepoint->stopped)
		pause_count(record, JVM_SYNC_NS,
			    (__s64)(safepoint->stopped - record->start));
	if (!layout->sync_time)
		return;
	began = target_word(safepoint->load_bias + layout->begin_time);
	stopped = target_word(safepoint->load_bias + layout->sync_time);
	if (began && stopped >= began)
		pause_count(record, JVM_SYNC_NS, (__s64)(stopped - began));
}

static __always_inline void on_end(const struct hit *hit,
				   struct safepoint *safepoint)
{
	struct pause_record *record = pause_end(hit);

	safepoint->start = 0;
	if (!record)
		return;
	safepoint->earlier_phase = safepoint->phase;
	if (safepoint->has_workers || safepoint->operation.kind >= STARTS ||
	    !record->collections)
		record->cpu_ns = NOT_KNOWN;
	if (safepoint->mixed && record->generation == JVM_YOUNG)
		record->generation = JVM_MIXED;
	record->heap_bytes = safepoint->heap_bytes;
	add_sync_time(hit, safepoint, record);
	pause_submit(hit, JVM_COUNTERS);
}

/* GCTracer::report_gc_heap_summary() on the thread that drives a concurrent
 * cycle. Generational ZGC has a thread of its own for the young ones. */
static __always_inline void on_cycle_summary(const struct hit *hit)
{
	struct jvm_process *process = PROCESS_STATE(hit, struct jvm_process);
	struct heap_summary summary;
	union name thread = { 0 };

	if ((__u32)function_argument(hit->regs, 1) != AFTER_GC)
		return;
	bpf_get_current_comm(&thread, sizeof(thread));
	if (digest(&thread) != DIGEST("ZDriverMinor") &&
	    read_target(&summary, sizeof(summary),
			function_argument(hit->regs, 2)) &&
	    is_sound(&summary))
		process->heap_after_cycle = summary.used;
}

static __always_inline void on_stall_end(const struct hit *hit,
					 struct jvm_thread *thread)
{
	struct jvm_process *process = PROCESS_STATE(hit, struct jvm_process);

	if (!thread->stalled_since)
		return;
	__sync_fetch_and_add(&process->stall_ns,
			     bpf_ktime_get_ns() - thread->stalled_since);
	__sync_fetch_and_add(&process->stalls, 1);
	thread->stalled_since = 0;
}

/* report_java_out_of_memory(). The site's argument is the load bias. */
static __always_inline void on_out_of_memory(const struct hit *hit)
{
	struct jvm_process *process = PROCESS_STATE(hit, struct jvm_process);
	const struct jvm_layout *layout = hit->layout;
	__u64 message = function_argument(hit->regs, 0) - site_argument(hit);

	if (message == layout->full_heap_messages[0] ||
	    message == layout->full_heap_messages[1])
		__sync_fetch_and_add(&process->out_of_heap_errors, 1);
}

static __always_inline void in_safepoint(const struct hit *hit,
					 struct safepoint *safepoint)
{
	switch (hit->site.role) {
	case JVM_OPERATION:
	case JVM_KNOWN_OPERATION:
		on_operation(hit, safepoint);
		break;
	case JVM_THREADS_STOPPED:
		safepoint->stopped = bpf_ktime_get_ns();
		break;
	case JVM_CYCLE_START:
		make_it_a_pause(hit, safepoint)->collections = 1;
		break;
	case JVM_COLLECTOR:
		make_it_a_pause(hit, safepoint);
		break;
	case JVM_HEAP_SUMMARY:
		on_heap_summary(hit, safepoint);
		break;
	case JVM_G1_PAUSE_TYPE:
		on_g1_pause_type(hit, safepoint);
		break;
	case JVM_MANAGER_END:
		on_manager_end(hit, safepoint);
		break;
	case JVM_POOL_BEGIN:
		safepoint->pools_began = true;
		break;
	case JVM_POOL_END:
		on_pool_end(hit, safepoint);
		break;
	default:
		on_end(hit, safepoint);
	}
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct safepoint *safepoint;
	struct jvm_thread *thread;
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	thread = THREAD_STATE(&hit);
	safepoint = &thread->safepoint;
	switch (hit.site.role) {
	case JVM_BEGIN:
		on_begin(&hit, safepoint);
		break;
	case JVM_STALL_BEGIN:
		thread->stalled_since = bpf_ktime_get_ns();
		break;
	case JVM_STALL_END:
		on_stall_end(&hit, thread);
		break;
	case JVM_OUT_OF_MEMORY:
		on_out_of_memory(&hit);
		break;
	default:
		/* Handshakes and concurrent cycles pass the same probes. */
		if (safepoint->start && safepoint->plan == hit.site.plan)
			in_safepoint(&hit, safepoint);
		else if (hit.site.role == JVM_HEAP_SUMMARY)
			on_cycle_summary(&hit);
	}
	return 0;
}
