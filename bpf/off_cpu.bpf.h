/* Measures how long the current thread has been off its CPU, from the
 * scheduler's own fields. Nothing has to run at context switches. */
#pragma once

#include "bpf/hit.bpf.h"

static __always_inline bool off_cpu_is_known(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ||
	       bpf_core_field_exists(task->sched_info);
}

/* Says whether the scheduler left its fields alone while they were read. */
static __always_inline bool read_off_cpu_clock(
	const volatile struct sched_entity *entity, __u64 *reading)
{
	const volatile struct rq *queue = entity->cfs_rq->rq;
	__u64 clock = queue->clock, started = entity->exec_start;

	*reading =
		started - entity->sum_exec_runtime + clock - queue->clock_task;
	return started == entity->exec_start && clock == queue->clock;
}

/* A clock that advances only while this thread is off its CPU. The scheduler
 * moves exec_start and sum_exec_runtime together while it runs, so their
 * difference is exact however stale both are. exec_start is on a clock of the
 * CPU's own, which the run queue's two clocks convert. */
VERIFIED_ONCE __s64 off_cpu_clock(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 reading = 0;

	/* Without group scheduling: time spent waiting, but not asleep. */
	if (!bpf_core_field_exists(task->se.cfs_rq))
		return bpf_core_field_exists(task->sched_info) ?
			       task->sched_info.run_delay :
			       0;
	if (!read_off_cpu_clock(&task->se, &reading))
		read_off_cpu_clock(&task->se, &reading);
	return (__s64)reading;
}
