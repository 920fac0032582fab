/* Go: the goroutine that starts a cycle, for --stacks. Go always keeps frame
 * pointers, and each leads to the caller's and to a return address. */
#pragma once

#include "bpf/stack.bpf.h"

struct frame_loop {
	struct stack_buffer *buffer;
	__u64 frame;
	__u64 bounds[2];
};

static long add_frame(__u32 round, struct frame_loop *loop)
{
	struct {
		__u64 caller;
		__u64 return_address;
	} frame;

	(void)round;
	if (loop->frame < loop->bounds[0] || loop->frame >= loop->bounds[1] ||
	    !stack_has_room(loop->buffer) ||
	    !read_target(&frame, sizeof(frame), loop->frame))
		return 1;
	stack_add(loop->buffer, frame.return_address, 0);
	loop->frame = frame.caller;
	return 0;
}

/* Before the world stops, while the thread is on the goroutine's own stack. */
static __always_inline void take_stack(const struct hit *hit)
{
	struct frame_loop loop = { .buffer = stack_open(hit),
				   .frame = frame_pointer(hit->regs) };

	if (!loop.buffer)
		return;
	go_frame_bounds(hit->regs, loop.bounds);
	bpf_loop(MAX_STACK_DEPTH + 1, add_frame, &loop, 0);
	loop.buffer->stack.is_cut = loop.frame != 0;
	loop.buffer->pause_start = pause_record_of(hit)->start;
}

/* If this says no, the pause has yet to be submitted. */
static __always_inline bool submit_with_stack(const struct hit *hit,
					      __u64 pause_start,
					      const int counters)
{
	struct stack_buffer *buffer =
		bpf_task_storage_get(&stack_buffers, hit->task, NULL, 0);

	return buffer && buffer->pause_start == pause_start &&
	       stack_submit(hit, buffer, counters);
}
