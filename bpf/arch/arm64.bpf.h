/* The target's registers at a probe. All that bpf/ knows about arm64. */
#pragma once

#include "bpf/shared.bpf.h"

/* Linux 6.1 recognises a global function's context by the structure's name,
 * which on arm64 must be this one. */
#define pt_regs user_pt_regs

/* Fixed by the ABI, so it needs no relocation. */
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
};

/* The verifier forbids a load from the context at a computed offset. The
 * barrier stops clang from merging the cases into one. */
#define REGISTER_CASE(number, field) \
	case number:                 \
		value = regs->field; \
		barrier_var(value);  \
		break
#define X_CASE(number) REGISTER_CASE(number, regs[number])
#define FIVE_X_CASES(first)  \
	X_CASE(first);       \
	X_CASE((first) + 1); \
	X_CASE((first) + 2); \
	X_CASE((first) + 3); \
	X_CASE((first) + 4)

static __always_inline __u64
register_by_dwarf_number(const struct pt_regs *regs, __u32 number)
{
	__u64 value = 0;

	switch (number) {
		FIVE_X_CASES(0);
		FIVE_X_CASES(5);
		FIVE_X_CASES(10);
		FIVE_X_CASES(15);
		FIVE_X_CASES(20);
		FIVE_X_CASES(25);
		X_CASE(30);
		REGISTER_CASE(31, sp);
		REGISTER_CASE(32, pc);
	}
	return value;
}

/* A C function's first six arguments, counted from 0, at its entry. */
static __always_inline __u64 function_argument(const struct pt_regs *regs,
					       const int position)
{
	return register_by_dwarf_number(regs, position);
}

/* The address of the probe that was hit. */
static __always_inline __u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->pc;
}

static __always_inline __u64 stack_pointer(const struct pt_regs *regs)
{
	return regs->sp;
}

static __always_inline __u64 frame_pointer(const struct pt_regs *regs)
{
	return regs->regs[29];
}

/* In Go code, where a true frame pointer can point: the goroutine's stack.
 * Before 1.21, those in a stack that has grown point into its old place. */
static __always_inline void go_frame_bounds(const struct pt_regs *regs,
					    __u64 bounds[2])
{
	bpf_probe_read_user(bounds, 2 * sizeof(__u64), (void *)regs->regs[28]);
}

/* At a function's return. */
static __always_inline __u64 function_result(const struct pt_regs *regs)
{
	return regs->regs[0];
}

/* The number of the system call that another task is in, or has made last. The
 * kernel keeps it after the user's registers and the original x0. */
static __always_inline __s32 system_call_of(const struct task_struct *task)
{
	const char *regs = (void *)bpf_task_pt_regs((struct task_struct *)task);
	__s32 number = -1;

	bpf_probe_read_kernel(&number, sizeof(number),
			      regs + sizeof(struct user_pt_regs) +
				      sizeof(__u64));
	return number;
}

/* Positions in struct pt_regs. The general registers come first. */
#define SAVED_GENERAL_REGISTERS 29
#define SAVED_INSTRUCTION_POINTER 32

/* The base of another task's thread-local storage. */
static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* From the thread pointer to the word that points to the thread's table of each
 * library's storage. */
#define MODULE_TABLE_POINTER 0
