/* Register access for the architecture that gctrace is built for. Both headers
 * define the same functions. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "bpf/arch/arm64.bpf.h"
#else
#include "bpf/arch/x86_64.bpf.h"
#endif

/* A register as the task's own code left it, when it entered the kernel. */
static __always_inline __u64 saved_register(struct task_struct *task,
					    __u32 position)
{
	long regs = bpf_task_pt_regs(task);
	const __u64 *saved = NULL;
	__u64 value = 0;

	/* The verifier forbids a computed offset from a pointer that it knows.
	 */
	bpf_probe_read_kernel(&saved, sizeof(saved), &regs);
	bpf_probe_read_kernel(&value, sizeof(value), saved + position);
	return value;
}
