/* What the stand-ins share. */
#pragma once

#define EXPORT __attribute__((noinline))
#define SEMAPHORE(name) \
	unsigned short name __attribute__((section(".probes"), used))

/* A nop, and the note that describes it as a probe with one argument. */
#define USDT(provider, name, semaphore, argument)                              \
	__asm__ volatile("1: nop\n"                                            \
			 ".pushsection .note.stapsdt, \"\", @note\n"           \
			 ".balign 4\n"                                         \
			 ".long 8, 3f - 2f, 3\n"                               \
			 ".string \"stapsdt\"\n"                               \
			 "2: .quad 1b, 0, " #semaphore "\n"                    \
			 ".string \"" provider "\", \"" name "\", \"-4@%0\"\n" \
			 "3: .balign 4\n"                                      \
			 ".popsection"                                         \
			 :                                                     \
			 : "nr"(argument)                                      \
			 : "memory")
