/* Reads the memory of the process that hit the probe. A handler cannot wait
 * for a page fault, so a read of a page that is not mapped in fails. */
#pragma once

#include "bpf/hit.bpf.h"

static __always_inline bool read_target(void *into, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(into, size, (const void *)address);
}

/* 0 if it cannot be read. */
static __always_inline __u64 target_word(__u64 address)
{
	__u64 word = 0;

	read_target(&word, sizeof(word), address);
	return word;
}

VERIFIED_ONCE __u64 argument_of(struct pt_regs *regs, __u64 cookie)
{
	union cookie site = { .bits = cookie };
	__u64 value = (__s64)site.offset;

	if (site.kind == ARGUMENT_CONSTANT)
		return value;
	value += register_by_dwarf_number(regs, site.reg);
	return site.kind == ARGUMENT_MEMORY ? target_word(value) : value;
}

/* The value that the plan located for this site. */
static __always_inline __u64 site_argument(const struct hit *hit)
{
	return argument_of(hit->regs, hit->site.bits);
}

/* Holds a copy of so many of the target's bytes, a power of two. The slack lets
 * an offset be masked rather than checked: each branch doubles the paths that
 * the verifier must walk. */
#define COPY_SLACK 128
#define TARGET_COPY(name, bytes) \
	__u8 name[(bytes) + COPY_SLACK] __attribute__((aligned(8)))

static __always_inline const void *place_in(const __u8 *copy, const __u64 bytes,
					    __u64 offset)
{
	/* The verifier needs the bound in the very register that is added. */
	barrier_var(offset);
	offset &= bytes - 1;
	barrier_var(offset);
	return copy + offset;
}

#define PLACE_IN(copy, offset) place_in(copy, sizeof(copy) - COPY_SLACK, offset)
#define WORD_AT(copy, offset) (*(const __u64 *)PLACE_IN(copy, offset))
