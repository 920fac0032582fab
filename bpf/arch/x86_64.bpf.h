/* The target's registers at a probe. All that bpf/ knows about x86-64. */
#pragma once

#include "bpf/shared.bpf.h"

/* Fixed by the ABI, so it needs no relocation. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8;
	unsigned long ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
};

/* The barrier stops clang from merging the loads into one at a computed
 * offset, which the verifier forbids for a program's context. */
#define REGISTER_CASE(number, field) \
	case number:                 \
		value = regs->field; \
		barrier_var(value);  \
		break

static __always_inline __u64
register_by_dwarf_number(const struct pt_regs *regs, __u32 number)
{
	__u64 value = 0;

	switch (number) {
		REGISTER_CASE(0, ax);
		REGISTER_CASE(1, dx);
		REGISTER_CASE(2, cx);
		REGISTER_CASE(3, bx);
		REGISTER_CASE(4, si);
		REGISTER_CASE(5, di);
		REGISTER_CASE(6, bp);
		REGISTER_CASE(7, sp);
		REGISTER_CASE(8, r8);
		REGISTER_CASE(9, r9);
		REGISTER_CASE(10, r10);
		REGISTER_CASE(11, r11);
		REGISTER_CASE(12, r12);
		REGISTER_CASE(13, r13);
		REGISTER_CASE(14, r14);
		REGISTER_CASE(15, r15);
		REGISTER_CASE(16, ip);
	}
	return value;
}

/* A C function's first six arguments, counted from 0, at its entry. */
static __always_inline __u64 function_argument(const struct pt_regs *regs,
					       const int position)
{
	const __u32 numbers[] = { 5, 4, 1, 2, 8, 9 };

	return register_by_dwarf_number(regs, numbers[position]);
}

/* The address of the probe that was hit. */
static __always_inline __u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline __u64 stack_pointer(const struct pt_regs *regs)
{
	return regs->sp;
}

static __always_inline __u64 frame_pointer(const struct pt_regs *regs)
{
	return regs->bp;
}

/* In Go code, where a true frame pointer can point: here, anywhere. */
static __always_inline void go_frame_bounds(const struct pt_regs *regs,
					    __u64 bounds[2])
{
	(void)regs;
	bounds[0] = 1;
	bounds[1] = ~0ULL;
}

/* At a function's return. */
static __always_inline __u64 function_result(const struct pt_regs *regs)
{
	return regs->ax;
}

/* The number of the system call that another task is in, or has made last. */
static __always_inline __s32 system_call_of(const struct task_struct *task)
{
	const struct pt_regs *regs =
		(void *)bpf_task_pt_regs((struct task_struct *)task);
	__s64 number = -1;

	bpf_probe_read_kernel(&number, sizeof(number), &regs->orig_ax);
	return (__s32)number;
}

/* Positions in struct pt_regs. The general registers come first. */
#define SAVED_GENERAL_REGISTERS 15
#define SAVED_INSTRUCTION_POINTER 16

/* The base of another task's thread-local storage. */
static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/* From the thread pointer to the word that points to the thread's table of each
 * library's storage. */
#define MODULE_TABLE_POINTER 8
