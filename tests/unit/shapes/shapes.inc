/* Marks functions and places in the shapes of both architectures. */
#define FUNCTION(name) .globl name; .protected name; name: .cfi_startproc
#define END .cfi_endproc
#define LABEL(name) .globl name; .protected name; name:
