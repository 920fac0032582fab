/* Runs at each tick of a CPU's sampling timer. If that CPU is running a watched
 * process, it counts the tick, and also the part of GC's work that the thread's
 * stack shows it to be in. */
#include "bpf/shared.bpf.h"

/* GC's functions were never found deeper than 17 frames. */
#define FRAMES 32

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_INSTANCES);
	__type(key, struct process_key);
	__type(value, struct sampled_process);
} sampled SEC(".maps");

static __always_inline const struct code_range *range_at(
	const struct sampled_process *process, __u64 index)
{
	/* The verifier needs the bound in the very register that is added. */
	barrier_var(index);
	index &= MAX_SAMPLED_RANGES - 1;
	barrier_var(index);
	return &process->ranges[index];
}

/* A bit for the part whose code holds the address, or 0. */
VERIFIED_ONCE __u64 part_at(const struct sampled_process *process,
			    __u64 address)
{
	const struct code_range *range;
	__u64 index = 0;

	if (!process)
		return 0;
	UNROLLED
	for (__u64 step = MAX_SAMPLED_RANGES / 2; step; step /= 2)
		if (range_at(process, index + step)->start <= address)
			index += step;
	range = range_at(process, index);
	return address - range->start < range->size ?
		       1ULL << range->part % MAX_SAMPLED_PARTS :
		       0;
}

SEC("perf_event")
int on_tick(void *context)
{
	const struct control *settings = only_entry(&control);
	struct sampled_process *process;
	struct process_key key;
	__u64 frames[FRAMES], parts = 0;

	if (!settings)
		return 0;
	key = process_of(bpf_get_current_task_btf(), settings);
	process = bpf_map_lookup_elem(&sampled, &key);
	/* The kernel follows the frame pointers, and fills up with zeroes. */
	if (!process || bpf_get_stack(context, frames, sizeof(frames),
				      BPF_F_USER_STACK) <= 0)
		return 0;
	UNROLLED
	for (int i = 0; i < FRAMES; i++)
		parts |= part_at(process, frames[i]);
	UNROLLED
	for (int part = 0; part < MAX_SAMPLED_PARTS; part++)
		if (parts & 1ULL << part) {
			__sync_fetch_and_add(&process->counts.parts[part], 1);
			return 0;
		}
	__sync_fetch_and_add(&process->counts.others, 1);
	return 0;
}
