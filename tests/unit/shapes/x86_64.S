/* Functions with the shapes that compilers give collectors, for test_x86_64.c.
 * A label that starts with "want_" is where a probe belongs. */
#include "shapes.inc"

#define FRAGMENT(name) FUNCTION(name); .cfi_def_cfa_offset 16
#define PRIVATE(name) name: .cfi_startproc
#define USE_MESSAGE(text) \
	.pushsection .rodata; 9: .string #text; .popsection; lea 9b(%rip), %rdi

	.section .rodata
LABEL(message)
	.string "a message of its own"

	.text
FUNCTION(guarded)
	endbr64
LABEL(want_guarded_entry)
	push	%rbx
	.cfi_def_cfa_offset 16
	test	%esi, %esi
	{disp32} jne guarded_cold
1:	mov	(%rsp), %rax
	sub	%fs:0x28, %rax
LABEL(want_guarded_exit)
	jne	2f
	pop	%rbx
LABEL(guarded_return)
	ret
2:	call	abort@PLT
END

FRAGMENT(guarded_cold)
	lea	message(%rip), %rdi
	{disp32} jmp 1b
END

/* V8's marking step in Node.js 22 as its makers build it, and CPython's
 * collector before 3.11: only a cold part prints the message. */
FUNCTION(stepping)
	push	%rbp
	.cfi_def_cfa_offset 16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	test	%esi, %esi
	{disp32} jne stepping_cold
1:	pop	%rbp
	ret
END

LABEL(stepping_cold)
.Lstepping_cold:
	USE_MESSAGE(frame in the common entry)
	{disp32} jmp 1b
	frame_in_common_entry .Lstepping_cold, 16, 6, 16

/* The next three leave for their cold parts before they have a frame. */
FUNCTION(wrapped)
	test	%esi, %esi
	{disp32} jne wrapped_cold
1:	ret
END

PRIVATE(wrapped_cold)
	USE_MESSAGE(jumps back)
	{disp32} jmp 1b
END

FUNCTION(asserting)
	{disp32} js asserting_cold
	{disp32} jne 1f
	ret
END

PRIVATE(asserting_cold)
	nop
1:	USE_MESSAGE(never ends)
	ud2
END

FUNCTION(forking)
	{disp32} js forking_cold
	{disp32} jne 1f
	ret
END

PRIVATE(forking_cold)
	ret
1:	USE_MESSAGE(returns by itself)
	ret
END

/* A function's record may restate the empty frame. */
FUNCTION(restating)
	.cfi_escape 0x0e, 8
	ret
END

/* Its record has a rule for register 1,000,000. */
FUNCTION(absurd_register)
	.cfi_escape 0x08, 0xc0, 0x84, 0x3d
	ret
END

/* None of these is exported, so each must be reached in its own way. */
PRIVATE(called)
	ret
END

PRIVATE(pointed_to)
	ret
END

PRIVATE(passed_on)
	ret
END

PRIVATE(branched_to)
	ret
END

PRIVATE(inlined_everywhere)
	call	inlined_everywhere
	ret
END

PRIVATE(neighbour)
	ret
END

FUNCTION(reaching)
	call	called
	call	replaceable@PLT
	lea	passed_on(%rip), %rdi
	{disp32} jne branched_to
	jmp	neighbour
END

	.globl	replaceable
replaceable:
	.cfi_startproc
	ret
END

	.data
	.quad	pointed_to
	.text

/* An argument is overwritten before the push, and a store follows the check. */
FUNCTION(awkward)
	xor	%esi, %esi
	push	%rbx
	.cfi_def_cfa_offset 16
	sub	%fs:0x28, %rax
	jne	1f
	incq	8(%rdi)
	pop	%rbx
LABEL(awkward_return)
	ret
1:	ud2
END

/* Both ways from the last branch meet again before the return. */
FUNCTION(rejoining)
	push	%rbx
	.cfi_def_cfa_offset 16
	test	%esi, %esi
LABEL(want_rejoining_exit)
	jne	2f
1:	pop	%rbx
	ret
2:	nop
	jmp	1b
END

/* An early way out skips the last branch. */
FUNCTION(bypassed)
	push	%rbx
	.cfi_def_cfa_offset 16
	js	1f
	jne	2f
1:	pop	%rbx
LABEL(bypassed_return)
	ret
2:	ud2
END

FUNCTION(looping)
	push	%rbx
	.cfi_def_cfa_offset 16
1:	dec	%esi
	jne	1b
	pop	%rbx
LABEL(looping_return)
	ret
END

FUNCTION(tail_calling)
	test	%edi, %edi
	jne	1f
	ret
1:	jmp	awkward
END

FUNCTION(jumps_inside)
	jmp	1f + 1
1:	mov	$0xc3c3c3c3, %eax
	ret
END

FUNCTION(skips_a_lock)
	je	1f
	lock
1:	incl	(%rdi)
	ret
END

FUNCTION(skips_another_prefix)
	je	1f + 1
1:	incw	(%rdi)
	ret
END

/* Its record starts one byte late, at what would pass for "push %rdi". */
	.byte	0x41
FUNCTION(misplaced)
	.byte	0x57
	ret
END

FUNCTION(undecodable)
	.byte	0x06
	ret
END

FUNCTION(fatal)
	call	abort@PLT
END

/* Only a path through the call, which never returns, or the table reaches on. */
FUNCTION(dying)
	nop
	call	fatal
	ret
END

FUNCTION(switching)
	nop
	jmp	*%rax
	.p2align 4
	ret
END

FUNCTION(naming)
	cmp	$1, %edi
	ja	3f
	lea	4f(%rip), %rax
	movslq	(%rax, %rdi, 4), %rdx
	lea	(%rdx, %rax), %rax
LABEL(table_jump)
	jmp	*%rax
1:	lea	5f(%rip), %rax
	ret
2:	lea	6f(%rip), %rax
3:	ret
END
	.pushsection .rodata
4:	.long	1b - 4b, 2b - 4b
5:	.string "zero"
6:	.string "one"
	.popsection

FUNCTION(flag_changes)
LABEL(sets_in_memory)
	orb	$0x20, 0x10(%rbx)
	or	$0x20, %ecx
	mov	%ecx, %eax
	and	$0xfffffffb, %eax
LABEL(sets_through_registers)
	mov	%ax, 0x10(%rbx)
LABEL(stores_it_again)
	mov	%ax, 0x10(%rbx)
	and	$4, %eax
	or	%edx, %eax
LABEL(merges_another_flag)
	mov	%ax, 0x10(%rbx)
	and	$0xffffffdf, %eax
	or	$1, %eax
LABEL(clears_through_a_register)
	mov	%al, 0x10(%rbx)
LABEL(clears_another_field)
	andb	$0xdf, 0x11(%rbx)
	ret
END

FUNCTION(inner_structure)
	mov	(%rdi), %rax
	add	$0x100, %rax
	ret
END

/* A null check whose usual path is the jump, a helper, and a bit field. */
FUNCTION(roundabout_getter)
	test	%rdi, %rdi
	jne	1f
	xor	%eax, %eax
	ret
1:	call	inner_structure
	movzbl	0x14(%rax), %edx
	shr	$5, %dl
	mov	%edx, %eax
	and	$1, %eax
	ret
END

	.data
LABEL(machine)
	.quad	0
.Lslot:	.quad	machine
	.text

FUNCTION(state_of_machine)
	mov	.Lslot(%rip), %rax
	mov	(%rax), %rax
	mov	0x510(%rax), %rax
	ret
END

FUNCTION(chained_getter)
	call	state_of_machine
	test	%rax, %rax
	jne	1f
	xor	%eax, %eax
	ret
1:	add	$0x300, %rax
	mov	0xf0(%rax), %rax
	ret
END

FUNCTION(masking_getter)
	mov	.Lslot(%rip), %rax
	mov	(%rax), %rax
	and	$-8, %rax
	mov	8(%rax), %rax
	ret
END

FUNCTION(two_way_getter)
	call	state_of_machine
	jne	1f
	mov	8(%rax), %rax
	ret
1:	mov	16(%rax), %rax
	ret
END

FUNCTION(counting)
	push	%rbx
	.cfi_def_cfa_offset 16
	mov	%rdi, %rbx
LABEL(raises_in_memory)
	incl	0x244(%rbx)
LABEL(raises_in_an_array)
	addl	$1, 0x80(%rdx, %rcx)
LABEL(raises_by_two)
	addl	$2, 0x244(%rbx)
	mov	0x10(%rbx), %eax
	add	$1, %eax
LABEL(copies_to_another_field)
	mov	%eax, 0x14(%rbx)
	lea	0xd2c0(%rbx), %rdi
LABEL(passes_a_part)
	call	inner_structure
	pop	%rbx
	ret
END

	.section .note.GNU-stack, "", @progbits
