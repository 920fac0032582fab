/* CRuby: copies objspace, the collector's state, for probes and samples. */
#pragma once

#include "bpf/runtimes/ruby/frames.bpf.h"

#define MODE_BITS 3
#define MODE_MARKING 1
#define MODE_COMPACTING 3
#define INFO_MAJOR_BITS 0x2f

struct reading {
	__u64 count;
	__u64 majors;
	__u64 compactions;
	__u64 mark_ns;
	__u64 sweep_ns;
	__u8 mode;
};

struct ruby_thread {
	__u64 objspace;
	struct reading before;
	__u64 marked_at;
	TARGET_COPY(copy, OBJSPACE_COPY_BYTES);
	struct ruby_walk walk;
};
DEFINE_THREAD_STATE(struct ruby_thread);

static __always_inline __u64 field(const struct ruby_thread *thread,
				   __u64 offset)
{
	return WORD_AT(thread->copy, offset);
}

/* One large read costs little more than one of a single word. */
static __always_inline bool read_objspace(struct ruby_thread *thread,
					  const struct ruby_layout *layout,
					  struct reading *reading)
{
	__u64 size = layout->bytes;

	barrier_var(size);
	if (size > sizeof(thread->copy) ||
	    !read_target(thread->copy, size, thread->objspace))
		return false;
	reading->count = field(thread, layout->count);
	reading->majors = field(thread, layout->majors);
	reading->compactions = field(thread, layout->compactions);
	reading->mark_ns = field(thread, layout->mark_time);
	reading->sweep_ns = field(thread, layout->sweep_time);
	reading->mode = field(thread, layout->flags) & MODE_BITS;
	return true;
}

static __always_inline bool counts_add_up(const struct ruby_thread *thread,
					  const struct ruby_layout *layout)
{
	__u64 minors = field(thread, layout->majors - sizeof(__u64));

	return minors + field(thread, layout->majors) ==
	       field(thread, layout->count);
}
