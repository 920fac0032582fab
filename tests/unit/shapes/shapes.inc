/* Marks functions and places in the shapes of both architectures. */
#define FUNCTION(name) .globl name; .protected name; name: .cfi_startproc
#define END .cfi_endproc
#define LABEL(name) .globl name; .protected name; name:

/* An unwind record for the code from `start` to here. It is empty, and its common
 * entry says that the frame lies `offset` above the register `base`. The GNU
 * assembler writes such records for cold parts. Clang's does not. */
.macro frame_in_common_entry start, return_register, base, offset
.Lend\@:
	.pushsection .eh_frame, "a"
.Lcommon\@:
	.long	16, 0	/* Its length, and the mark of a common entry. */
	.byte	1
	.string	"zR"
	.byte	1, 0x78, \return_register
	.byte	1, 0x1b	/* Addresses are relative, and 32 bits wide. */
	.byte	0x0c, \base, \offset /* DW_CFA_def_cfa */
	.long	16
	.long	. - .Lcommon\@
	.long	\start - ., .Lend\@ - \start, 0
	.popsection
.endm
