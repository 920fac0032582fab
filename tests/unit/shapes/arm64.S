/* arm64's idioms, for test_arm64.c. */
#include "shapes.inc"

	.arch armv8.5-a+lse+pauth
	.section .rodata
	.skip 40
LABEL(message)
	.string "a message of its own"
cold_message:
	.string "only a cold part prints this"
zero:	.string "zero"
one:	.string "one"
two:	.string "two"
cases:	.byte (1f - .Lbase) / 4, (2f - .Lbase) / 4, (3f - .Lbase) / 4

	.data
	.skip 8
LABEL(anchor)
	.skip 24
LABEL(variable)
	.skip 16

	.text
FUNCTION(naming)
	ldr	w0, [x0, 12]
	cmp	w0, 2
	b.hi	4f
	adrp	x1, cases
	add	x1, x1, :lo12:cases
	ldrb	w0, [x1, w0, uxtw]
	adr	x1, .Lbase
	add	x0, x1, w0, sxtb #2
LABEL(table_jump)
	br	x0
1:	adrp	x0, zero
	add	x0, x0, :lo12:zero
	ret
.Lbase:
2:	adrp	x0, one
	add	x0, x0, :lo12:one
	ret
3:	adrp	x0, two
	add	x0, x0, :lo12:two
4:	ret
END

/* The page is made before a loop and a call, and used after them. */
FUNCTION(collector)
	paciasp
	stp	x29, x30, [sp, -32]!
	.cfi_def_cfa_offset 32
LABEL(want_entry)
	adrp	x19, message
	adrp	x20, anchor
	add	x20, x20, :lo12:anchor
	mov	w21, 1
5:	bl	naming
LABEL(stores_result)
	str	x0, [x20, 24]
	cbnz	x0, 5b
	add	x0, x19, :lo12:message
	mov	w1, w21
	mov	w2, 0x4240
	movk	w2, 0xf, lsl 16
LABEL(call_of_import)
	bl	puts
LABEL(stores_pair)
	stp	xzr, xzr, [x20, 16]
	ldp	x29, x30, [sp], 32
	autiasp
LABEL(want_exit)
	ret
END

FUNCTION(stepping)
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	cbnz	x1, .Lstepping_cold
1:	ldp	x29, x30, [sp], 16
	ret
END

LABEL(stepping_cold)
.Lstepping_cold:
	adrp	x0, cold_message
	add	x0, x0, :lo12:cold_message
	b	1b
	frame_in_common_entry .Lstepping_cold, 30, 31, 16

FUNCTION(flag_changes)
	ldrh	w1, [x0, 16]
	orr	w2, w1, 0x20
LABEL(sets_flag)
	strh	w2, [x0, 16]
	and	w2, w2, 0xffffffdf
LABEL(moved_to_veneer)
	b	veneer
6:	ldrb	w3, [x0, 23]
LABEL(tests_flag)
	tbnz	w3, 1, 7f
7:	ret
END
veneer:	strh	w2, [x0, 16]
	b	6b

FUNCTION(bit_getter)
	ldr	x0, [x0, 16]
	ubfx	x0, x0, 37, 1
	ret
END

/* The field is too far off for one instruction to reach. */
FUNCTION(counting)
	add	x1, x0, 8, lsl 12
	ldr	w2, [x1, 0x26c]
	add	w2, w2, 1
LABEL(raises)
	str	w2, [x1, 0x26c]
	ret
END

/* A pointer from the GOT waits on the stack, until its place is reused. */
FUNCTION(spilling)
	sub	sp, sp, 32
	adrp	x1, :got:puts
	ldr	x1, [x1, :got_lo12:puts]
	str	x1, [sp, 16]
	blr	x1
	ldr	x2, [sp, 16]
LABEL(calls_spilled)
	blr	x2
	cbz	x0, 1f
	stp	x0, x0, [sp, 8]
1:	ldr	x2, [sp, 16]
LABEL(calls_overwritten)
	blr	x2
	ret
END

FUNCTION(atomics)
8:	ldxr	w1, [x0]
LABEL(within_exclusive)
	cbz	w1, 9f
	stxr	w2, w1, [x0]
LABEL(after_exclusive)
	cbnz	w2, 8b
9:	mov	w1, 1
LABEL(swap)
	swpal	w2, w1, [x0]
LABEL(after_swap)
	bl	naming
LABEL(before_retaa)
	add	sp, sp, 16
	retaa
END
