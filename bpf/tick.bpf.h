/* Sampling, for every runtime that keeps a flag while it collects.
 *
 * A runtime's TICK_PROGRAM takes a sample at each scheduler tick. It runs in
 * the interrupted thread, so it can read that thread's memory and needs no
 * interrupt of its own. It calls tick_start(), fills in a sighting from the
 * runtime's state, and hands that to tick_add().
 *
 * Time is added up in the instance's state. Only a pause that a thread is
 * sampled in twice goes to the ring. The thread may never be sampled again, so
 * each sample from the second on sends the pause as far as it has come. */
#pragma once

#include "bpf/own_count.bpf.h"
#include "bpf/pause.bpf.h"

#define MAX_THREADS_ASKED 64
#define TASK_RUNNING 0
/* Quick looks that are still uncounted at an exit are lost. So there are few in
 * a row, and none while that would matter. */
#define MAX_QUICK_LOOKS 15
#define QUICK_LOOKS_FROM_SAMPLE 250

/* Kept with a process's first thread. The daemon creates this map only for the
 * TICK_PROGRAM. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct watch);
} watches SEC(".maps");

/* The tracepoint's arguments. */
struct expiry {
	__u64 timer;
};

struct tick {
	struct hit hit; /* Without `regs`, `thread` and `span`. */
	struct watch *watch;
	__u64 timer;
	__u64 now;
};

enum sighting_kind {
	NOT_COLLECTING,
	/* The flag is set, but other threads can see it too. */
	SOME_THREAD_COLLECTS,
	THIS_THREAD_COLLECTS,
	/* One of many threads that a pause involves, none of them for sure. */
	ALL_ARE_PAUSED,
};

struct sighting {
	enum sighting_kind kind;
	__u8 generation;
	/* Any number that stays the same within a pause, and differs between
	 * one pause and the next. */
	__u64 mark;
	/* The mark has changed, but in a way that it does within a pause. */
	bool goes_on;
	/* For a runtime whose mark can be just the same in two pauses. */
	bool ends_at_a_sleep;
	__u64 since; /* An earlier sample that belongs to the pause, or 0. */
	struct gc_flag flag;
	/* While `flag` is down, no thread of the process collects. And no two
	 * pauses have one mark, so none needs a sample to end it. */
	bool flag_tells_all;
};

static __always_inline __u64 mark_with(__u64 mark, __u64 word)
{
	return mark * 0x100000001b3 + word;
}

/* 0 if it cannot be read. */
static __always_inline __u32 target_int(__u64 address)
{
	__u32 value = 0;

	read_target(&value, sizeof(value), address);
	return value;
}

static __always_inline bool flag_is_raised(const struct gc_flag *flag)
{
	return (target_int(flag->address) & flag->mask) == flag->value;
}

static __always_inline struct runtime_thread *sampled_thread(
	const struct tick *tick, void *own_threads)
{
	struct task_struct *task = tick->hit.task;
	struct runtime_thread *own =
		bpf_task_storage_get(own_threads, task, NULL, 0);

	if (own && own->key.process.exec == tick->watch->key.process.exec)
		return own;
	bpf_task_storage_delete(own_threads, task);
	own = bpf_task_storage_get(own_threads, task, NULL,
				   BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!own || own->key.process.pid)
		return NULL;
	own->key = tick->watch->key;
	own->record.process = own->key.process;
	own->record.runtime = own->key.runtime;
	own->record.tid = visible_id(task, tick->hit.settings);
	return own;
}

/* Other timers expire when the program asks for it, and would bias the samples.
 * The tick's function has had several names, which all start alike. */
VERIFIED_ONCE int is_the_tick(__u64 timer)
{
	static const char symbol_format[] = "%ps";
	struct control *settings = only_entry(&control);
	__u64 function =
		(__u64)BPF_CORE_READ((struct hrtimer *)timer, function);
	char name[sizeof("tick_")] = "";

	if (!settings)
		return false;
	if (!settings->tick_function) {
		bpf_snprintf(name, sizeof(name), symbol_format, &function,
			     sizeof(function));
		if (name[0] == 't' && name[1] == 'i' && name[2] == 'c' &&
		    name[3] == 'k' && name[4] == '_')
			settings->tick_function = function;
	}
	return function == settings->tick_function;
}

/* A sample finds every cache cold, so its cost is the memory and the code that
 * it touches. Most need only the watch and the flag. */
static __always_inline bool quick_look_suffices(struct watch *watch,
						__u64 timer)
{
	struct quick_looks *quick = &watch->quick;

	if (quick->timer != timer || quick->count >= MAX_QUICK_LOOKS ||
	    flag_is_raised(&quick->flag))
		return false;
	__sync_fetch_and_add(&quick->count, 1);
	return true;
}

/* Fills in the tick, and says whether it is a sample to take in full. Any other
 * process costs one lookup. */
static __always_inline bool tick_start(struct tick *tick,
				       const struct expiry *expiry,
				       void *own_threads)
{
	struct hit *hit = &tick->hit;
	const struct loaded_plan *plan;

	hit->task = bpf_get_current_task_btf();
	if (!hit->task->mm)
		return false;
	tick->watch = bpf_task_storage_get(&watches, hit->task->group_leader,
					   NULL, 0);
	if (!tick->watch ||
	    tick->watch->key.process.exec != (__u32)hit->task->self_exec_id ||
	    quick_look_suffices(tick->watch, expiry->timer) ||
	    !is_the_tick(expiry->timer))
		return false;
	tick->timer = expiry->timer;
	plan = bpf_map_lookup_elem(&plans, &tick->watch->plan);
	hit->settings = only_entry(&control);
	hit->instance = bpf_map_lookup_elem(&instances, &tick->watch->key);
	if (!plan || !plan->live || !hit->settings || hit->settings->stopped ||
	    !hit->instance)
		return false;
	hit->layout = plan->layout;
	hit->site.plan = tick->watch->plan;
	hit->own = sampled_thread(tick, own_threads);
	if (!hit->own)
		return false;
	tick->now = bpf_ktime_get_ns();
	return true;
}

static __always_inline bool is_in_runtimes_code(const struct tick *tick)
{
	return saved_register(tick->hit.task, SAVED_INSTRUCTION_POINTER) -
		       tick->watch->code_start <
	       tick->watch->code_bytes;
}

struct thread_search {
	struct list_head *head;
	struct list_head *node;
	__u64 runnable;
};

static long count_if_runnable(__u32 round, struct thread_search *search)
{
	struct list_head *node = search->node;
	struct task_struct *task;

	(void)round;
	search->node = node = BPF_CORE_READ(node, next);
	if (!node || node == search->head)
		return 1;
	task = (void *)node -
	       bpf_core_field_offset(struct task_struct, thread_node);
	if (task == (void *)bpf_get_current_task() ||
	    BPF_CORE_READ(task, __state) != TASK_RUNNING)
		return 0;
	search->runnable = true;
	return 1;
}

VERIFIED_ONCE int another_thread_can_run(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct thread_search search = { &signal->thread_head,
					&signal->thread_head, false };

	bpf_loop(MAX_THREADS_ASKED, count_if_runnable, &search, 0);
	return search.runnable;
}

static __always_inline __u64 since_last_sighting(const struct tick *tick)
{
	const struct pause_record *record = pause_record_of(&tick->hit);

	return tick->now - record->start - record->pause_ns;
}

/* A program sleeps between two requests. A collector hardly ever does, but it
 * may wait a moment for the kernel as it gives memory back. */
static __always_inline bool has_been_away(const struct tick *tick)
{
	struct sampled_pause *pause = &tick->hit.own->pause;

	if (pause->sleeps == (__u32)tick->hit.task->nvcsw)
		return false;
	return pause->waits++ || since_last_sighting(tick) >
					 tick->hit.settings->tick_ns * 5ULL / 2;
}

static __always_inline bool is_same_pause(const struct tick *tick,
					  const struct sighting *sighting)
{
	const struct sampled_pause *pause = &tick->hit.own->pause;

	return pause->samples && sighting->kind != NOT_COLLECTING &&
	       (pause->mark == sighting->mark || sighting->goes_on) &&
	       !(sighting->ends_at_a_sleep && has_been_away(tick));
}

/* A thread that has let go of the interpreter runs other code than the
 * runtime's, as in zlib or a system call. The collector does too, in free(),
 * but then it has mostly been seen before, or is the only thread that can run.
 */
static __always_inline bool is_the_collector(const struct tick *tick,
					     const struct sighting *sighting)
{
	struct sampled_pause *pause = &tick->hit.own->pause;

	if (sighting->kind != SOME_THREAD_COLLECTS)
		return true;
	if (is_in_runtimes_code(tick)) {
		pause->samples_in_code++;
		return true;
	}
	return pause->samples_in_code > 1 || !another_thread_can_run();
}

static __always_inline void send_sighting(const struct hit *hit, __u32 kind)
{
	struct pause_record *record = pause_record_of(hit);

	record->header.kind = kind;
	record->counter_count = 0;
	send_record(hit->settings, hit->instance, &record->header,
		    RECORD_BYTES(0));
}

static __always_inline void end_sampled_pause(const struct hit *hit)
{
	if (hit->own->pause.samples > 1)
		send_sighting(hit, RECORD_PAUSE_IS_OVER);
	hit->own->pause = (struct sampled_pause){ 0 };
}

/* The time paused that this sample stands for. */
static __always_inline __u64 paused_ns_of(const struct tick *tick,
					  const struct sighting *sighting)
{
	__u64 tick_ns = tick->hit.settings->tick_ns;
	__s64 since;

	if (sighting->kind != ALL_ARE_PAUSED)
		return tick->hit.own->pause.samples ?
			       since_last_sighting(tick) :
			       tick_ns;
	since = (__s64)(tick->now -
			__sync_lock_test_and_set(
				&tick->hit.instance->sampled.last_in_pause,
				tick->now));
	return since < 0 ? 0 : (__u64)since < tick_ns ? (__u64)since : tick_ns;
}

static __always_inline void extend_pause(const struct tick *tick,
					 const struct sighting *sighting)
{
	struct pause_record *record = pause_record_of(&tick->hit);
	struct sampled_pause *pause = &tick->hit.own->pause;

	if (!pause->samples++) {
		record->start = sighting->since ?: tick->now;
		record->plan = tick->hit.site.plan;
		record->sighted.mark =
			sighting->ends_at_a_sleep ? tick->now : sighting->mark;
		record->sighted.flag = sighting->flag;
	}
	pause->mark = sighting->mark;
	pause->sleeps = tick->hit.task->nvcsw;
	record->header.kind = RECORD_PAUSE_SO_FAR;
	record->generation = sighting->generation;
	record->pause_ns = (__s64)(tick->now - record->start);
}

/* Counts this sample and the quick looks before it, and says whether the next
 * may be one. */
static __always_inline void count_samples(const struct tick *tick,
					  const struct sighting *sighting)
{
	struct sampled_totals *totals = &tick->hit.instance->sampled;
	struct quick_looks *quick = &tick->watch->quick;

	__sync_fetch_and_add(&totals->samples,
			     1 + __sync_lock_test_and_set(&quick->count, 0));
	quick->timer = 0;
	if (sighting->kind != NOT_COLLECTING || !sighting->flag_tells_all ||
	    totals->samples < QUICK_LOOKS_FROM_SAMPLE)
		return;
	quick->flag = sighting->flag;
	quick->timer = tick->timer;
}

/* Returns how many samples the thread's pause has had with this one, or 0. From
 * 2 on, the caller must send the record. */
static __always_inline __u32 add_sighting(const struct tick *tick,
					  const struct sighting *sighting)
{
	struct sampled_totals *totals = &tick->hit.instance->sampled;
	struct sampled_pause *pause = &tick->hit.own->pause;
	__u64 generation = sighting->generation;

	count_samples(tick, sighting);
	if (!is_same_pause(tick, sighting))
		end_sampled_pause(&tick->hit);
	if (sighting->kind == NOT_COLLECTING ||
	    !is_the_collector(tick, sighting))
		return 0;
	__sync_fetch_and_add(&totals->gc_samples, 1);
	barrier_var(generation);
	__sync_fetch_and_add(&totals->paused_ns[generation % MAX_GENERATIONS],
			     paused_ns_of(tick, sighting));
	extend_pause(tick, sighting);
	return pause->samples;
}

/* Counts the sample. If this says yes, the pause has just turned out to be long
 * and its stack is wanted: send that, or else call tick_send(). */
static __always_inline bool tick_add(const struct tick *tick,
				     const struct sighting *sighting)
{
	const struct hit *hit = &tick->hit;
	__u32 samples = add_sighting(tick, sighting);

	copy_count_words(count_location_of(hit->task, &hit->own->key.process),
			 hit->own->key.runtime, &hit->instance->sampled);
	if (samples == 2 && hit->stacks && hit->settings->stacks)
		return true;
	if (samples > 1)
		send_sighting(hit, RECORD_PAUSE_SO_FAR);
	return false;
}

static __always_inline void tick_send(const struct tick *tick)
{
	send_sighting(&tick->hit, RECORD_PAUSE_SO_FAR);
}

#define TICK_SECTION SEC("raw_tp/hrtimer_expire_entry")

/* Defines the two programs of a runtime that has stacks. Its sample() takes
 * the expiry, and whether it is the one for --stacks. */
#define DEFINE_BOTH_TICK_PROGRAMS(sample)                           \
	TICK_SECTION int on_tick(struct expiry *expiry)             \
	{                                                           \
		return sample(expiry, false);                       \
	}                                                           \
	TICK_SECTION int on_tick_with_stacks(struct expiry *expiry) \
	{                                                           \
		return sample(expiry, true);                        \
	}
