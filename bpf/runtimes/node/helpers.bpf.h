/* The CPU time that V8's helper threads spend on collections. They compile as
 * well, which in a program like tsc is most of their work. So their time counts
 * only during a collection's pause, and while marking is under way. */
#pragma once

#include "bpf/hit.bpf.h"
#include "bpf/runtimes/node/abi.h"

/* After the main thread, Node.js starts a timer's and then the helpers. Before
 * 24 they have no names to tell them by. */
#define FIRST_HELPER 2
#define HELPERS 4

/* A thread that is running shows its time as of the scheduler's last tick. */
VERIFIED_ONCE __u64 helpers_cpu_ns(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct list_head *head = &signal->thread_head, *node = head;
	__u64 sum = 0;

	UNROLLED
	for (int position = 0; position < FIRST_HELPER + HELPERS; position++) {
		node = BPF_CORE_READ(node, next);
		if (!node || node == head)
			break;
		task = (void *)node -
		       bpf_core_field_offset(struct task_struct, thread_node);
		if (position >= FIRST_HELPER)
			sum += BPF_CORE_READ(task, se.sum_exec_runtime);
	}
	return sum;
}

VERIFIED_ONCE int is_a_helper(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct list_head *head = &signal->thread_head, *node = head;
	__u64 own = bpf_get_current_task() +
		    bpf_core_field_offset(struct task_struct, thread_node);

	UNROLLED
	for (int position = 0; position < FIRST_HELPER + HELPERS; position++) {
		node = BPF_CORE_READ(node, next);
		if ((__u64)node == own)
			return position >= FIRST_HELPER;
	}
	return false;
}

/* Counts the helpers' time since that reading, and renews it. All heaps share
 * them, so what another heap's collection has counted is left out. */
static __always_inline void count_helpers(struct node_process *process,
					  __u64 *since)
{
	__u64 now = helpers_cpu_ns();
	__u64 from =
		__sync_lock_test_and_set(&process->helpers_counted_to, now);

	if (from < *since)
		from = *since;
	if (now > from)
		__sync_fetch_and_add(&process->helpers_ns, now - from);
	*since = now;
}
